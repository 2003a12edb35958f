"""One run of a program: its words and options, and the place where its table entry notes what it does."""

import posixpath
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Self

from editd.core.shell.disk import Entry, Forecast, NotUnderstood
from editd.core.shell.reading import Area, Effect, GitCall, Reading, Target
from editd.core.shell.reads import ShellRead
from editd.core.shell.words import UNKNOWN, UNKNOWN_WORDS, is_known

_MAX_TARGETS = 5000
_MAX_PATH = 4096
_DEVICES = {"/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/fd/1", "/dev/fd/2"}


class Found(str):
    """The word that stands for the paths that `find` gives. To a program that does not look for it, it is unknown.

    `areas(with_contents)` gives those files, with or without all that is in the folders among them.
    """

    areas: Callable[[bool], list[Area]]

    @classmethod
    def of(cls, areas: Callable[[bool], list[Area]]) -> Self:
        found = cls("./" + UNKNOWN)
        found.areas = areas
        return found


@dataclass
class Findings:
    """A `Reading` in the making."""

    forecast: Forecast
    reads: list[ShellRead] = field(default_factory=list)
    targets: list[Target] = field(default_factory=list)
    git: list[GitCall] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    is_opaque: bool = False
    leaves_jobs: bool = False
    editd_calls: list[tuple[str | None, ...]] = field(default_factory=list)

    def doubt_since(self, targets: int, calls: int) -> None:
        """All but that many targets and git calls come from a branch that will not run, as the disk is now."""
        possible = (replace(target, effect=Effect.POSSIBLE, is_named=False) for target in self.targets[targets:])
        self.targets[targets:] = list(possible)
        self.git[calls:] = [
            GitCall(call.folder, call.top, call.subcommand, changes_state=call.changes_state)
            for call in self.git[calls:]
        ]

    def mark_fallbacks(self, calls: int) -> None:
        self.git[calls:] = [replace(call, is_fallback=True) for call in self.git[calls:]]

    def reading(self) -> Reading:
        targets, folders = tuple(dict.fromkeys(self.targets)), tuple(dict.fromkeys(self.folders))
        return Reading(
            tuple(self.reads),
            targets,
            tuple(self.git),
            folders,
            self.is_opaque,
            self.leaves_jobs,
            tuple(self.editd_calls),
        )


@dataclass
class Options:
    """Each option's values, under its last name in the table. `dashes` counts the operands before a `--`."""

    values: dict[str, list[str]] = field(default_factory=dict)
    operands: list[str] = field(default_factory=list)
    dashes: int | None = None

    def has(self, *names: str) -> bool:
        return any(name in self.values for name in names)

    def get(self, name: str) -> str | None:
        return self.values[name][-1] if name in self.values else None


