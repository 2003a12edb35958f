"""Looks a program up in the tables. The programs whose job is to start another are here."""

import posixpath
import re
from dataclasses import replace

from editd.core.shell import file_programs, find, git, text_programs, tools
from editd.core.shell.call import Call, Program
from editd.core.shell.disk import NotUnderstood
from editd.core.shell.words import is_known

# A program elsewhere, such as `./rm` or `bin/test`, is the project's own.
_USUAL_FOLDER = re.compile(r"(/usr(/local(/go)?)?)?/bin|(.*/)?(\.?venv/bin|node_modules/\.bin)")
# These change what programs do.
_STEERING = re.compile(
    r"PATH|ENV|BASH\w+|SHELLOPTS|PS4|LD_\w+|GIT_(?!AUTHOR_|COMMITTER_|TERMINAL_PROMPT|OPTIONAL_LOCKS)\w+|\w*PAGER|"
    r"RUFF_\w+|RIPGREP_\w+|NODE_OPTIONS|PERL\w+|PYTHON(PATH|HOME)|GOFLAGS|POSIXLY_CORRECT|XDG_CONFIG_HOME|HOME"
)
# After one of these, it is no longer known which file a word means.
_DISPLACING = re.compile(r"IFS|CDPATH|GLOBIGNORE|PWD|GIT_(DIR|WORK_TREE|INDEX_FILE|\w+_PATHSPECS)|(?i:npm_config_\w+)")
_EDITD_WRITES_ITSELF = {"commit", "setup", "service", "serve"}
_ONLY_INFORMS = {"node", "npm", "python", "ruff", "cargo", "rustc", "uv", "prettier", "git", "gcc", "make"}


def run(call: Call) -> None:
    folder, name = posixpath.split(call.program)
    name = "python" if re.fullmatch(r"python[\d.]*", name) else name
    if name in _ONLY_INFORMS and not folder and list(call.arguments) == ["--version"]:
        return
    if name not in _PROGRAMS or (folder and name != "editd" and not _USUAL_FOLDER.fullmatch(folder)):
        raise NotUnderstood
    _PROGRAMS[name](replace(call, program=name) if name != call.program else call)


def sets_variable(call: Call, name: str, value: str) -> Call:
    """The call as it is with that variable in its environment."""
    if _STEERING.fullmatch(name) and not (name.endswith("PAGER") and value in ("", "cat")):
        call.may_write_anything()
    return replace(call, folder=None) if _DISPLACING.fullmatch(name) else call


def _starts_operands(table: str, skipped: int = 0) -> Program:
    return lambda call: call.start(call.options(table, stops=True).operands[skipped:])


def _env(call: Call) -> None:
    options = call.options("i|ignore-environment u|unset= C|chdir=", stops=True)
    call, words = call.within(options.get("chdir")), options.operands
    while words and "=" in words[0]:
        call = sets_variable(call, *words.pop(0).split("=", 1))
    call.start(words)


def _command(call: Call) -> None:
    options = call.options("v V p", stops=True)
    if not options.has("v", "V"):
        call.start(options.operands)


def _detaches(call: Call) -> None:
    call.may_write_anything()  # `nohup` may write nohup.out.
    call.findings.leaves_jobs |= call.program == "setsid"
    call.start(call.options("f|fork", stops=True).operands)


def _sudo(call: Call) -> None:
    call.may_write_anything()  # Its settings may change the program and its environment.
    call.start(call.options("n|non-interactive E|preserve-env u|user=", stops=True).operands)


def _shell(call: Call) -> None:
    options = call.options("c l|login e u x o= noprofile norc n", stops=True)
    if options.has("n"):
        return
    if not options.has("c") or not options.operands or options.get("o") not in (None, "pipefail"):
        raise NotUnderstood
    if not is_known(options.operands[0]):
        raise NotUnderstood
    call.run_script(call, options.operands[0], options.operands[1:])


def _starts_tool(call: Call, words: list[str]) -> None:
    """A package that has the name of a system's program is not that program."""
    name = words[0].partition("@")[0] if words else ""
    if name not in tools.PROGRAMS:
        raise NotUnderstood
    call.start([name, *words[1:]])


def _package_runner(call: Call) -> None:
    _starts_tool(call, call.options("y|yes no no-install offline q|quiet", stops=True).operands)


def _python(call: Call) -> None:
    if list(call.arguments[:1]) != ["-m"]:
        raise NotUnderstood
    _starts_tool(call, list(call.arguments[1:]))


def _manager(call: Call) -> None:
    subcommand, rest = call.subcommand()
    if (call.program, subcommand) in (("uv", "run"), ("poetry", "run")):
        options = rest.options("q|quiet no-sync frozen locked offline all-extras with= extra= group=", stops=True)
        if call.program == "uv" and not options.has("no-sync"):  # It first builds and installs the project.
            call.may_write_anything()
        rest.start(options.operands)
    elif subcommand in ("exec", "dlx") and (call.program != "npm" or "--" in call.arguments[:2]):
        _package_runner(rest)
    else:
        tools.manages_packages(call)


def _editd(call: Call) -> None:
    call.findings.editd_calls.append(tuple(word if is_known(word) else None for word in call.arguments))
    words = list(call.arguments)
    while words and words[0].startswith("-"):
        del words[: 2 if words[0] in ("--root", "--name", "--color") else 1]
    if any(word in _EDITD_WRITES_ITSELF or not is_known(word) for word in words[:1]):
        raise NotUnderstood


_PROGRAMS: dict[str, Program] = {
    **text_programs.PROGRAMS,
    **file_programs.PROGRAMS,
    **find.PROGRAMS,
    **tools.PROGRAMS,
    **dict.fromkeys(("npm", "pnpm", "yarn", "uv", "poetry"), _manager),
    **dict.fromkeys(("bash", "sh", "dash", "zsh"), _shell),
    **dict.fromkeys(("npx", "bunx", "uvx"), _package_runner),
    **dict.fromkeys(("nohup", "setsid"), _detaches),
    "command": _command,
    "editd": _editd,
    "env": _env,
    "git": git.read,
    "nice": _starts_operands("n|adjustment="),
    "python": _python,
    "stdbuf": _starts_operands("i= o= e="),
    "sudo": _sudo,
    "time": _starts_operands("p"),
    "timeout": _starts_operands("k|kill-after= s|signal= preserve-status foreground", skipped=1),
}
