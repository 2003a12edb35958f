"""What a whole write or a deletion would erase without its caller having been shown it."""

from collections import Counter
from itertools import accumulate

from editd.core.diff import diff
from editd.core.edit.draft import Draft
from editd.core.text import lines, spans
from editd.core.text.spans import Shifts, Spans


def unseen(draft: Draft, body: bytes) -> Spans:
    """The parts of `body`, the text that the draft found, that the caller has not been shown."""
    sight, whole = draft.sight, ((0, len(body)),)
    if draft.found is None or sight.unread is None:
        return whole
    if sight.known == draft.found.version.hash:
        return sight.unread
    if draft.known is None:
        return whole
    known = draft.body_for_comparing(draft.known)
    seen = Shifts.of(diff.splices_between(known, body)).kept(spans.without(((0, len(known)),), sight.unread))
    return spans.without(whole, seen)


def erased_lines(old: bytes, parts: Spans, new: bytes) -> list[int]:
    """The numbers of the lines in those parts of `old` that `new` has less often. White space does not count."""
    rows = lines.split(old)
    lost = Counter(map(bytes.strip, rows)) - Counter(map(bytes.strip, lines.split(new)))
    seen, starts = spans.without(((0, len(old)),), parts), accumulate(map(len, rows), initial=0)
    return [
        number
        for number, (row, start) in enumerate(zip(rows, starts, strict=False), 1)
        if row.strip() and row.strip() in lost and not spans.covers(seen, start, start + len(row.rstrip()))
    ]