@dataclass
class Call:
    """`piped` is what comes on its input, and `prints` gathers its output, where those are one known word.

    `run` reads a program that this one starts, and `run_script` a text that it gives to a new shell.
    """

    program: str
    arguments: Sequence[str]
    folder: str | None
    findings: Findings
    run: Callable[["Call"], None]
    run_script: Callable[["Call", str, Sequence[str]], None]
    piped: str = UNKNOWN
    prints: list[str] = field(default_factory=list)

    @property
    def forecast(self) -> Forecast:
        return self.findings.forecast

    def may_write_anything(self) -> None:
        self.findings.is_opaque = True

    def start(self, words: Sequence[str]) -> None:
        if words:
            self.run(replace(self, program=words[0], arguments=words[1:]))

    def subcommand(self) -> tuple[str, "Call"]:
        """The first argument, or "" if there is none, and the same call with the rest."""
        return "".join(self.arguments[:1]), replace(self, arguments=self.arguments[1:])

    def within(self, folder: str | None) -> "Call":
        """The same call, after it has moved to that folder, if there is one."""
        if folder is None:
            return self
        is_placed = is_known(folder) and (self.folder or folder.startswith("/"))
        return replace(self, folder=self.path(folder or ".") if is_placed else None)

    def path(self, word: str, *, follows: bool = True) -> str:
        if not word or not is_known(word) or len(word) > _MAX_PATH or not (self.folder or word.startswith("/")):
            raise NotUnderstood
        path = posixpath.join(self.folder or "/", word)
        if path.startswith(("/dev/fd/", "/dev/std", "/proc/")):  # These mean something else in each process.
            raise NotUnderstood
        return self.forecast.real(path, follows=follows)

    def is_folder(self, word: str) -> bool:
        return self.forecast.entry(self.path(word)) is Entry.FOLDER

    def add(self, area: Area, effect: Effect, *, is_named: bool = True) -> None:
        if len(self.findings.targets) >= _MAX_TARGETS:
            raise NotUnderstood
        is_named &= effect is not Effect.POSSIBLE
        self.findings.targets.append(Target(area.path, area.is_tree, area.only, effect=effect, is_named=is_named))
        entry = self.forecast.entry(area.path)
        if entry is Entry.LINK:  # It may no longer lead where it does now.
            self.forecast.expect(area.path, entry)
        if effect in (Effect.REMOVE, Effect.MOVE_AWAY) and area.only is None:
            self.forecast.expect(area.path, Entry.MISSING)
        elif area.is_tree and effect in (Effect.CREATE, Effect.REPLACE, Effect.GIT_VERSION):
            self.forecast.expect_unknown_names(area.path)
        elif not area.is_tree and entry is Entry.MISSING:
            self.forecast.expect(area.path, Entry.FILE)

    def writes(self, words: Sequence[str], effect: Effect, *, follows: bool = True, recurses: bool = False) -> None:
        """Each word is a target. One that is not known makes the command opaque, and the others still count."""
        for word in words:
            if isinstance(word, Found):
                for area in word.areas(recurses):
                    self.add(area, effect)
            elif word not in _DEVICES:
                try:
                    real = self.path(word, follows=follows)
                except NotUnderstood:
                    self.may_write_anything()
                else:
                    is_tree = recurses and self.forecast.entry(real) in (Entry.FOLDER, Entry.MISSING)
                    self.add(Area(real, is_tree), effect)

    def options(self, table: str, *, stops: bool = False) -> Options:
        """Reads the arguments as GNU programs do. If it `stops`, the first operand ends the options.

        `table` lists the options, as in "r|R|recursive t|target-directory= color?": `=` marks one that takes a value,
        and `?` one that may have a value attached. Any other option is not understood.
        """
        options, rest = Options(), list(reversed(self.arguments))
        while rest:
            word = rest.pop()
            if word == "--":
                options.dashes = len(options.operands)
                break
            if word.startswith("-") and word != "-":
                _take_option(word, rest, _parsed(table), options)
                continue
            options.operands.append(word)
            if word.startswith(UNKNOWN) or UNKNOWN_WORDS in word:  # It may turn out to be an option.
                self.may_write_anything()
            if stops:
                break
        options.operands += reversed(rest)
        return options

    def refuse(self, *names: str) -> None:
        """For a program that only reads unless it has one of these options, which may be abbreviated or bundled."""
        for word in self.arguments:
            if word == "--":
                break
            given = word.partition("=")[0]
            if word.startswith(UNKNOWN) or UNKNOWN_WORDS in word or (given.startswith("-") and not is_known(given)):
                raise NotUnderstood
            if given.startswith("--"):
                if any(name.startswith(given) for name in names):
                    raise NotUnderstood
            elif given.startswith("-") and any(f"-{letter}" in names for letter in given[1:]):
                raise NotUnderstood


Program = Callable[[Call], None]


@cache
def _parsed(table: str) -> dict[str, tuple[str, str]]:
    """For each spelling, the option's name and its mark."""
    parsed = {}
    for entry in table.split():
        spellings = entry.rstrip("=?").split("|")
        for spelling in spellings:
            parsed[("-" if len(spelling) == 1 else "--") + spelling] = (spellings[-1], entry[-1])
    return parsed


def _take_option(word: str, rest: list[str], table: dict[str, tuple[str, str]], options: Options) -> None:
    is_long = word.startswith("--")
    spelling, equals, attached = word.partition("=") if is_long else (word[:2], "", word[2:])
    if spelling not in table:
        raise NotUnderstood
    name, mark = table[spelling]
    if mark == "=" and not attached and not equals:
        if not rest:
            raise NotUnderstood
        attached = rest.pop()
    elif mark not in "=?" and attached and not is_long:
        rest.append("-" + attached)
        attached = ""
    if UNKNOWN_WORDS in attached or (equals and mark not in "=?"):
        raise NotUnderstood
    options.values.setdefault(name, []).append(attached)
