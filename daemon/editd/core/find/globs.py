"""Globs over `/`-separated paths.

`*` and `?` stop at `/`, `**` spans folders, `[a-z]` and `[!x]` are classes, `{a,b}` offers choices, and a backslash
makes the next character plain. A dot is not special. A bracket or brace without its partner is plain text, and a
name such as `[id]` also matches itself. Matching commits to the leftmost fit, so it never backtracks far.
"""

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import compress, islice, pairwise
from typing import NamedTuple

from editd.protocol.errors import Refusal

MAX_LENGTH = 4096
MAX_CHOICES = 256
_MAX_EXPANDED = 8 * MAX_LENGTH
_MAX_COMPARISONS = 10_000

_SPECIAL = re.compile(r"[*?]|\[[^/]+\]|\{.*\}", re.DOTALL)
_TOKEN = re.compile(r"\*+|\[[!^]?+\]?+[^\]]*+\]|\\.|.", re.DOTALL)
_BRACE_TOKEN = re.compile(r"\\.|\[[^/\]{}]+\]|[{},]", re.DOTALL)
_EXTENSION = re.compile(r".\.\w+\Z")
_PLAIN = re.compile(r"[^*?\\]+")
_STAR, _ONE = "[^/]*", "[^/]"
_FOLDERS = "(?:[^/]++/)*"


def is_glob(text: str) -> bool:
    return _SPECIAL.search(text[:MAX_LENGTH]) is not None


def escape(name: str) -> str:
    """The glob that matches just this path."""
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", name)


def split_glob(pattern: str) -> tuple[str, str]:
    """The leading folders that hold no wildcard ("" if none), and the rest, which is never empty."""
    parts = pattern.rstrip("/").split("/")
    wild = (index for index, part in enumerate(parts) if any(mark in part for mark in "*?[{\\"))
    cut = next(wild, len(parts) - (parts[-1] not in ("", ".", "..")))
    folder = "/".join(parts[:cut]) or ("/" if pattern.startswith("/") else "")
    return folder, pattern[len(folder) :].lstrip("/") or "**"


class _Part(NamedTuple):
    """What stands between two slashes: its text, and a regular expression for each wildcard or character."""

    text: str
    tokens: tuple[str, ...]

    @property
    def name(self) -> str:
        """What it matches, if it is not wild."""
        return "".join(token[-1] for token in self.tokens)

    @property
    def spans_folders(self) -> bool:
        return self.text == "**"

    @property
    def is_wild(self) -> bool:
        return any(token.startswith("[") for token in self.tokens)


_Choice = tuple[_Part, ...]


