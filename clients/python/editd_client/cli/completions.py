"""Completion scripts, made from the table of commands."""

import contextlib
from shlex import quote

from editd.protocol.authors import YOU, for_person
from editd.protocol.methods import METHODS
from editd_client.cli.commands import COMMANDS
from editd_client.cli.grammar import Command, Usage, Values
from editd_client.cli.help import listed
from editd_client.cli.option import Option
from editd_client.cli.streams import out
from editd_client.errors import EditdError
from editd_client.root import find_root, wire_name
from editd_client.session import Session

_BASH = """\
_editd() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD-1]} options= words= list= found
    [[ $word == = ]] && word=
    [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD-2]}
    if ((COMP_CWORD == 1)); then
        words=%s options='--help --version'
    else
        case ${COMP_WORDS[1]} in
%s
        esac
    fi
    [[ $word == -* ]] && words=$options
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
    if [[ $list && $word != -* ]]; then
        # Clients choose their own names, so these are never expanded, and are quoted on the command line.
        while IFS= read -r found; do
            [[ $found == "$word"* ]] && COMPREPLY+=("$(printf %%q "$found")")
        done < <(editd completions --list "$list" 2>/dev/null)
    fi
}
complete -o default -F _editd editd
"""

_ZSH = """\
#compdef editd
_editd_list() {
    local -a found=(${(f)"$(editd completions --list $1 2>/dev/null)"})
    compadd -a found
}
_editd() {
    if ((CURRENT == 2)); then
        local -a editd_commands=(%s)
        _describe command editd_commands
        return
    fi
    shift words
    ((CURRENT--))
    case $words[1] in
%s
    esac
}
if [[ $funcstack[1] == _editd ]]; then _editd "$@"; else compdef _editd editd; fi
"""


# What the daemon is asked for, by the name of an option or of a command's first argument.
_LISTS = {"client": "clients", "change_id": "changes", "to": "authors"} | dict.fromkeys(("since", "point"), "points")
_PATIENCE_S = 2
_MAX_CHANGES = 30
_MAX_LOOKED_AT = 300


def completions(values: Values) -> None:
    if "list" in values:
        out("".join(f"{word}\n" for word in _candidates(values["list"])))
    elif "shell" in values:
        out({"bash": _bash, "zsh": _zsh, "fish": _fish}[values["shell"]]())
    else:
        raise Usage("Name the shell: editd completions bash, zsh or fish.")


def _list_for(command: Command, option: Option | None = None) -> str:
    if command.name == "changes":  # Its --since is a clock.
        return ""
    name = option.name if option else "".join(command.arguments[:1]).strip("[.]").partition(":")[0]
    return _LISTS.get(name, "")


def _words(command: Command) -> tuple[str, ...]:
    return tuple(METHODS) if command.name == "call" else command.choices


def _takes_files(command: Command) -> bool:
    return any(argument.strip("[.]") in ("path", "paths", "file", "directory") for argument in command.arguments)


def _bash() -> str:
    return _BASH % (quote(" ".join(COMMANDS)), "\n".join(map(_bash_case, COMMANDS.values())))


def _bash_case(command: Command) -> str:
    options = listed(command)
    flags = " ".join(flag for option in options for flag in option.flags)
    values = "".join(
        f" {'|'.join(option.flags)}) words={quote(' '.join(option.choices))} list={_list_for(command, option)} ;;"
        for option in options
        if option.takes
    )
    return (
        f"            {command.name}) options={quote(flags)} words={quote(' '.join(_words(command)))}\n"
        f"                list={_list_for(command)}\n"
        f"                case $before in{values} esac ;;"
    )


def _zsh() -> str:
    commands = " ".join(quote(f"{command.name}:{command.about}") for command in COMMANDS.values())
    return _ZSH % (commands, "\n".join(map(_zsh_case, COMMANDS.values())))


def _zsh_case(command: Command) -> str:
    specs = [_zsh_option(command, flag, option) for option in listed(command) for flag in option.flags]
    if kind := _list_for(command):
        specs.append(f"1:argument:{{_editd_list {kind}}}")
    if words := _words(command):
        specs.append(f"*:argument:({' '.join(words)})")
    elif command.arguments:
        specs.append("*:argument:" + ("_files" if _takes_files(command) else " "))
    return f"        {command.name}) _arguments -s -S {' '.join(map(quote, specs))} ;;"


def _zsh_option(command: Command, flag: str, option: Option) -> str:
    about = "".join("\\" + mark if mark in "[]:" else mark for mark in option.about)
    if not option.takes:
        return f"{flag}[{about}]"
    action = {"PATH": "_files", "DIR": "_files -/"}.get(option.takes, " ")
    action = f"({' '.join(option.choices)})" if option.choices else action
    action = f"{{_editd_list {kind}}}" if (kind := _list_for(command, option)) else action
    return f"{flag}{'=' if flag.startswith('--') else '+'}[{about}]:{option.name}:{action}"


def _fish() -> str:
    lines = [
        'function __editd_is; set -l words (commandline -opc); test "$words[2]" = "$argv[1]"; end',
        "complete -c editd -f",
        "complete -c editd -n __editd_is -l version -d 'Print the version'",
    ]
    for command in COMMANDS.values():
        lines.append(f"complete -c editd -n __editd_is -a {command.name} -d {quote(command.about)}")
        start = f"complete -c editd -n '__editd_is {command.name}'"
        lines += [f"{start} {_fish_option(command, option)}" for option in listed(command)]
        if kind := _list_for(command):
            lines.append(f"{start} -a {_fish_list(kind)}")
        if words := _words(command):
            lines.append(f"{start} -a {quote(' '.join(words))}")
        elif _takes_files(command):
            lines.append(f"{start} -F")
    return "\n".join(lines) + "\n"


def _fish_option(command: Command, option: Option) -> str:
    parts = [f"-l {flag[2:]}" if flag.startswith("--") else f"-s {flag[1:]}" for flag in option.flags]
    if option.choices:
        parts.append(f"-x -a {quote(' '.join(option.choices))}")
    elif kind := _list_for(command, option):
        parts.append(f"-x -a {_fish_list(kind)}")
    elif option.takes:
        parts.append("-r -F" if option.takes in ("PATH", "DIR") else "-x")
    return " ".join((*parts, "-d", quote(option.about)))


def _fish_list(kind: str) -> str:
    return quote(f"(editd completions --list {kind} 2>/dev/null)")


def _candidates(kind: str) -> list[str]:
    """The words to offer for a client, a change or a point. It starts no daemon, and prints no error."""
    with contextlib.suppress(EditdError, OSError):
        root = wire_name(find_root(None))
        session = Session({"root": root, "name": "cli"}, lambda method, params: None, start=False, timeout=_PATIENCE_S)
        if kind in ("clients", "authors"):
            names = _clients(session, root)
            return names if kind == "clients" else sorted({*names, "disk", YOU})
        history = session.call("history", {"limit": _MAX_CHANGES, "checkpoints": True})
        changes = [entry["change_id"] for entry in history["entries"]]
        return changes if kind == "changes" else ["commit", *(one["name"] for one in history["checkpoints"]), *changes]
    return []


def _clients(session: Session, root: str) -> list[str]:
    names = {client["name"] for client in session.call("status", {})["clients"] if client["root"] == root}
    with contextlib.suppress(EditdError):  # The history may be off.
        for entry in session.call("history", {"limit": _MAX_LOOKED_AT})["entries"]:
            names.update([entry["by"], *entry.get("maybe", ())])
    return sorted(map(for_person, names - {session.name}))
