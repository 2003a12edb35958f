"""Cuts a text into the part that a read asks for."""

from typing import NamedTuple

from editd.core.edit.anchors import out_of_range
from editd.core.text import lines
from editd.core.text.text import Text, shown
from editd.protocol.errors import Refusal


class Page(NamedTuple):
    """The part of a body that one reply holds, as offsets and as lines."""

    start: int
    end: int
    first_line: int
    last_line: int
    next_offset: int | None = None  # Set if the page was cut short.
    next_column: int | None = None


def page(text: Text, offset: int | None, limit: int | None, column: int | None, max_size: int) -> Page:
    body, total = text.body, text.total_lines
    if not total:
        return Page(0, 0, 1, 0)
    if not (offset or limit or column) and len(body) <= max_size and text.label is None:
        return Page(0, len(body), 1, total)
    first = offset or 1
    if first > total:
        raise out_of_range(text, "offset", first)
    last = min(first + limit - 1, total) if limit else total
    line_start = lines.forward(body, 0, first - 1)
    start = _column(body, line_start, column) if column and column > 1 else line_start
    end = len(body) if last == total else lines.forward(body, line_start, last - first + 1)
    fitting = _fitting(text, start, end, max_size)
    if fitting == end:
        return Page(start, end, first, last)
    if (cut := body.rfind(b"\n", start, fitting) + 1) > start:
        last = first + lines.count(body, b"\n", start, cut) - 1
        return Page(start, cut, first, last, last + 1)
    if body[fitting - 1 : fitting + 1] == b"\r\n" and fitting - 1 > start:
        fitting -= 1
    return Page(start, fitting, first, first, first, (column or 1) + len(shown(body[start:fitting])))


def content(text: Text, part: Page, numbered: bool) -> str:
    """The page's text, with the file's own line ends."""
    stored = text.stored[part.start : part.end]
    if numbered:
        each = stored.splitlines(keepends=True) if text.eol == "cr" else lines.split(stored)
        stored = b"".join(b"%6d\t%s" % line for line in enumerate(each, part.first_line))
    return shown(stored)


def _fitting(text: Text, start: int, end: int, max_size: int) -> int:
    """How far from `start` whole characters take at most `max_size` bytes as they are shown. At least one fits."""
    size = min(end - start, max_size)
    if text.label is not None:  # A byte that does not decode is shown as three.
        while size > 1 and (excess := len(shown(text.body[start : start + size]).encode()) - max_size) > 0:
            size = max(size - (excess + 2) // 3, 1)
    return _boundary(text.body, start, start + size, end)


def _boundary(body: bytes, start: int, at: int, end: int) -> int:
    """The last place up to `at` where a cut changes nothing that is shown, or failing that the next one."""
    for cut in (*range(at, max(at - 4, start), -1), *range(at + 1, at + 4)):
        low, high = max(cut - 3, start), min(cut + 3, end)
        if cut >= end or shown(body[low:cut]) + shown(body[cut:high]) == shown(body[low:high]):
            return min(cut, end)
    return at


def _column(body: bytes, start: int, column: int) -> int:
    end = lines.end_of(body, start)
    at, left = start, column - 1
    while left and at < end:  # A character takes at least one byte, so this never overshoots.
        cut = _boundary(body, at, min(at + min(left, lines.STEP), end), end)
        at, left = cut, left - len(shown(body[at:cut]))
    if at >= end:
        raise Refusal("out_of_range", f"column is {column}, past the end of that line. Pass a reply's next_column.")
    return at
