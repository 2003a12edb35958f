"""The rules of `edit`, `batch_edit` and `str_replace_in_text_file`."""

import contextlib
from bisect import bisect_left
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from editd.core.diff.rebase import Conflict, Rebase, merge
from editd.core.edit import anchors, by_symbol, excerpts
from editd.core.edit.anchors import LocatedEdit
from editd.core.edit.draft import Basis, Draft
from editd.core.edit.sight import NO_VERSION
from editd.core.text import encodings, lines, splice
from editd.core.text.spans import Shifts
from editd.core.text.splice import Splice
from editd.core.text.text import Text, given
from editd.core.text.version import Version
from editd.protocol import advice, params, replies
from editd.protocol.errors import Refusal
from editd.protocol.params import BatchEdit, Edit, Replacement, StrReplace
from editd.protocol.replies import Excerpt, Failure

_PREVIEWED_LINES = 1000

_HINTED_FAILURES = 5  # A hint scans the file, and a batch may hold a thousand misses.


class EditOutcome(NamedTuple):
    """What an edit's reply says beyond that of any change."""

    replaced: int
    line_numbers: list[int]
    failures: list[Failure]


class _Locator:
    """Locates edits in the version that the caller saw, and carries them to `text`."""

    def __init__(self, draft: Draft, basis: Basis, params: Edit | BatchEdit, seen: Text | None, text: Text) -> None:
        self._draft, self._basis, self._exact = draft, basis, params.exact
        self.seen, self.text = seen, text
        self._rebase = Rebase(seen.body, text.body) if seen else None

    def locate(self, edit: Replacement | Edit, hinted: bool) -> tuple[LocatedEdit, LocatedEdit]:
        """The edit in the current text, and in the caller's."""
        try:
            return self._locate(edit, hinted)
        except Refusal as refusal:
            raise self._draft.concealed(refusal) from None

    def _locate(self, edit: Replacement | Edit, hinted: bool) -> tuple[LocatedEdit, LocatedEdit]:
        anchors.check_mode(edit)
        if isinstance(edit, Edit) and edit.symbol is not None:
            edit, now = by_symbol.as_ranges(self._draft, self._basis, edit, self.seen, self.text)
            if edit.old_string is None:  # The definition is the same in both texts, wherever it has moved.
                return anchors.locate(self.text, now, self._exact), anchors.locate(
                    self.seen or self.text, edit, self._exact
                )
        if not (self.seen and self._rebase):
            located = anchors.locate(self.text, edit, self._exact, hinted)
            return located, located
        located = self._in_seen(self.seen, edit, hinted)
        try:
            return self._carried(self.seen, self._rebase, edit, located), located
        except Conflict as conflict:
            raise self._draft.stale(self._basis, why=str(conflict)) from None

    def _in_seen(self, seen: Text, edit: Replacement | Edit, hinted: bool) -> LocatedEdit:
        try:
            return anchors.locate(seen, edit, self._exact, hinted=False)
        except Refusal as refusal:
            if refusal.kind not in ("no_match", "out_of_range"):
                raise
        try:
            anchors.locate(self.text, edit, self._exact, hinted)
        except Refusal as second:
            if second.kind != "ambiguous":
                raise
        raise self._draft.stale(self._basis, why="what you name is only in the newer version")

    def _carried(self, seen: Text, rebase: Rebase, edit: Replacement | Edit, located: LocatedEdit) -> LocatedEdit:
        splices = rebase.carry(located.splices)
        self.text.check_new(splices[0].new)
        numbers = list(lines.numbers(self.text.body, (start for start, _, _ in splices)))
        if edit.old_string is None:
            if self._may_mean_other_lines(numbers[0] != located.line_numbers[0]):
                raise Conflict("the line numbers may be those of your later search or outline, and mean other lines")
            numbers = list(range(numbers[0], numbers[0] + len(located.line_numbers)))
        elif edit.replace_all:
            start, end = anchors.scope(seen, edit.start_line, edit.end_line)
            within = rebase.span(start if edit.start_line else None, end if edit.end_line else None)
            now = anchors.matches(self.text, given(edit.old_string), within, self._exact, overlapping=False)
            if list(islice(now, len(splices) + 1)) != [(start, end) for start, end, _ in splices]:
                raise Conflict(advice.OTHER_MATCHES)
        return LocatedEdit(splices, numbers, located.eol_adapted)

    def _may_mean_other_lines(self, have_moved: bool) -> bool:
        """grep gives no hash, so a caller that always passes its last one pairs new numbers with an old claim."""
        listed, claim = self._draft.sight.listed_numbers, self._basis.claim
        if listed in (None, NO_VERSION, claim and claim.hash):
            return False
        return have_moved or listed != self.text.version.hash


