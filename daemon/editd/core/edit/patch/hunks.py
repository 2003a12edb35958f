"""Applies one file's patch to drafts. Context must match exactly; numbers and headings only choose among matches."""

import codecs
import stat
from collections.abc import Iterator
from itertools import groupby, islice, pairwise

from editd.core.edit import anchors, writing
from editd.core.edit.draft import Basis, Draft, not_found
from editd.core.edit.patch.model import ADD, KEEP, FilePatch, Hunk
from editd.core.text import lines
from editd.core.text.splice import Splice
from editd.core.text.text import Text, shown
from editd.protocol.errors import Refusal


def apply(patch: FilePatch, old: Draft | None, new: Draft | None, basis: Basis) -> None:
    if old and not new:
        _delete(patch, old, basis)
        return
    assert new is not None
    if old is None or patch.is_copy or (new.state is None and _starts_from_nothing(patch)):
        _create(new, old if patch.is_copy else None)
    elif old is not new:
        writing.move(old, new, basis)
    else:
        if any(hunk.number and all(mark == ADD for mark, _ in hunk.rows) for hunk in patch.hunks):
            new.require_fresh(basis)  # Such a hunk has only its line number to go by.
        new.note(basis)
    if patch.hunks:
        text = new.text()
        new.splice(text, _splices(new, text, patch))
    if patch.is_executable is not None:
        _set_executable(new, patch.is_executable)


def _starts_from_nothing(patch: FilePatch) -> bool:
    """`diff -N` and models name a new file on both sides."""
    return patch.old == patch.new and [hunk.number for hunk in patch.hunks] == [0]


def _create(draft: Draft, source: Draft | None) -> None:
    writing.require_absent(draft, "Patch the existing file, or delete it first.")
    original = source.found if source else None  # git copies a file as it was before the patch.
    if source and not original:
        raise not_found(source.name)
    draft.put(original.version.data if original else b"")
    if original and original.mode & stat.S_IXUSR:
        _set_executable(draft, True)
    draft.caller_holds_all, draft.caller_is_behind = source is None, False


def _delete(patch: FilePatch, draft: Draft, basis: Basis) -> None:
    if patch.shows_content:
        text = draft.text()
        if sum(end - start for start, end, _ in _splices(draft, text, patch)) != len(text.body):
            raise Refusal("no_match", f"{draft.name} has lines that the patch does not delete. Read it again.")
        draft.caller_is_behind = False  # It has just shown that it knows every line.
    draft.require_fresh(basis)
    draft.changeable()
    writing.delete(draft, basis)


def _set_executable(draft: Draft, is_executable: bool) -> None:
    state = draft.changeable()
    bits = (state.mode & 0o444) >> 2 if stat.S_IFMT(state.mode) else 0o111
    draft.state = state._replace(mode=state.mode | bits if is_executable else state.mode & ~0o111)
    draft.is_touched = True


def _splices(draft: Draft, text: Text, patch: FilePatch) -> list[Splice]:
    placed: list[tuple[Splice, int]] = []
    is_exact = patch.is_from_git and any(line.endswith(b"\r\n") for hunk in patch.hunks for _, line in hunk.rows)
    for hunk in patch.hunks:
        rows = [(mark, line.removeprefix(codecs.BOM_UTF8) if text.bom else line) for mark, line in hunk.rows]
        # A model may copy CRLF into the context, and still type its own lines with LF.
        spelt_out = is_exact or any(line.endswith(b"\r\n") for mark, line in rows if mark == ADD)
        try:
            changes = _changes(draft, text, rows, _place(text, hunk, rows), text.eol is not None and not spelt_out)
            placed += ((change, hunk.line) for change in changes)
        except Refusal as refusal:
            message = f"The hunk at line {hunk.line} of the patch, for {draft.name}: {refusal.message}"
            raise Refusal(refusal.kind, message, **refusal.data) from None
    placed.sort(key=lambda entry: entry[0][:2])
    for (first, line), (second, other) in pairwise(placed):
        if second.start < first.end:
            raise Refusal("overlap", f"The hunks at lines {line} and {other} of the patch overlap. Merge them.")
    return [change for change, _ in placed]


