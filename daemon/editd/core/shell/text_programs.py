"""The programs that mostly print, and the options and scripts with which they write."""

import re

from editd.core.shell.call import Call, Found, Program
from editd.core.shell.disk import NotUnderstood
from editd.core.shell.reading import Effect
from editd.core.shell.words import is_known

# No argument makes one of these write a file.
_READERS = """
    : [ base64 basename cat cksum cmp column comm cut date df diff dirname du echo egrep expand expr false fgrep fold
    free grep head hexdump hostname id jq ls md5sum nl nproc od paste pgrep printenv ps readlink realpath rev seq
    sha1sum sha256sum sha512sum sleep stat strings tac tail test tr true type uname uptime wait wc whereis which whoami
    yes zcat
"""
# These write, or start another program, only with one of the options that are listed.
_READERS_UNLESS = {
    "rg": "--pre --hostname-bin",
    "fd": "-x -X --exec --exec-batch",
    "file": "-C --compile",
    "tree": "-o -R",
}

_SED_PATTERN = r"(?:\\.|\[\^?\]?(?:\[:\w+:\]|[^\]\n])*+\]|(?!{0})[^\\\n\[])*+"
_SED_ADDRESS = rf"(?:\d+(?:~\d+)?|\$|[+~]\d+|/{_SED_PATTERN.format('/')}/[IM]*)"
# Every command but `w`, `W` and `e`, and `s` without those as flags.
_SED_COMMAND = re.compile(
    rf"""[\s;]*+(?:{_SED_ADDRESS}(?:\ *,\ *{_SED_ADDRESS})?)?[\ !]*+(?:
        [{{}}] | [aic](?:\\.|[^\\\n])*+ | [\#r][^\n]*+
        | (?: [sy](?P<mark>[^\\\n]){_SED_PATTERN.format("(?P=mark)")}(?P=mark)
              (?:\\.|(?!(?P=mark))[^\\\n])*+(?P=mark)[gpiImM\d]*+
            | [pPdDnNgGhHxzF=] | [qQl]\ *\d* | [:btT]\ *\w*
        )\ *+(?=[;\n}}]|\Z)
    )[\s;]*+""",
    re.VERBOSE | re.DOTALL,
)
_PERL_SWITCHES = re.compile(r"-(?:[pnlwa]|0\d*)*+(?:i(?P<suffix>.*)|(?P<script>[eE]))?")
_PERL_SUBSTITUTIONS = re.compile(r"(?:\s*s([/|#!,])(?:(?:\\.|(?!\1)[^\\])*+\1){2}[gimsx]*\s*(?:;|\Z))+\s*", re.DOTALL)
_PERL_CODE = re.compile(r"\(\?\??\{|\(\*\{|[$@]\{(?!\d+\})|[$@][\w$:]{1,200}+(?:->)?[\[{]")


def _reads_only(call: Call) -> None:
    if options := _READERS_UNLESS.get(call.program):
        call.refuse(*options.split())


def _printf(call: Call) -> None:
    if call.arguments and call.arguments[0].startswith("-v"):
        raise NotUnderstood


def _pwd(call: Call) -> None:
    if call.folder and not call.arguments:
        call.prints.append(call.folder)


def _edits_in_place(call: Call, files: list[str], suffix: str, *, follows: bool = False) -> None:
    """The new file takes the place of a symlink. With a suffix, the old one is kept under that name."""
    call.writes(files, Effect.EDIT, follows=follows)
    if suffix and (follows or "*" in suffix or "/" in suffix or any(isinstance(file, Found) for file in files)):
        raise NotUnderstood
    call.writes([file + suffix for file in files if suffix], Effect.REPLACE, follows=False)


def _sed(call: Call) -> None:
    options = call.options(
        "n|silent|quiet E|r|regexp-extended s|separate z|null-data u|unbuffered i|in-place? e|expression= "
        "follow-symlinks"
    )
    scripts, files = options.values.get("expression"), options.operands
    if scripts is None:
        scripts, files = files[:1], files[1:]
    if (suffix := options.get("in-place")) is not None:
        _edits_in_place(call, files, suffix, follows=options.has("follow-symlinks"))
    script, at = "\n".join(scripts), 0
    while at < len(script):
        if not (command := _SED_COMMAND.match(script, at)) or not is_known(command[0]):
            raise NotUnderstood
        at = command.end()


def _perl(call: Call) -> None:
    rest, scripts, suffix = list(call.arguments), [], None
    while rest and rest[0].startswith("-"):
        if not (switches := _PERL_SWITCHES.fullmatch(rest.pop(0))):
            raise NotUnderstood
        suffix = suffix if switches["suffix"] is None else switches["suffix"]
        if switches["script"] and rest:
            scripts.append(rest.pop(0))
    if not scripts:
        raise NotUnderstood
    if suffix is not None:
        _edits_in_place(call, rest, suffix)
    script = "\n".join(scripts)
    if not is_known(script) or not _PERL_SUBSTITUTIONS.fullmatch(script) or _PERL_CODE.search(script):
        raise NotUnderstood


def _awk(call: Call) -> None:
    options = call.options("F= v=", stops=True)
    script = options.operands[0] if options.operands else ""
    # Before the first `print`, a `>` can only compare.
    if not is_known(script) or re.search("system|getline|@", script) or re.search("[>|]", script.partition("print")[2]):
        raise NotUnderstood


def _sort(call: Call) -> None:
    options = call.options(
        "b d f|ignore-case g h|human-numeric-sort n|numeric-sort r|reverse R s|stable u|unique V|version-sort z c M "
        "k|key= t|field-separator= o|output="
    )
    call.writes(
        options.values.get("output", []), Effect.EDIT if options.get("output") in options.operands else Effect.REPLACE
    )


def _second_operand_is_output(table: str) -> Program:
    return lambda call: call.writes([word for word in call.options(table).operands[1:2] if word != "-"], Effect.REPLACE)


PROGRAMS: dict[str, Program] = {
    **dict.fromkeys([*_READERS.split(), *_READERS_UNLESS], _reads_only),
    **dict.fromkeys(("awk", "gawk", "mawk"), _awk),
    "perl": _perl,
    "printf": _printf,
    "pwd": _pwd,
    "sed": _sed,
    "sort": _sort,
    "uniq": _second_operand_is_output("c|count d|repeated u|unique i|ignore-case f= s= w="),
    "xxd": _second_operand_is_output("p r u l= s= c= g="),
}
