"""Applies one file's patch to drafts. Its hunks become splices of the text as it was before any of them."""

import codecs
import stat
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise

from editd.core.edit import writing
from editd.core.edit.draft import Basis, Draft, not_found
from editd.core.edit.patch.matching import FileLines
from editd.core.edit.patch.model import ADD, KEEP, FilePatch, Hunk
from editd.core.edit.patch.placing import Placer
from editd.core.text import lines
from editd.core.text.splice import Splice
from editd.core.text.text import Text
from editd.protocol.errors import Refusal


def apply(patch: FilePatch, old: Draft | None, new: Draft | None, basis: Basis) -> None:
    """`old` and `new` are the drafts of the patch's two names, which are one draft unless it renames or copies."""
    if old and not new:
        _delete(patch, old, basis)
        return
    assert new is not None
    if old is None or patch.is_copy or (new.state is None and _starts_from_nothing(patch)):
        _create(new, old if patch.is_copy else None)
    else:
        if any(hunk.number and not hunk.old for hunk in patch.hunks):
            old.require_numbers(basis)  # Such a hunk has only its line number to go by.
        if old is new:
            new.note(basis)
        else:
            writing.move(old, new, basis)
        new.is_edited |= bool(patch.hunks)
    if patch.hunks:
        text = _text_for(patch, new)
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
    draft.note_whole()
    draft.caller_holds_all = source is None


def _delete(patch: FilePatch, draft: Draft, basis: Basis) -> None:
    if patch.shows_content:
        text = _text_for(patch, draft)
        if sum(end - start for start, end, _ in _splices(draft, text, patch)) != len(text.body):
            raise Refusal("no_match", f"{draft.name} has lines that the patch does not delete. Read it again.")
        draft.caller_is_behind = False  # It has just shown that it knows every line.
    draft.require_fresh(basis)
    draft.changeable()
    writing.delete(draft, basis, knows_all=patch.shows_content)


def _set_executable(draft: Draft, is_executable: bool) -> None:
    state = draft.changeable()
    bits = (state.mode & 0o444) >> 2 if stat.S_IFMT(state.mode) else 0o111
    draft.state = state._replace(mode=state.mode | bits if is_executable else state.mode & ~0o111)
    draft.is_touched = True


def _text_for(patch: FilePatch, draft: Draft) -> Text:
    """To git, a file whose lines end in CR is one long line. A patch that shows it so is applied to it so."""
    text = draft.text()
    is_one_line = text.eol == "cr" and any(b"\r" in line.removesuffix(b"\r\n") for h in patch.hunks for line in h.old)
    return text.as_stored() if is_one_line else text


def _splices(draft: Draft, text: Text, patch: FilePatch) -> list[Splice]:
    hunks = list(map(_without_bom, patch.hunks)) if text.bom else patch.hunks
    is_exact = patch.is_from_git and any(line.endswith(b"\r\n") for hunk in hunks for _, line in hunk.rows)
    is_behind = draft.caller_is_behind or draft.numbers_are_old
    placer = Placer(text, hunks, is_behind)
    placed: list[tuple[Splice, int]] = []
    for index, given in enumerate(hunks):
        # A model may copy CRLF into the context, and still type its own lines with LF.
        spelt_out = is_exact or any(line.endswith(b"\r\n") for mark, line in given.rows if mark == ADD)
        adapts = text.eol is not None and not spelt_out
        try:
            hunk, start = placer.place(index)
            if is_behind:
                _refuse_doubling(placer.file, hunk, start)
            changes = _changes(draft, text, hunk.rows, placer.file.offsets[start], adapts)
            placed += ((change, hunk.line) for change in changes)
        except Refusal as miss:
            refusal = draft.concealed(miss)
            message = f"The hunk at line {given.line} of the patch, for {draft.name}: {refusal.message}"
            raise Refusal(refusal.kind, message, **refusal.data) from None
    placed.sort(key=lambda entry: entry[0][:2])
    for (first, line), (second, other) in pairwise(placed):
        if second.start < first.end:
            raise Refusal("overlap", f"The hunks at lines {line} and {other} of the patch overlap. Merge them.")
    return [change for change, _ in placed]


def _without_bom(hunk: Hunk) -> Hunk:
    return replace(hunk, rows=[(mark, line.removeprefix(codecs.BOM_UTF8)) for mark, line in hunk.rows])


def _refuse_doubling(file: FileLines, hunk: Hunk, start: int) -> None:
    """At an end with no context, a hunk still matches after someone else has added the same lines."""
    above, below = hunk.leading(ADD), hunk.trailing(ADD)
    for added, at in ((above, start - len(above)), (below, start + len(hunk.old))):
        if b"".join(added).strip() and file.has(added, at):
            message = f"The lines that it adds are at line {at + 1} already: the file has changed. Read it again."
            raise Refusal("stale", message)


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
