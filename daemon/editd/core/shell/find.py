"""`find` and `xargs`. The tree is not walked: the tests of names and paths become the filter of a target."""

import fnmatch
import posixpath
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from editd.core.shell.call import Call, Found, Program
from editd.core.shell.disk import Entry, NotUnderstood
from editd.core.shell.reading import Area, Effect
from editd.core.shell.words import UNKNOWN, UNKNOWN_WORDS, is_known

# These write nothing, but the text does not show which files they choose. Each has the number of its arguments.
_OTHER_TESTS = {
    **dict.fromkeys(("-empty", "-executable", "-readable", "-writable", "-prune", "-quit", "-ls", "-xdev"), 0),
    **dict.fromkeys(("-mtime", "-mmin", "-ctime", "-cmin", "-newer", "-newermt", "-size", "-perm", "-user"), 1),
    **dict.fromkeys(("-regex", "-iregex", "-regextype", "-printf", "-type"), 1),
}


class _Candidate(NamedTuple):
    path: str  # As `find` prints it.
    is_folder: bool


_Test = Callable[[_Candidate], bool]


class _Expression:
    """It `is_exact` if `test` tells which files each action gets: the actions come last, and each `-o` has brackets."""

    def __init__(self, words: list[str]) -> None:
        self._rest = words[::-1]
        self.is_exact, self.deletes, self._has_acted = True, False, False
        self.commands: list[list[str]] = []
        self.depths = {"-mindepth": 0, "-maxdepth": 1 << 16}
        self.test = self._either(is_nested=False)

    def _take(self) -> str:
        if not self._rest or UNKNOWN_WORDS in self._rest[-1]:
            raise NotUnderstood
        return self._rest.pop()

    def _either(self, *, is_nested: bool) -> _Test:
        choices: list[list[_Test]] = [[]]
        while (self._rest or is_nested) and (word := self._take()) != ")":
            if word in ("-o", "-or"):
                self.is_exact &= is_nested
                choices.append([])
            elif self._acts(word):
                self.is_exact &= not is_nested
                self._has_acted = True
            elif word not in ("-a", "-and", "-depth"):
                self.is_exact &= not self._has_acted
                choices[-1].append(self._test(word))
        if self._rest and not is_nested:
            raise NotUnderstood
        return lambda candidate: any(all(test(candidate) for test in tests) for tests in choices)

    def _acts(self, word: str) -> bool:
        if word == "-exec":
            self.is_exact &= not self.commands  # Only the files for which one succeeds go on to the next.
            command = [self._take()]
            while (word := self._take()) != ";" and (word, command[-1]) != ("+", "{}"):
                command.append(word)
            self.commands.append(command)
            return True
        if word == "-delete":
            self.is_exact &= not self.commands
            self.deletes = True
        return word in ("-delete", "-print", "-print0")

    def _test(self, word: str) -> _Test:
        if word in ("!", "-not"):
            opposite = self._test(self._take())
            return lambda candidate: not opposite(candidate)
        if word == "(":
            return self._either(is_nested=True)
        if word in ("-name", "-iname", "-path", "-ipath", "-wholename"):
            pattern = self._take().replace("[^", "[!")
            self.is_exact &= is_known(pattern) and "\\" not in pattern and "[:" not in pattern
            return partial(_matches, word, pattern)
        if word == "-type" and self._rest[-1:] in (["f"], ["d"]):
            wants_folder = self._take() == "d"
            return lambda candidate: candidate.is_folder == wants_folder
        if word in self.depths and (depth := self._take()).isdecimal():
            self.depths[word] = int(depth)
        elif word in _OTHER_TESTS:
            self.is_exact = False
            for _ in range(_OTHER_TESTS[word]):
                self._take()
        else:
            raise NotUnderstood
        return lambda _: True

    def finds(self, start: str, with_contents: bool, relative: str) -> bool:
        """Whether that file is found, or, `with_contents`, a folder around it."""
        parts = relative.split("/") if relative else []
        return any(
            self.test(_Candidate(posixpath.join(start, *parts[:depth]), depth < len(parts)))
            for depth in range(0 if with_contents else len(parts), len(parts) + 1)
            if self.depths["-mindepth"] <= depth <= self.depths["-maxdepth"]
        )


def _matches(option: str, pattern: str, candidate: _Candidate) -> bool:
    text = posixpath.basename(candidate.path.rstrip("/")) if option in ("-name", "-iname") else candidate.path
    return fnmatch.fnmatchcase(*((text.lower(), pattern.lower()) if option.startswith("-i") else (text, pattern)))


def _find(call: Call) -> None:
    words = list(call.arguments)
    count = next((at for at, word in enumerate(words) if word.startswith("-") or word in ("(", "!")), len(words))
    starts, expression = words[:count] or ["."], _Expression(words[count:])
    if any(UNKNOWN_WORDS in start for start in starts):
        raise NotUnderstood

    def areas(with_contents: bool) -> list[Area]:
        found = []
        for start in starts:
            real = call.path(start, follows=False)
            if call.forecast.entry(real) in (Entry.FOLDER, Entry.MISSING):
                found.append(Area(real, True, partial(expression.finds, start, with_contents)))
            elif expression.finds(start, False, ""):
                found.append(Area(real))
        return found

    paths = Found.of(areas) if expression.is_exact else "./" + UNKNOWN
    if expression.deletes:
        call.writes([paths], Effect.REMOVE)
    for command in expression.commands:
        call.start([paths if word == "{}" else word.replace("{}", paths) for word in command])
    if not expression.commands and not expression.deletes:
        call.prints.append(paths if "-printf" not in words and "-ls" not in words else UNKNOWN)


def _xargs(call: Call) -> None:
    options = call.options("0|null r|no-run-if-empty t|verbose n|max-args= P|max-procs= L= d|delimiter= I=", stops=True)
    given = call.piped if isinstance(call.piped, Found) else UNKNOWN_WORDS
    if mark := options.get("I"):
        call.start([given if word == mark else word.replace(mark, given) for word in options.operands])
    elif options.operands:
        call.start([*options.operands, given])


PROGRAMS: dict[str, Program] = {"find": _find, "xargs": _xargs}
