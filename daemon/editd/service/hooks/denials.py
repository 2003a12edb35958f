"""Why a host must not make a change to a file, in words for its model. It does no I/O."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from editd.core.diff import diff
from editd.core.edit.draft import Draft
from editd.core.edit.sight import Sight
from editd.core.text import encodings, lines
from editd.core.text.spans import Shifts
from editd.core.text.splice import Splice
from editd.core.text.text import Text
from editd.protocol.errors import Refusal
from editd.service.hooks.steps import ToolStep, simulate

MAX_DIFF_BYTES = 9000  # Of all the diffs in one denial. Hosts cut longer ones, and a cut diff must not count as shown.
_MAX_RANGES = 20


class Missed(NamedTuple):
    """Others' changes to a file, told to an agent. `sight` is what it knows then, if they were told in full."""

    words: str
    sight: Sight | None = None


class Denial(NamedTuple):
    """The message, and the sights that the agent has once it has read that."""

    message: str
    sights: dict[str, Sight]


def denial_of(steps: Sequence[ToolStep], drafts: Mapping[str, Draft]) -> Denial | None:
    """It tells all the reasons at once, so that one retry is enough."""
    results = simulate(steps, {real: draft.found and draft.found.version.data for real, draft in drafts.items()})
    discarded = {step.path for step in steps if step.is_whole or step.source != step.path}
    reasons, sights, room = [], {}, MAX_DIFF_BYTES
    for real, draft in drafts.items():
        if draft.caller_is_behind and (real in discarded or results[real].missed):
            why = "this would discard those changes" if real in discarded else "the text to replace is no longer there"
            words, sight = missed_changes(draft, room)
            reasons.append(f"{draft.name} has changed since you last read it, and {why}. {words}")
            room -= len(words.encode(errors="replace"))
            sights.update({real: sight} if sight else {})
    for step in steps:
        if _damages_encoding(drafts[step.source], step, results[step.path].text):
            reasons.append(
                f"{drafts[step.source].name} is not stored as UTF-8, and this tool would damage its text. "
                "Use editd's edit or write tool, or `editd edit` in the shell: they keep a file's encoding."
            )
    return Denial("\n".join(dict.fromkeys(reasons)), sights) if reasons else None


def missed_changes(draft: Draft, room: int) -> Missed:
    """What a caller that is behind has missed, in at most `room` bytes."""
    if draft.found is None:
        return Missed(
            "It was deleted. If it should exist all the same, create it again.", draft.sight.after_whole(None)
        )
    text = draft.text_of(draft.found.version)
    if text.is_binary:
        return Missed("It is binary. Read it again, and retry.")
    known = draft.body_for_comparing(draft.known) if draft.known else b""
    changes, shown = diff.splices_between(known, text.body), diff.unified(draft.name, known, text.body)
    if len(shown.encode(errors="replace")) > room:
        return Missed(f"The changes are too large to show. Read lines {_ranges(changes, text.body)}, and retry.")
    unread = draft.known and draft.sight.unread and Shifts.of(changes).kept(draft.sight.unread)
    what = "They are" if draft.known else "Its whole text is"
    sight = draft.sight.knowing(text.version.hash, unread or ())
    return Missed(f"{what} below. Keep what should stay, and retry.\n{shown}", sight)


def _ranges(changes: list[Splice], body: bytes) -> str:
    """The lines that show those changes. Lines that are gone show by the two around the gap."""
    ends = []
    for change, growth in zip(changes, Shifts.of(changes).growth, strict=False):
        start = change.start + growth
        ends += [start, start + len(change.new) - 1] if change.new else [max(start - 1, 0), start]
    if len(changes) > _MAX_RANGES:
        ends = [ends[0], ends[-1]]
    numbers = [lines.number(body, offset) for offset in ends]
    return ", ".join(f"{first} to {last}" for first, last in zip(numbers[::2], numbers[1::2], strict=True))


def _damages_encoding(source: Draft, step: ToolStep, result: bytes | None) -> bool:
    """Every host reads and writes UTF-8. That is harmless only if editd would store the very same bytes."""
    if result is None:
        return False
    text = source.text_of(source.found.version) if source.found else Text.blank(None, source.configured)
    if not step.is_whole and not encodings.is_utf8(text.version.data):
        return True
    try:
        text.check_new(result)
        return not text.is_binary and text.encode(result).removeprefix(text.bom) != result
    except Refusal:
        return True
