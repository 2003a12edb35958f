"""Finds the plain reads in a shell command: `cat`, `sed -n`, `head`, `tail` and `nl`, alone or piped into each other.

What it finds is only a lead, which the caller checks against the command's output.
"""

import itertools
import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

_SED_RANGE = re.compile(r"\s*(\d+)(?:,(\d+|\$))?p\s*")
_COUNT = re.compile(r"(?:-n ?|--lines[= ]|-)(\+?\d+)")
_HARMLESS_OPTIONS = {"cat": ("-n", "-b", "-u"), "nl": ("-ba", "-bt")}


class ShellRead(NamedTuple):
    """A file, and the `cuts` that its lines go through in turn."""

    path: str
    cuts: tuple[slice, ...] = ()

    def lines(self, total: int) -> range:
        """The indexes of the lines that are printed."""
        printed = range(total)
        for cut in self.cuts:
            printed = printed[cut]
        return printed


def reads_of(pipeline: Sequence[Sequence[str]], folder: str) -> list[ShellRead]:
    """`pipeline` has the words of each of its programs."""
    stages = [_stage(*words) if words else None for words in pipeline]
    known = [stage for stage in stages if stage]
    if not known or len(known) < len(stages) or any(paths for paths, _ in known[1:]):
        return []
    (paths, first_cuts), later_cuts = known[0], [cuts for _, cuts in known[1:]]
    # Only head and tail count the lines of each file anew.
    if len(paths) > 1 and (later_cuts or pipeline[0][0].endswith("sed")):
        return []
    choices = itertools.islice(itertools.product(paths, itertools.product(first_cuts, *later_cuts)), 200)
    return [ShellRead(posixpath.join(folder, path), cuts) for path, cuts in choices]


def _stage(program: str, *arguments: str) -> tuple[list[str], list[slice]] | None:
    """The files that one program reads, and each stretch of lines that it prints."""
    program, words = posixpath.basename(program), [word for word in arguments if word != "--"]
    if program in _HARMLESS_OPTIONS:
        paths, cuts = [word for word in words if word not in _HARMLESS_OPTIONS[program]], [slice(None)]
    elif program in ("head", "tail"):
        paths, cuts = _ends(program, words)
    elif program == "sed" and words[:1] == ["-n"] and len(words) > 1:
        ranges = [_SED_RANGE.fullmatch(part) for part in words[1].rstrip(";").split(";")]
        paths, cuts = words[2:], [_sed_cut(*found.groups()) for found in ranges if found] if all(ranges) else []
    else:
        return None
    return (paths, cuts) if cuts and not any(path.startswith("-") for path in paths) else None


def _ends(program: str, words: list[str]) -> tuple[list[str], list[slice]]:
    count = "10"
    for size in (1, 2):
        if found := _COUNT.fullmatch(" ".join(words[:size])):
            count, words = found[1], words[size:]
            break
    if program == "head":
        return words, [slice(int(count))]
    if count.startswith("+"):
        return words, [slice(max(int(count) - 1, 0), None)]
    return words, [slice(-int(count), None)] if int(count) else []


def _sed_cut(first: str, last: str | None) -> slice:
    return slice(max(int(first) - 1, 0), None if last == "$" else max(int(first), int(last or first)))
