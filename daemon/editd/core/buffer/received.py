"""The latest changes that a buffer's file has had from others, to tell when a save takes one back."""

from collections.abc import Callable
from typing import NamedTuple

from editd.core.buffer import display
from editd.core.text.version import Version

_MAX_CHANGES, _MAX_BYTES = 16, 4 << 20


class Received(NamedTuple):
    """One change. `by` is None unless it is a client's: the others matter only as they undo a client's."""

    before: Version
    after: Version
    by: str | None


def with_latest(changes: list[Received], latest: Received) -> list[Received]:
    """Drops the oldest ones to stay within bounds."""
    kept = [*changes, latest][-_MAX_CHANGES:]
    while kept and sum(change.after.size for change in kept) > _MAX_BYTES:
        del kept[0]
    return kept


def undone_in(saved: Version, changes: list[Received], shown: Callable[[Version], bytes]) -> list[str]:
    """The authors of the changes that the person has undone. Safe in any thread.

    A change is undone if it can be made again, which it cannot if the person has only reworded it. All are made again
    in order, because a later change may build on an earlier one, or have taken it back already.
    """
    start = text = display.plain(shown(saved))
    authors = []
    for change in changes:
        before, after = display.plain(shown(change.before)), display.plain(shown(change.after))
        if not display.has_change(text, before, after) and (redone := display.carried(before, after, text)):
            text = redone
            authors += [change.by] if change.by else []
    return list(dict.fromkeys(authors)) if text != start else []
