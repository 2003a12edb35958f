"""Finds out which files a host's call has changed, from what, and what its agent knows of them now. It does no I/O."""

import codecs
import dataclasses
import stat
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import msgspec

from editd.core.diff import diff
from editd.core.edit import learning, reporting
from editd.core.edit.draft import Draft
from editd.core.edit.sight import Learned
from editd.core.text import lines
from editd.core.text.spans import Shifts
from editd.core.text.version import State, Version
from editd.service.hooks.denials import MAX_DIFF_BYTES, missed_changes
from editd.service.hooks.events import Change, Edit, Write
from editd.service.hooks.steps import ToolStep, differ_in_one_cell, encoded, plain, simulate

PLAIN_FILE = stat.S_IFREG | 0o644

States: TypeAlias = Mapping[str, Sequence[State | None]]  # What each file may have held before, the likeliest first.


class Made(NamedTuple):
    """One file that holds what the call would make. `notes` are for the model."""

    real: str
    before: State | None
    after: State | None
    moved_from: str | None
    learned: Learned
    notes: list[str]


def made_by(
    steps: Sequence[ToolStep], states: States, drafts: Mapping[str, Draft], is_cell: bool = False
) -> list[Made]:
    """Tries each earlier state of the files in turn, and takes for each file the first that leads to what is there."""
    now = {real: drafts[real].found for step in steps for real in (step.source, step.path)}
    whole = {step.path for step in steps if step.is_whole}
    earlier = {real: _settled(states[real], state, real in whole) for real, state in now.items()}
    found: dict[str, Made] = {}
    ranks = range(max(map(len, earlier.values())) if earlier and all(earlier.values()) else 0)
    befores = [{real: each[min(rank, len(each) - 1)] for real, each in earlier.items()} for rank in ranks]
    results = [simulate(steps, {real: _data(state) for real, state in before.items()}) for before in befores]
    for rank, before in enumerate(befores):
        for real in now.keys() - found.keys():
            old, new, result = _data(before[real]), _data(now[real]), results[rank][real]
            older = (one[real] for at, one in enumerate(results) if at > rank and befores[at][real] != before[real])
            if is_cell:
                fits, is_formatted = differ_in_one_cell(old or b"", new or b""), False
            elif any(one.fits(old) and one.fits_formatted(new) for one in older):
                continue  # That state is the call's own result, before it was formatted.
            else:
                is_formatted = not (fits := result.fits(new)) and old != new and result.fits_formatted(new)
            if fits or is_formatted:
                found[real] = _made(real, steps, before, now[real], drafts, is_formatted)
    return [found[real] for real in now if real in found]


def with_original(states: States, change: Change) -> States:
    """A host that says what it found in the file knows best, but may leave out its BOM and kind of line ends."""
    if not isinstance(change, Edit | Write) or change.original is None or len(states) != 1:
        return states
    ((real, seen),) = states.items()
    original = plain(encoded(change.original))
    if same := [state for state in seen if state and plain(state.version.data) == original]:
        return {real: same}
    like = next((state for state in seen if state), State(Version(b""), PLAIN_FILE))
    if _stored_like(like, plain(like.version.data)) != like.version.data or "\ufffd" in change.original:
        return states  # With mixed line ends, or bytes that did not decode, the real bytes cannot be told.
    return {real: [State(Version(_stored_like(like, original)), like.mode)]}


def _stored_like(like: State, text: bytes) -> bytes:
    data = like.version.data
    bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    return bom + lines.with_breaks(text, lines.break_at(data, 0))


def without_original(change: Change) -> Change:
    return msgspec.structs.replace(change, original=None) if isinstance(change, Edit | Write) else change


def _settled(states: Sequence[State | None], now: State | None, is_whole: bool) -> list[State | None]:
    """Leaves out what was seen of the host's own write, which a whole write would fit too. The earliest state stays."""
    result = _data(now)

    def is_own(data: bytes | None) -> bool:
        is_half_written = data is not None and result is not None and result.startswith(data)
        return data == result or (is_whole and is_half_written)

    return [*(state for state in states[:-1] if not is_own(_data(state))), *states[-1:]]


def _data(state: State | None) -> bytes | None:
    return state.version.data if state else None


def _made(
    real: str,
    steps: Sequence[ToolStep],
    before: Mapping[str, State | None],
    now: State | None,
    drafts: Mapping[str, Draft],
    is_formatted: bool,
) -> Made:
    """It acts the change out in a draft, from which the usual rules tell what its author knows."""
    own = [step for step in steps if step.path == real]
    source = next((step.source for step in own if step.source != real), real)
    draft = dataclasses.replace(drafts[source], real=real, name=drafts[real].name, found=before[source], trail=[])
    notes = []
    if any(step.is_whole for step in own):
        if draft.caller_is_behind and draft.found:
            words = missed_changes(draft, MAX_DIFF_BYTES).words
            notes.append(f"{draft.name} was changed while this call waited, and it has discarded the changes. {words}")
        draft.note_whole()
    elif draft.sight.unread and draft.found and now:
        draft.trail = [Shifts.of(diff.splices_between(*(draft.body_of(state) or b"" for state in (draft.found, now))))]
    draft.state = now
    draft.numbers_are_old |= is_formatted
    problem, repeated = reporting.code_findings(draft)
    if problem:
        notes.append(f"syntax_error in {draft.name}, line {problem['line']}: {problem['message']}")
    if repeated:
        notes.append(f"warning in {draft.name}: {'; '.join(repeated)}.")
    moved_from = source if source != real else None
    return Made(real, before[real], now, moved_from, learning.after_change(draft, False), notes)