def seen_text(draft: Draft, basis: Basis, on_stale: str, *, may_overwrite: bool = False) -> Text | None:
    """The text to rebase from, or None if the claim is not stale. It refuses a claim that cannot be rebased."""
    if not draft.is_stale(basis):
        return None
    versions = (basis.claimed, draft.state and draft.state.version)
    if on_stale != "rebase" or any(not version or draft.is_binary(version) for version in versions):
        raise draft.stale(basis, may_overwrite=may_overwrite)
    assert basis.claimed is not None
    return draft.caller_text or draft.text_of(basis.claimed)


def edit(draft: Draft, basis: Basis, params: Edit | BatchEdit) -> EditOutcome:
    edits: Sequence[Replacement | Edit] = params.edits if isinstance(params, BatchEdit) else [params]
    draft.encoding = encodings.named(params.encoding) or draft.encoding
    has_numbers = any(entry.start_line is not None or entry.end_line is not None for entry in edits)
    if has_numbers:
        draft.require_numbers(basis)
    seen, text = seen_text(draft, basis, params.on_stale), draft.text()
    if has_numbers and basis.claim and draft.is_touched and draft.origin:
        # The numbers are those of the claimed version, whatever earlier ops of this change have done since.
        claimed = draft.text_of(basis.claimed) if seen and basis.claimed else None
        locator = _Locator(draft, basis, params, claimed, draft.text_of(draft.origin.version))
    else:
        locator = _Locator(draft, basis, params, seen, text)
    done, refusals = _locate_all(locator, edits, params)
    splices = sorted(change for located, _ in done for change in located.splices)
    if locator.text is not text:
        splices = _past_earlier_ops(draft, locator.text, text, splices)
    draft.note(basis)
    draft.splice(text.as_stored() if params.exact else text, splices)
    _require_change(draft, text)
    if seen and locator.seen:
        theirs = sorted(change for _, located in done for change in located.splices)
        draft.caller_text = as_text(_expected_by_caller(seen, locator.seen, theirs), seen)
    failed = {refusal.data["index"] for refusal in refusals}
    if any("new_string" not in vars(entry) for index, entry in enumerate(edits) if index not in failed):
        draft.slips.append(f"{advice.NO_NEW_TEXT}, so the text was deleted")
    draft.is_edited = True
    draft.eol_adapted |= any(located.eol_adapted for located, _ in done)
    draft.wants_format |= params.auto_format
    failures: list[Failure] = [{"index": r.data["index"], "kind": r.kind, "message": r.message} for r in refusals]
    return EditOutcome(len(splices), sorted(line for located, _ in done for line in located.line_numbers), failures)


def as_text(body: bytes, like: Text) -> Text:
    """A text that is only compared, never saved."""
    return Text(Version(body), like.encoding and encodings.UTF8)


def replace_occurrence(draft: Draft, params: StrReplace) -> tuple[int, list[Excerpt]]:
    text, anchor, new = draft.text(), given(params.old_str), given(params.new_str)
    whole, most = (0, len(text.body)), anchors.MAX_MATCHES
    found = anchors.matches(text, anchor, whole, False, overlapping=False)
    spans = list(islice(found, params.occurrence if 0 < params.occurrence <= most else most + 1))
    if not spans:
        raise draft.concealed(anchors.no_match(text, anchor, new, whole, False, "old_str").adding(match_count=0))
    if params.occurrence > len(spans):
        message = f"old_str matches only {len(spans)} times. Pass an occurrence from 1 to {len(spans)}, or -1 for all."
        raise Refusal("no_match", message, match_count=len(spans))
    located = anchors.replacing(text, anchor, spans if params.occurrence == -1 else spans[-1:], new, False)
    draft.splice(text, located.splices)
    _require_change(draft, text)
    draft.eol_adapted, draft.is_edited = located.eol_adapted, True
    return len(located.splices), excerpts.around_changes(text.body, located.splices)