def _place(text: Text, hunk: Hunk, rows: list[tuple[bytes, bytes]]) -> int:
    body = text.body
    old = b"".join(line for mark, line in rows if mark != ADD)
    if not old:
        return _insertion_place(text, hunk)
    starts = list(islice(_starts(text, old, hunk.at_end), anchors.MAX_MATCHES))
    if not starts:
        new = b"".join(line for mark, line in rows if mark in (KEEP, ADD))
        raise anchors.no_match(text, old, new, (0, len(body)), False, "Its context")
    if len(starts) > 1 and hunk.number is not None:
        distances = [abs(line - hunk.number) for line in lines.numbers(body, starts)]
        least = min(distances)
        starts = [start for start, distance in zip(starts, distances, strict=True) if distance == least]
    elif len(starts) > 1 and hunk.headings:
        starts = sorted({after for at in _headed(body, hunk.headings) if (after := _next(starts, at)) >= 0}) or starts
    return _only(body, starts)


def _starts(text: Text, old: bytes, at_end: bool) -> Iterator[int]:
    body = text.body
    for start, end in anchors.matches(text, old, (0, len(body)), False, overlapping=True):
        if start == lines.start_of(body, start) and (end == len(body) or not at_end):
            yield start
    if old.endswith(b"\n") and not body.endswith(b"\n") and len(old) > 1:  # Models leave the marker out.
        near_end = (max(len(body) - 2 * len(old), 0), len(body))
        for start, end in anchors.matches(text, old[:-1], near_end, False, overlapping=True):
            if start == lines.start_of(body, start) and end == len(body):
                yield start


def _next(starts: list[int], heading: int) -> int:
    """The first match below a heading, or else the one that starts with it."""
    return next((start for start in starts if start > heading), heading if heading in starts else -1)


def _headed(body: bytes, headings: list[bytes]) -> list[int]:
    """The lines that the last heading may mean, each heading being looked for below the one before it."""
    places = _lines_like(body, headings[0])
    for heading in headings[1:]:
        below = _lines_like(body, heading)
        places = sorted({found for at in places if (found := _next(below, at)) >= 0})
    if not places:
        raise Refusal("no_match", f"Its @@ line, {shown(headings[-1][:80])!r}, is not in the file. Copy it exactly.")
    return places


def _lines_like(body: bytes, heading: bytes) -> list[int]:
    """The starts of lines that equal `heading` apart from indentation, or else of those that begin with it."""
    equal: list[int] = []
    beginning: list[int] = []
    at = 0
    while len(equal) < 1000 and (found := lines.find(body, heading, at)) >= 0:
        start, at = lines.start_of(body, found), lines.end_of(body, found)
        if (line := body[start:at].strip()) == heading:
            equal.append(start)
        elif line.startswith(heading) and len(beginning) < 1000:
            beginning.append(start)
    return equal or beginning


def _insertion_place(text: Text, hunk: Hunk) -> int:
    if hunk.number is not None and text.body:
        if hunk.number > text.total_lines:
            raise anchors.out_of_range(text, "Its line number", hunk.number)
        return lines.forward(text.body, 0, hunk.number)
    if hunk.headings and not hunk.at_end:
        return lines.end_of(text.body, _only(text.body, _headed(text.body, hunk.headings)))
    return len(text.body)


def _only(body: bytes, starts: list[int]) -> int:
    if len(starts) == 1:
        return starts[0]
    numbers = list(lines.numbers(body, starts[: anchors.LISTED]))
    message = f"It matches {len(starts)} places (lines {', '.join(map(str, numbers[:10]))}). Add more context."
    raise Refusal("ambiguous", message, match_count=len(starts), line_numbers=numbers)


def _changes(draft: Draft, text: Text, rows: list[tuple[bytes, bytes]], at: int, adapts: bool) -> Iterator[Splice]:
    """A splice for each run of changed lines. Context lines keep their own bytes."""
    body = text.body
    speaks_of_end = any(not line.endswith(b"\n") for _, line in rows)
    for is_context, group in groupby(rows, lambda row: row[0] == KEEP):
        run = list(group)
        end = lines.forward(body, at, sum(mark != ADD for mark, _ in run))
        if not is_context:
            given = b"".join(line for mark, line in run if mark == ADD)
            if given and not given.endswith(b"\n") and end < len(body):
                raise Refusal("no_match", "It says that the file ends there, but more lines follow. Read it again.")
            line_break = lines.break_at(body, at) if adapts else b"\n"
            new = lines.with_breaks(given, line_break)
            text.check_new(new)
            draft.eol_adapted |= new != given
            if end == len(body) and body and not body.endswith(b"\n") and not speaks_of_end:
                new = (line_break if at == end else b"") + new.removesuffix(line_break)
            yield Splice(at, end, new)
        at = end
