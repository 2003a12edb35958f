"""Whether a formatter or a language server may run for a caller. `objection` alone decides that.

The daemon runs outside every host's sandbox, and a host may call a read-only tool unasked. A project's files may have
come with a clone, or from the agent itself. So until the person has trusted the project:

- Nothing that git tracks there is run, for anybody.
- For an agent, nothing that lies there is run, nor a program that would load the project's code (`code_loading`).

What is run is more than the command's first word. It is also each symlink on the way to that file, the interpreter in
its `#!` line, a script that an interpreter is given, and the programs that it is known to start. A program that editd
does not know is the person's choice, and may be a wrapper such as `timeout` or a shell script of their own. So the
programs and scripts that its arguments or its lines name count too.

All of this reads the disk, and `objection` may start git, so call that in a thread.
"""

import os
import re
import shutil
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from editd.protocol import worktrees
from editd.protocol.errors import Refusal
from editd.system import code_loading, paths, programs, subtree
from editd.system.git import GitError, entries
from editd.system.programs import Command

_MAX_LINKS = 40
_INTERPRETER = re.compile(r"(?:ba|da|z)?sh|env|node|bun|deno|python[\d.]*|ruby|perl|php|lua|java")
_WORD = re.compile(r"""[^\s;&|()<>"'`=]+""")
_SHELL_SCRIPT = re.compile(r"#!.*\b(?:ba|da|z)?sh\b")
_COMMENT_OR_MESSAGE = re.compile(r"(?m)(?:^|\s)#.*|\b(?:echo|printf) [^;&|`(\n]*")
_CODE_FILE = re.compile(r"\.(?:[cm]?[jt]s|py|sh|rb|pl|php|lua|jar|so|wasm)$")
_MAX_SCRIPT_BYTES = 1 << 16


class Caller(NamedTuple):
    """Whom a program is to run for."""

    is_agent: bool
    untrusted: tuple[str, ...]  # The folders of the caller's projects that the person has not trusted.
    path: str  # The PATH on which programs are looked for.

    def distrusts(self, real: str) -> bool:
        return any(paths.is_within(real, folder) for folder in self.untrusted)

    def is_barred_from(self, real: str) -> bool:
        return self.is_agent and self.distrusts(real)

    def environment(self) -> dict[str, str]:
        """That of a program which runs for this caller. Its PATH leads to nothing from which the caller is barred."""
        places = [place for place in self.path.split(":") if os.path.isabs(place)]
        if not (self.is_agent and self.untrusted):
            return programs.environment(":".join(places) or os.defpath)
        places = [place for place in places if not any(map(self.distrusts, _way_to(place)))]
        # Without the variable, `python -m black` would take a black.py in the current folder.
        return {**programs.environment(":".join(places) or os.defpath), "PYTHONSAFEPATH": "1"}


class Untrusted(Refusal):
    """A program is installed, but may not run."""

    def __init__(self, what: str, caller: Caller) -> None:
        advice = "Ask the user to run" if caller.is_agent else "To allow it, run"
        message = f"This project is not trusted, so editd did not start {what}. {advice} `editd trust` there."
        super().__init__("unavailable", message)


def folders_of(root: str) -> list[str]:
    """What one trust covers: all worktrees of the repository around `root`, the main one first, or else `root`."""
    top = worktrees.top_of(root)
    return (worktrees.of_repository(top) if top else None) or [root]


def caller(is_agent: bool, roots: Iterable[str], path_env: str | None, trusted: Collection[str]) -> Caller:
    projects = (folders for folders in map(folders_of, roots) if not any(top in trusted for top in folders))
    path = path_env or os.environ.get("PATH", os.defpath)
    return Caller(is_agent, tuple(top for folders in projects for top in folders), path)