def _past_earlier_ops(draft: Draft, found: Text, text: Text, splices: list[Splice]) -> list[Splice]:
    """Moves splices of the text as it was `found` to where those lines are after the earlier ops of the change."""
    with contextlib.suppress(Conflict):
        if draft.trail is None:
            return Rebase(found.body, text.body).carry(splices)
        for shifts in draft.trail:
            splices = [Splice(*_moved(shifts, start, end), new) for start, end, new in splices]
        return splices
    raise Refusal(
        "overlap",
        "An earlier op has changed those lines: line numbers refer to the version that you know. Merge the two ops.",
    )


def _moved(shifts: Shifts, start: int, end: int) -> tuple[int, int]:
    if (moved := shifts.moved(start, end)) is None:
        raise Conflict("an earlier op has changed it")
    return moved


def _expected_by_caller(expected: Text, located_in: Text, splices: list[Splice]) -> bytes:
    """The text that a rebased caller `expected` before this edit, with the edit."""
    edited = splice.apply(located_in.body, splices)
    if located_in is expected:
        return edited
    with contextlib.suppress(Conflict):
        return splice.apply(expected.body, merge(located_in.body, edited, expected.body))
    return expected.body  # `missed` then shows the caller its own edit too.


def _locate_all(
    locator: _Locator, edits: Sequence[Replacement | Edit], params: Edit | BatchEdit
) -> tuple[list[tuple[LocatedEdit, LocatedEdit]], list[Refusal]]:
    if isinstance(params, Edit):
        return [locator.locate(params, True)], []
    done: list[tuple[LocatedEdit, LocatedEdit]] = []
    refusals: list[Refusal] = []
    taken: list[tuple[int, int, int]] = []
    for index, entry in enumerate(edits):
        try:
            both = locator.locate(entry, len(refusals) < _HINTED_FAILURES)
            _take(taken, both[0].splices, index)
            done.append(both)
        except Refusal as refusal:
            refusals.append(refusal.at("edits", index))
            if not params.partial:
                break
    if refusals and not (params.partial and done):
        raise refusals[0]
    return done, refusals


def _take(taken: list[tuple[int, int, int]], splices: list[Splice], index: int) -> None:
    for start, end, _ in splices:
        at = bisect_left(taken, (end,))
        if at and taken[at - 1][1] > start:
            raise Refusal("overlap", f"It covers the same text as edits[{taken[at - 1][2]}]. Merge the two.")
    taken += ((start, end, index) for start, end, _ in splices)
    taken.sort()


def _require_change(draft: Draft, before: Text) -> None:
    if draft.state and draft.state.version.hash == before.version.hash:
        raise Refusal("no_change", f"{draft.name} would stay the same: the new text equals the old. Nothing to do.")


def preview(name: str, text: Text, asked: params.EditPreview) -> replies.Preview:
    """Where an anchor matches, for `edit_preview`."""
    anchor, within = given(asked.old_string), anchors.scope(text, asked.start_line, asked.end_line)
    found = anchors.matches(text, anchor, within, asked.exact, overlapping=True)
    spans = list(islice(found, _PREVIEWED_LINES))
    numbers = list(lines.numbers(text.body, (start for start, _ in spans)))
    shown = zip(numbers[: anchors.LISTED], spans, strict=False)
    reply: replies.Preview = {
        "path": name,
        "found": bool(spans),
        "match_count": len(spans) + anchors.count_rest(found),
        "line_numbers": numbers,
        "context": [{"line": line, "snippet": excerpts.around_match(text.body, *span)} for line, span in shown],
    }
    if not spans:
        miss = anchors.no_match(text, anchor, b"", within, asked.exact)
        reply["hint"] = miss.message
        if "closest" in miss.data:
            reply["closest"] = miss.data["closest"]
    return reply