class Glob:
    """`any_depth` lets a pattern that has no `/` before its end match in every folder."""

    def __init__(self, pattern: str, *, any_depth: bool = False, ignores_case: bool = False) -> None:
        if len(pattern) > MAX_LENGTH:
            raise Refusal("invalid_params", f"A glob may have {MAX_LENGTH} characters. Give a shorter one.")
        self.pattern = pattern
        self._flags = re.IGNORECASE if ignores_case else re.NOFLAG
        self._naming: dict[str, re.Pattern[str]] = {}
        self._choices = [_parts(choice, any_depth) for choice in _expand(pattern)]

    def __repr__(self) -> str:
        return f"Glob({self.pattern!r})"

    def matches(self, path: str) -> bool:
        """Whether the glob matches this path, or a folder above it."""
        return self._covering.match(path.lstrip("/") + "/") is not None

    def lists(self, path: str) -> bool:
        """As `matches`, but a wildcard at the end stands for files only: `src/*` does not list `src/a/b`."""
        return self._listing.match(path.lstrip("/") + "/") is not None

    def listed_among(self, paths: list[str], start: int) -> list[str]:
        """The paths that it `lists`, each taken from offset `start` on."""
        could_match, match = self._plain_text.search, self._listing.match
        likely = compress(paths, map(could_match, map(str.lower, paths) if self._flags else paths))
        return [path for path in likely if match(path[start:].lstrip("/") + "/")]

    @cached_property
    def plain_names(self) -> set[str]:
        """The parts that hold no wildcard."""
        return {part.name for choice in self._choices for part in choice if not part.is_wild}

    def names(self, folder: str) -> bool:
        """Whether the glob leads to this folder, and spells out its name: `*/dist/*.js` names `web/dist`."""
        if (name := folder.rpartition("/")[2]) not in self.plain_names:
            return False
        if name not in self._naming:
            ways = (choice[:at] for choice in self._choices for at, part in enumerate(choice, 1) if part.name == name)
            self._naming[name] = self._compile(_path_regex(way, beneath=False) for way in islice(ways, MAX_CHOICES))
        return self._naming[name].match(folder.lstrip("/") + "/") is not None

    def overlaps(self, other: "Glob") -> bool:
        """Whether some path could match both. True when in doubt.

        A last part with an extension is taken for a file where only `**` would enter it, or `**/*.py` would overlap
        `README.md`. End a folder such as `conf.d/` with a slash.
        """
        if self._size * other._size > _MAX_COMPARISONS:
            return True
        return any(_paths_meet(mine, theirs) for mine in self._choices for theirs in other._choices)

    @property
    def _size(self) -> int:
        return sum(map(len, self._choices))

    @cached_property
    def _covering(self) -> re.Pattern[str]:
        return self._compile(_path_regex(choice, beneath=True) for choice in self._choices)

    @cached_property
    def _listing(self) -> re.Pattern[str]:
        return self._compile(_path_regex(choice, beneath=not choice[-1].is_wild) for choice in self._choices)

    @cached_property
    def _plain_text(self) -> re.Pattern[str]:
        """Finds some text that every match holds. That is several times quicker than matching."""
        runs = (
            [run for part in choice for run in _PLAIN.findall(part.text.partition("[")[0])] for choice in self._choices
        )
        longest = "|".join(re.escape(max(some, key=len, default="")) for some in runs)
        return re.compile(longest.lower() if self._flags else longest)

    def _compile(self, choices: Iterable[str]) -> re.Pattern[str]:
        return re.compile("|".join(choices), self._flags)


def _expand(pattern: str) -> list[str]:
    """Every choice that the braces offer, and the pattern as it is, which may be a file's real name."""
    done = {pattern: None}
    waiting = [pattern]
    seen = {pattern}
    while waiting:
        text = waiting.pop()
        if not (marks := _first_braces(text)):
            done[text] = None
            continue
        head, tail = text[: marks[0]], text[marks[-1] + 1 :]
        choices = [text[start + 1 : end] for start, end in pairwise(marks)]
        if len(choices) == 1:  # `*.{py}` means `*.py`, but `{{name}}/*` means a folder of that name.
            choices.append(rf"\{{{choices[0]}\}}")
        for choice in choices:
            if (expanded := head + choice + tail) not in seen:
                seen.add(expanded)
                waiting.append(expanded)
            if len(seen) > 2 * MAX_CHOICES or len(seen) * len(pattern) > 16 * _MAX_EXPANDED:
                raise _too_many_choices()
    if len(done) > MAX_CHOICES + 1 or sum(map(len, done)) > _MAX_EXPANDED:
        raise _too_many_choices()
    return list(done)


def _too_many_choices() -> Refusal:
    return Refusal("invalid_params", "The braces in this glob offer too many choices. Use * or several globs.")


def _first_braces(text: str) -> list[int]:
    """Where the first pair of braces to close opens, has its commas, and closes."""
    opened: list[list[int]] = []
    for token in _BRACE_TOKEN.finditer(text):
        if token[0] == "{":
            opened.append([token.start()])
        elif opened and token[0] == ",":
            opened[-1].append(token.start())
        elif opened and token[0] == "}":
            return [*opened[-1], token.start()]
    return []


