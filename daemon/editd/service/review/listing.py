"""A worktree's uncommitted work, file by file and owner by owner, as an editor lists it. All of it blocks."""

import stat
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from editd.core.authorship.weave import Origin
from editd.core.edit.reviewing import Piece, git_mode
from editd.protocol.errors import Refusal
from editd.service.review.authorship import Comparison, Uncommitted, origins_in
from editd.service.review.changed_file import ChangedFile, Whose, Work, described, pieces_of
from editd.service.review.comparer import Candidate
from editd.system import paths
from editd.system.history import DISK

JOINER = "+"  # Between the ids of the two halves of a move, which are one hunk here.
_MAX_PREVIEW = 200


class Owner(NamedTuple):
    """A client, or without a name nobody known. Then the work `maybe` that of some agents."""

    name: str | None
    maybe: tuple[str, ...] = ()


class Hunk(NamedTuple):
    """What can be undone by itself."""

    id: str
    line: int
    added: int
    removed: int
    preview: str
    whole: bool = False  # It is about the file as a whole, and not about some of its lines.


class Row(NamedTuple):
    """One owner's work on one file. A moved file is one row, under its new name."""

    real: str
    status: str  # As in `diff`, or "moved".
    source: str | None = None
    added: int = 0
    removed: int = 0
    note: str | None = None  # What the lines do not show, such as a new mode.
    staged: str | None = None  # "all" or "part".
    hunks: tuple[Hunk, ...] = ()
    tangles: tuple[tuple[str, int], ...] = ()  # With whom, and at which line.
    change_ids: tuple[int, ...] = ()  # Of work without an owner: the changes that can be given to one.


def rows_in(comparison: Comparison, in_git: Mapping[str, Uncommitted]) -> dict[Owner, list[Row]]:
    """`in_git` has at least the files of which something is staged."""
    found: dict[Owner, list[Row]] = {}
    for one, file in comparison.files():
        for owner, row in _rows(comparison, one, file):
            found.setdefault(owner, []).append(row._replace(staged=_staged(in_git.get(one.real), owner)))
    listed = {(owner.name, row.real) for owner, rows in found.items() for row in rows}
    for real, known in in_git.items():
        for name in known.staged.names:
            if (name, real) not in listed:
                found.setdefault(Owner(name), []).append(Row(real, "updated", note="only in the index", staged="all"))
    return found


def _rows(comparison: Comparison, one: Candidate, file: ChangedFile | Refusal) -> Iterator[tuple[Owner, Row]]:
    by_owner: dict[Owner, list[Origin]] = {}
    for origin in origins_in(comparison, one, file):
        owner = Owner(None, origin.maybe) if origin.by in (None, DISK.name) else Owner(origin.by)
        by_owner.setdefault(owner, []).append(origin)
    for owner, origins in by_owner.items():
        ids = tuple(sorted({origin.change_id for origin in origins if origin.by and not owner.name}))
        if isinstance(file, Refusal):
            yield owner, Row(one.real, "updated", note=file.message, change_ids=ids)
        elif owner.name:
            works, tangles, _, counts = file.of(Whose(frozenset([owner.name])))
            if works or tangles:
                row = _row(file, list(works), counts)._replace(tangles=tuple(tangles.items()))
                yield owner, row._replace(hunks=_hunks(comparison.root, row, list(works)))
        else:
            parts = [part for part in file.difference.parts if not part.origins.isdisjoint(origins)]
            counts = sum(part.added for part in parts), sum(part.removed for part in parts)
            yield owner, _row(file, unowned_in(file), counts)._replace(change_ids=ids)


def unowned_in(file: ChangedFile) -> list[Work]:
    """What nobody known has done to a file."""
    if all(origin.by in (None, DISK.name) for origin in file.origins):
        return file.of_everyone()
    return list(file.of(Whose(frozenset([DISK.name]))).works)


def _row(file: ChangedFile, works: list[Work], counts: tuple[int, int]) -> Row:
    if not works:
        return Row(file.real, "updated", None, *counts)
    old, new, note = works[0].base, works[-1].base_with_work, None
    if old and new and git_mode(old) != git_mode(new):
        if stat.S_ISLNK(old.mode) or stat.S_ISLNK(new.mode):
            note = "now a symlink" if stat.S_ISLNK(new.mode) else "no longer a symlink"
        else:
            note = "made executable" if new.mode & stat.S_IXUSR else "no longer executable"
    if len(works) > 1:
        return Row(file.real, "moved", works[0].real, *counts, note)
    whole = described("", works[0])
    return Row(file.real, whole["status"], None, whole["added"], whole["removed"], note)


def _hunks(root: str, row: Row, works: list[Work]) -> tuple[Hunk, ...]:
    pieces = [piece for work in works for piece in pieces_of(name_in(root, work.real), work)]
    if all(piece.undo for piece in pieces):
        return tuple(map(_hunk, pieces))
    id = JOINER.join(piece.hunk["id"] for piece in pieces)
    words = {"created": "new file", "deleted": "deleted file", "moved": "moved file"}.get(row.status)
    return (Hunk(id, 1, row.added, row.removed, words or row.note or "the whole file", whole=True),)


def name_in(root: str, real: str) -> str:
    """As a client with that root names the file."""
    name = paths.relative(real, root)
    return f"./{name}" if name.startswith("~/") else name


def _hunk(piece: Piece) -> Hunk:
    old, new = piece.hunk["old"], piece.hunk["new"]
    preview = (new.strip() or old.strip())[:_MAX_PREVIEW].partition("\n")[0].strip()
    return Hunk(piece.hunk["id"], piece.hunk["line"], _lines(new), _lines(old), preview or "blank lines")


def _lines(text: str) -> int:
    return text.removesuffix("\n").count("\n") + 1 if text else 0


def _staged(file: Uncommitted | None, owner: Owner) -> str | None:
    if file is None:
        return None
    sides = file.staged, file.unstaged
    is_staged, is_unstaged = (owner.name in side.names if owner.name else side.has_unowned for side in sides)
    return ("part" if is_unstaged else "all") if is_staged else None
