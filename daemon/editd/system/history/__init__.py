"""The history store: one SQLite database, whose format docs/internals/history.md describes.

It has three parts. The log (`changes`) says who changed which file, from which version to which. The manifest
(`manifest`) says what each backed-up file held when it was last seen. `versions` holds each content once, for both.
A file's state at an earlier point is therefore the `before` of its first change after that point.

`Store` owns the connections and absorbs failures. The other modules are functions of a connection, which `Store.read`
and `Store.write` call. Everything here blocks, and is safe in any thread.
"""

from editd.system.history.records import (
    DISK,
    Author,
    Change,
    FileChange,
    Query,
    Recorded,
    RecordedFile,
    Ref,
    Undoes,
)
from editd.system.history.store import Store, Unavailable

__all__ = [
    "DISK",
    "Author",
    "Change",
    "FileChange",
    "Query",
    "Recorded",
    "RecordedFile",
    "Ref",
    "Store",
    "Unavailable",
    "Undoes",
]
