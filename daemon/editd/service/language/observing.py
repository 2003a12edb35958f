"""Lets code around a handler see what the handler committed, or in a dry run would have."""

import contextlib
from collections.abc import Iterable, Iterator
from contextvars import ContextVar

from editd.core.edit.draft import Draft

_observed: ContextVar[list[Draft] | None] = ContextVar("observed", default=None)


@contextlib.contextmanager
def observe_commits() -> Iterator[list[Draft]]:
    """The list gets the drafts of each commit that this task makes within the block."""
    drafts: list[Draft] = []
    token = _observed.set(drafts)
    try:
        yield drafts
    finally:
        _observed.reset(token)


def report_commit(drafts: Iterable[Draft]) -> None:
    if (observed := _observed.get()) is not None:
        observed += (draft for draft in drafts if draft.is_touched or draft.is_changed)
