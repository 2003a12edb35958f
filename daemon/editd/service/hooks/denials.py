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
from editd.service.hooks.steps import Result, ToolStep, simulate

MAX_DIFF_BYTES = 9000  # Of all the diffs in one denial. Hosts cut longer ones, and a cut diff must not count as shown.
_MAX_RANGES = 20


class Missed(NamedTuple):
    """Others' changes to a file, told to an agent. `sight` is what it knows then, if they were told in full."""

    words: str
    sight: Sight | None = None


class Denial(NamedTuple):
    """The reasons, if there are any, and the sights that the agent has once it has read them.

    `texts` are the other files, which the guard is still to judge, each with what the call would make of it.
    """

    reasons: list[str]
    sights: dict[str, Sight]
    texts: dict[Draft, bytes | None]


def denial_of(steps: Sequence[ToolStep], drafts: Mapping[str, Draft]) -> Denial:
    """It tells all the reasons at once, so that one retry is enough."""
    results = simulate(steps, {real: draft.found and draft.found.version.data for real, draft in drafts.items()})
    discarded = {step.path for step in steps if step.is_whole or step.source != step.path}
    reasons, sights, texts, room = [], {}, {}, MAX_DIFF_BYTES
    for real, draft in drafts.items():
        draft.is_discarded = real in discarded
        is_left_to_guard = draft.is_secret and draft.is_discarded and draft.found
        if not draft.caller_is_behind or is_left_to_guard or not (real in discarded or results[real].missed):
            texts[draft] = _text_to_judge(draft, results[real])
        else:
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
    return Denial(list(dict.fromkeys(reasons)), sights, texts)


def missed_changes(draft: Draft, room: int) -> Missed:
    """What a caller that is behind has missed, in at most `room` bytes."""
    if draft.found is None:
        return Missed(
            "It was deleted. If it should exist all the same, create it again.", draft.sight.after_whole(None)
        )
    text = draft.text_of(draft.found.version)
    if draft.is_secret:
        return Missed("It is a secret, so that is not shown. Edit it by a text that is in it, or ask the user.")
    if text.is_binary:
        return Missed("It is binary. Read it again, and retry.")
    known = draft.body_for_comparing(draft.known) if draft.known else b""
    changes, shown = diff.splices_between(known, text.body), diff.unified(draft.name, known, text.body)
    if len(shown.encode(errors="replace")) > room:
        return Missed(f"The changes are too large to show. Read lines {_ranges(changes, text.body)}, and retry.")
    # A diff shows only the changes. If nothing else counts as shown, that stays so.
    unread = draft.sight.unread and Shifts.of(changes).kept(draft.sight.unread) if draft.known else ()
    what = "They are" if draft.known else "Its whole text is"
    sight = draft.sight.knowing(text.version.hash, unread)
    return Missed(f"{what} below. Keep what should stay, and retry.\n{shown}", sight)


def _text_to_judge(draft: Draft, result: Result) -> bytes | None:
    """A result whose anchor was missed is known too roughly. It has the file's line ends, so that the two compare."""
    if result.text is None or (result.missed and not draft.is_discarded):
        return None
    return lines.with_breaks(result.text, lines.break_at(draft.body_of(draft.found) or b"", 0))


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
