"""One file's net change, as a patch for git and as hunks that a person can take back one by one."""

import stat
from collections.abc import Callable, Collection
from typing import NamedTuple

from editd.core.authorship.content import has_lines, key_of
from editd.core.diff import diff
from editd.core.edit import draft
from editd.core.text import encodings, lines, splice
from editd.core.text.splice import Splice
from editd.core.text.text import Text, is_binary, shown
from editd.core.text.version import State, Version, hash_in, hash_of
from editd.protocol.replies import ReviewHunk


class Piece(NamedTuple):
    """A hunk, and the splice of the file's bytes that takes it back. Without one, it is about the whole file."""

    hunk: ReviewHunk
    undo: Splice | None


def git_mode(state: State) -> str:
    return "120000" if stat.S_ISLNK(state.mode) else "100755" if state.mode & stat.S_IXUSR else "100644"


def differ(old: State | None, new: State | None) -> bool:
    """As git sees it, to which only one bit of a mode matters."""
    return key_of(old) != key_of(new)


def patch(name: str, old: State | None, new: State | None, text_of: Callable[[Version], Text]) -> str:
    """What `git apply` takes. A file that is not UTF-8 is shown decoded, and a binary one only named."""
    if old and new and stat.S_IFMT(old.mode) != stat.S_IFMT(new.mode):
        return patch(name, old, None, text_of) + patch(name, None, new, text_of)
    head = f"diff --git {diff.quoted('a/' + name)} {diff.quoted('b/' + name)}\n"
    if old and new:
        head += f"old mode {git_mode(old)}\nnew mode {git_mode(new)}\n" if git_mode(old) != git_mode(new) else ""
    elif present := old or new:
        head += f"{'deleted' if old else 'new'} file mode {git_mode(present)}\n"
    before, after = (state.version.data if state else None for state in (old, new))
    if (before or b"") == (after or b""):
        return head
    if all(encodings.is_utf8(data) and not is_binary(data) for data in (before, after) if data):
        return head + diff.unified(name, before, after, as_git=True)
    changes = draft.unified(name, old, new, text_of)
    return changes if changes.startswith("Binary") else head + changes


def counts(old: State | None, new: State | None, text_of: Callable[[Version], Text]) -> tuple[int, int]:
    """The lines added and removed. A binary file has none."""
    texts = [text_of(state.version) if state else None for state in (old, new)]
    if any(text and text.is_binary for text in texts):
        return 0, 0
    before, after = (text.body if text else b"" for text in texts)
    splices = diff.splices_between(before, after, as_git=True)
    return sum(lines.total(new) for *_, new in splices), sum(lines.total(before[a:b]) for a, b, _ in splices)


def pieces(name: str, without: State | None, now: State | None, text_of: Callable[[Version], Text]) -> list[Piece]:
    """The hunks by which `now` differs from `without`. An id stays the same while other hunks come and go."""
    if not differ(without, now):
        return []
    if not (without and now and has_lines(without, now)) or without.version.hash == now.version.hash:
        old, new = (
            shown(text_of(s.version).body) if s and not text_of(s.version).is_binary else "" for s in (without, now)
        )
        id = _id(name, f"{hash_in(without)} {hash_in(now)}".encode())
        return [Piece({"id": id, "line": 1, "old": old, "new": new, "diff": patch(name, without, now, text_of)}, None)]
    data, codec = now.version.data, text_of(now.version).encoding or encodings.UTF8
    splices = diff.splices_between(data, without.version.data, as_git=True)
    found = []
    for undo, number in zip(splices, lines.numbers(data, (undo.start for undo in splices)), strict=True):
        start, end = lines.backward(data, undo.start, diff.CONTEXT), lines.forward(data, undo.end, diff.CONTEXT)
        parts = data[start : undo.start], undo.new, data[undo.start : undo.end], data[undo.end : end]
        above, old, new, below = (part.decode(codec, "replace") for part in parts)
        rows = "".join(_marked(mark, part) for mark, part in zip(" -+ ", (above, old, new, below), strict=True))
        id = _id(name, b"\0".join(parts[1:3]))
        found.append(
            Piece({"id": id, "line": number, "old": old, "new": new, "diff": f"@@ line {number} @@\n{rows}"}, undo)
        )
    return _told_apart(found, now.version.hash)


def taken_back(now: State, chosen: Collection[Piece]) -> State:
    splices = sorted(piece.undo for piece in chosen if piece.undo)
    return State(Version(splice.apply(now.version.data, splices)), now.mode)


def _told_apart(found: list[Piece], hash: str) -> list[Piece]:
    """Hunks that are alike differ only in their place, so their ids hold for this one version of the file."""
    seen: dict[str, list[ReviewHunk]] = {}
    for piece in found:
        seen.setdefault(piece.hunk["id"], []).append(piece.hunk)
    for id, twins in seen.items():
        for hunk in twins if len(twins) > 1 else ():
            hunk["id"] = _id(id, f"{hash} {hunk['line']}".encode())
    return found


def _id(name: str, what: bytes) -> str:
    return hash_of(name.encode(errors="surrogateescape") + b"\0" + what)


def _marked(mark: str, text: str) -> str:
    return "".join(f"{mark}{line}\n" for line in text.removesuffix("\n").split("\n")) if text else ""
