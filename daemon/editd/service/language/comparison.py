"""Which errors are new: those that a file has more often after a change than before it."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from editd.core.diff import diff
from editd.core.text import lines
from editd.system.language.document import ServerText
from editd.system.language.session import Problem

Problems: TypeAlias = Mapping[str, Sequence[Problem]]  # By real path.

_PLACE = re.compile(r"(\.\w+):\d+(?::\d+)?")  # As in "other declaration at a.go:3:6".


class FileEdit(NamedTuple):
    """A file's text before and after. None means that there is no such file."""

    before: ServerText | None
    after: ServerText | None


def new_problems(
    before: Problems, after: Problems, edits: Mapping[str, FileEdit], renamed: tuple[str, str] | None = None
) -> Iterator[tuple[str, Problem]]:
    """Errors are compared by code and message, since a change shifts their lines.

    Those of a deleted file excuse the same ones in a created file, which is how a move looks. With `renamed`, an error
    that only quotes the new name in place of the old one is not new.
    """
    key = _keyer(renamed)
    moved = Counter(key(one) for real, edit in edits.items() if edit.after is None for one in before.get(real, ()))
    for real in sorted(after):
        earlier, later, edit = before.get(real, ()), after[real], edits.get(real)
        if edit and edit.before is None:
            known, earlier = moved, ()
        elif earlier == later:
            continue
        else:
            known = Counter(map(key, earlier))
        # Of several alike, the old ones are those that are still on their old line.
        line_now = _line_map(edit) if earlier else lambda line: line
        stayed = {(line_now(one.line), key(one)) for one in earlier}
        fresh = []
        for one in sorted(later, key=lambda one: (one.line, key(one)) not in stayed):
            if known[key(one)] > 0:
                known[key(one)] -= 1
            else:
                fresh.append(one)
        yield from ((real, one) for one in sorted(fresh))


def _keyer(renamed: tuple[str, str] | None) -> Callable[[Problem], tuple[str, str]]:
    names = re.compile(rf"(?<![\w$])(?:{'|'.join(map(re.escape, renamed))})(?![\w$])") if renamed else None

    def key(problem: Problem) -> tuple[str, str]:
        message = _PLACE.sub(r"\1", problem.message)
        return problem.code, names.sub("", message) if names else message

    return key


def _line_map(edit: FileEdit | None) -> Callable[[int], int]:
    """From a line before the edit to where it is afterwards."""
    if not (edit and edit.before and edit.after):
        return lambda line: line
    old = edit.before.body
    splices = diff.splices_between(old, edit.after.body)
    ends = lines.numbers(old, (end for _, end, _ in splices))
    shifts = [
        (line, new.count(b"\n") - old.count(b"\n", start, end))
        for line, (start, end, new) in zip(ends, splices, strict=True)
    ]
    return lambda line: line + sum(shift for below, shift in shifts if below <= line)
