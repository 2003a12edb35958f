"""The file names in a unified diff's headers.

`git apply` always drops a name's first folder. Models often write no prefix, so here it is dropped only where the patch
shows that it is one: the two sides of a file differ in their first folder and in nothing else, or have git's letters.
"""

import codecs
import re
from datetime import UTC, datetime
from itertools import islice

Names = tuple[str | None, str | None]  # The old and the new name. None is /dev/null.

_QUOTED = re.compile(rb'"((?:[^"\\]|\\[0-3][0-7]{2}|\\[abfnrtv"\\])*)"')
_DATE = re.compile(rb"[ \t](\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)(\.\d+)?(?: ([-+]\d\d:?\d\d))?\s*$")
_LETTER = re.compile(r"[abciow12]/")  # `a/` and `b/`, and those of diff.mnemonicPrefix.
_MAX_SPACES = 64


def name_in(field: bytes) -> str | None:
    """The name in what follows `--- `, `+++ ` or `rename to `, which may be quoted, and followed by a date."""
    if quoted := _QUOTED.match(field):
        name = bytes(codecs.escape_decode(quoted[1])[0])
    else:
        name = field.rstrip(b"\r\n").split(b"\t")[0]
        name = name[: date.start()].rstrip(b" ") if (date := _DATE.search(name)) else name
    return None if name == b"/dev/null" else name.decode(errors="surrogateescape")


def is_dated_1970(field: bytes) -> bool:
    """`diff -N` gives a missing file the first instant of 1970, in the local time zone."""
    date = _DATE.search(field)
    if not date or (date[2] or b"").strip(b".0"):
        return False
    try:
        return datetime.fromisoformat((date[1] + (date[3] or b"Z")).decode()) == datetime(1970, 1, 1, tzinfo=UTC)
    except ValueError:
        return False


def in_git_line(both: bytes) -> dict[str | None, str | None]:
    """Each of the two names after `diff --git`, with the one name that they stand for. It is empty for a rename."""
    # Names may have spaces too, so only a split that makes them agree is the right one.
    for space in islice(re.finditer(b" ", both), _MAX_SPACES):
        old, new = name_in(both[: space.start()]), name_in(both[space.end() :])
        if old and new and (name := old if old == new else _shared_rest(old, new)):
            return {old: name, new: name}
    return {}


class Prefixes:
    """Drops prefixes. It remembers them, for a later file of the same patch that has only one name."""

    def __init__(self) -> None:
        self._seen: set[tuple[str, bool]] = set()  # A prefix, and whether it was on the new side.

    def dropped(self, old: str | None, new: str | None) -> Names:
        if old is None or new is None:
            return self._lone(old, False), self._lone(new, True)
        if rest := _shared_rest(old, new):
            self._seen |= {(old.removesuffix(rest), False), (new.removesuffix(rest), True)}
            return rest, rest
        if _LETTER.match(old) and _LETTER.match(new) and old[0] != new[0]:
            return old[2:], new[2:]
        return old, new

    def _lone(self, name: str | None, is_new: bool) -> str | None:
        if name is None:
            return None
        first, slash, rest = name.partition("/")
        is_letter = _LETTER.match(name) and first in ("bwi2" if is_new else "aico1")
        return rest if is_letter or (first + slash, is_new) in self._seen else name


def _shared_rest(old: str, new: str) -> str | None:
    """What follows the first folder, if the names differ only in that."""
    (old_first, _, old_rest), (new_first, _, new_rest) = old.partition("/"), new.partition("/")
    return old_rest if old_first and new_first and old_first != new_first and old_rest == new_rest else None