def first_allowed(commands: Iterable[Command], folders: list[str], caller: Caller) -> Command | None:
    """None if there is no command at all. It raises Untrusted if there are only some that may not run."""
    refused = None
    for command in commands:
        if not (what := objection(command, folders, caller)):
            return command
        refused = refused or what
    if refused:
        raise Untrusted(refused, caller)
    return None


def objection(command: Command, folders: list[str], caller: Caller) -> str | None:
    """None if the command may run. Otherwise what it is, in words that follow "did not start".

    `folders` are those above the file that it is wanted for, as `programs.folders_above` gives them.
    """
    if not caller.untrusted:
        return None
    root, name = folders[-1], os.path.basename(command[0])
    files = _files_run_by(command, root, caller.environment()["PATH"])
    for file in files:
        inside = [step for step in _way_to(file) if caller.distrusts(step)]
        if inside and (caller.is_agent or any(map(_may_be_tracked, inside))):
            shown = inside[0].removeprefix(f"{root}/")
            what = f"{shown}, which {'lies in the workspace' if caller.is_agent else 'git tracks'}"
            return what if inside[0] == command[0] else f"{name} by way of {what}"
    if caller.is_barred_from(root):
        above = list(filter(caller.distrusts, [*subtree.and_above(folders[0]), "/"]))
        for file in files:
            if loaded := code_loading.loaded_by(file, command[1:], above):
                return f"{name}, which would run {loaded.removeprefix(f'{root}/')}"
    return None


def _files_run_by(command: Command, root: str, path: str) -> list[str]:
    """The program, and whatever it is known to start, directly or not."""
    program, words = command[0], _WORD.findall(" ".join(command[1:]))
    if _INTERPRETER.fullmatch(os.path.basename(program)):
        passed = _files_named(words, root, path)
    elif code_loading.is_known(program):
        passed = []
    else:
        if _SHELL_SCRIPT.match(text := _script_text(program)):
            words += _WORD.findall(_COMMENT_OR_MESSAGE.sub("", text))
        named = _files_named(words, root, path)  # Some are data, such as its configuration.
        passed = [file for file in named if os.access(file, os.X_OK) or _CODE_FILE.search(file)]
    files = list(dict.fromkeys([program, *passed]))
    for file in files:
        shebang = _script_text(file).partition("\n")[0].removeprefix("#!")
        started = (
            _program_named(word, root, path) for word in (*code_loading.started_by(file), *_WORD.findall(shebang))
        )
        files += (found for found in started if found and found not in files)
    return files


def _files_named(words: list[str], root: str, path: str) -> list[str]:
    """A word may be a program on the PATH, or a file in the current folder."""
    found = (_program_named(name, root, path) for word in words for name in (word, os.path.join(root, word)))
    return [file for file in found if file]


def _program_named(word: str, root: str, path: str) -> str | None:
    found = os.path.join(root, os.path.expanduser(word)) if "/" in word else shutil.which(word, path=path)
    return found if found and os.path.isfile(found) else None


def _script_text(file: str) -> str:
    """It is empty unless the file starts with `#!`."""
    try:
        with open(file, "rb") as opened:
            start = opened.read(_MAX_SCRIPT_BYTES)
    except OSError:
        return ""
    return os.fsdecode(start.partition(b"\0")[0]) if start.startswith(b"#!") else ""


def _way_to(path: str) -> Iterator[str]:
    """Each symlink that is followed to reach an absolute path, and then its real path."""
    here, ahead, links = "/", path.split("/"), 0
    while ahead and links < _MAX_LINKS:
        step = os.path.normpath(os.path.join(here, ahead.pop(0)))
        try:
            target = os.readlink(step)
        except (OSError, ValueError):
            here = step
            continue
        yield step
        here, ahead, links = "/" if target.startswith("/") else here, target.split("/") + ahead, links + 1
    yield here


def _may_be_tracked(real: str) -> bool:
    if not (top := worktrees.top_of(os.path.dirname(real))):
        return False
    try:
        return real in entries.in_index(top, [real]).blobs
    except GitError:
        return True
