"""Shows changed or matched lines with the lines around them."""

from collections.abc import Sequence

from editd.core.text import lines, splice
from editd.core.text.splice import Splice
from editd.core.text.text import shown
from editd.protocol.replies import Excerpt

CONTEXT = 2
_WIDEST = 400


def around_changes(body: bytes, splices: Sequence[Splice]) -> list[Excerpt]:
    groups: list[tuple[int, int, list[Splice]]] = []
    for change in splices:
        start = lines.backward(body, change.start, CONTEXT)
        end = lines.forward(body, change.end - 1, CONTEXT + 1)
        members: list[Splice] = []
        if groups and start < groups[-1][1]:
            start, _, members = groups.pop()
        members.append(change._replace(start=change.start - start, end=change.end - start))
        groups.append((start, end, members))
    excerpts: list[Excerpt] = []
    added = 0
    for (start, end, members), line in zip(groups, lines.numbers(body, (group[0] for group in groups)), strict=True):
        before = body[start:end]
        after = splice.apply(before, members)
        first, last = line + added, line + added + lines.total(after) - 1
        excerpts.append({"start_line": first, "end_line": last, "before": shown(before), "after": shown(after)})
        added += after.count(b"\n") - before.count(b"\n")
    return excerpts


def around_match(body: bytes, start: int, end: int) -> str:
    low, high = max(start - _WIDEST, 0), min(end, start + _WIDEST)
    near = body[low : high + _WIDEST]
    return shown(near[lines.backward(near, start - low, 1) : lines.forward(near, high - 1 - low, 2)])