def _parts(choice: str, any_depth: bool) -> _Choice:
    names = [name for name in choice.split("/") if name not in ("", ".")]
    if any_depth and "/" not in choice.rstrip("/"):
        names.insert(0, "**")
    if choice.endswith("/") or not names:
        names.append("**")
    if names[-1] == "**":
        names.append("*")
    return tuple(_Part(name, tuple(map(_token_regex, _TOKEN.findall(name)))) for name in names)


def _token_regex(token: str) -> str:
    if token[0] == "*":
        return _STAR
    if token == "?":
        return _ONE
    if token[0] != "[" or len(token) == 1:
        return re.escape(token[-1])
    negated = token[1] in "!^"
    ranges = re.findall(r"(.)(?:-(.))?", token[1 + negated : -1], re.DOTALL)
    inside = "".join(f"{re.escape(low)}-{re.escape(high or low)}" for low, high in ranges if low <= (high or low))
    return f"[^/{inside}]" if negated else f"[{inside}](?<!/)" if inside else r"[^\s\S]"


def _part_regex(part: _Part) -> str:
    """Matches one name and the slash after it."""
    runs = [""]
    for token in part.tokens:
        if token == _STAR:
            runs.append("")
        else:
            runs[-1] += token
    middle = "".join(f"(?>{_STAR}?{run})" for run in runs[1:-1])
    regex = runs[0] if len(runs) == 1 else runs[0] + middle + _STAR + runs[-1]
    itself = f"|{re.escape(part.text)}/" if "[" in part.text or "\\" in part.text else ""
    return f"(?>{regex}/{itself})"


def _path_regex(choice: _Choice, *, beneath: bool) -> str:
    runs = [""]
    for part in choice:
        if part.spans_folders:
            runs.append("")
        else:
            runs[-1] += _part_regex(part)
    end = "" if beneath else r"\Z"
    if end and len(runs) > 1:  # Only one fit can reach the end, and it is found soonest from there.
        end = rf"(?s:.*/)?{runs.pop()}\Z"
    return runs[0] + "".join(f"(?>{_FOLDERS}?{run})" for run in runs[1:]) + end


def _paths_meet(left: _Choice, right: _Choice) -> bool:
    """Walks both at once. When one has ended, it covers whatever the other still asks for."""
    waiting, seen = [(0, 0)], set()
    while waiting:
        i, j = step = waiting.pop()
        if i == len(left) or j == len(right):
            return True
        if step in seen:
            continue
        seen.add(step)
        if left[i].spans_folders or right[j].spans_folders:
            if not _is_file(left, i):
                waiting.append((i + 1, j))
            if not _is_file(right, j):
                waiting.append((i, j + 1))
        elif _names_meet(left[i], right[j]):
            waiting.append((i + 1, j + 1))
    return False


def _is_file(choice: _Choice, index: int) -> bool:
    return index == len(choice) - 1 and _EXTENSION.search(choice[index].text) is not None


def _names_meet(left: _Part, right: _Part) -> bool:
    for one, other in ((left, right), (right, left)):
        if re.fullmatch(_part_regex(one), other.text.replace("\\", "") + "/"):
            return True
    if not (left.is_wild and right.is_wild):
        return left.tokens == right.tokens
    if _STAR not in left.tokens + right.tokens and len(left.tokens) != len(right.tokens):
        return False
    return _starts_meet(left.tokens, right.tokens) and _starts_meet(left.tokens[::-1], right.tokens[::-1])


def _starts_meet(left: tuple[str, ...], right: tuple[str, ...]) -> bool:
    for one, other in zip(left, right, strict=False):
        if _STAR in (one, other):
            break
        if not _characters_meet(one, other):
            return False
    return True


def _characters_meet(one: str, other: str) -> bool:
    if one.startswith("["):
        return other.startswith("[") or re.fullmatch(one, other[-1]) is not None
    return re.fullmatch(other, one[-1]) is not None
