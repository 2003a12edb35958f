"""Finds the places that an edit means, and makes its splices.

Matching is exact, apart from line ends: a bare LF in an anchor also matches CRLF, and no match splits a CRLF.
In a file whose lines end in CR, any line end matches a CR.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from editd.core.edit import hints
from editd.core.text import encodings, lines
from editd.core.text.splice import Splice
from editd.core.text.text import Text, given
from editd.protocol import advice
from editd.protocol.errors import Refusal
from editd.protocol.params import Edit, Replacement

LISTED = 50
MAX_MATCHES = 1_000_000
_UNDECODED_RUN = re.compile(rb"\xff[\x80-\xfe]*+\Z")

Span = tuple[int, int]


class LocatedEdit(NamedTuple):
    """Where one edit lands in one text."""

    splices: list[Splice]
    line_numbers: list[int]
    eol_adapted: bool


def check_mode(edit: Replacement | Edit) -> None:
    if isinstance(edit, Edit) and edit.symbol is not None:
        if edit.start_line is not None or edit.end_line is not None:
            raise Refusal("invalid_params", "symbol stands for a definition's lines. Give it or the lines, not both.")
    elif edit.old_string is None and (edit.start_line is None or edit.end_line is None):
        raise Refusal(
            "invalid_params",
            f"{advice.GIVE_ANCHOR_OR_LINES} To create or append to a file, use write.",
        )
    check_order(edit.start_line, edit.end_line)


def check_order(start_line: int | None, end_line: int | None) -> None:
    if start_line is not None and end_line is not None and end_line < start_line:
        raise Refusal("invalid_params", f"The last line, {end_line}, is before the first, {start_line}. Swap them.")


def locate(text: Text, edit: Replacement | Edit, exact: bool, hinted: bool = True) -> LocatedEdit:
    new = given(edit.new_string)
    if edit.old_string is None:
        text.check_new(new)
        return _line_range(text, edit.start_line or 0, edit.end_line or 0, new, exact)
    anchor = given(edit.old_string)
    within = scope(text, edit.start_line, edit.end_line)
    found = matches(text, anchor, within, exact, overlapping=not edit.replace_all)
    spans = list(islice(found, MAX_MATCHES + 1 if edit.replace_all else LISTED))
    if not spans:
        raise (
            no_match(text, anchor, new, within, exact)
            if hinted
            else Refusal("no_match", "old_string was not found.", parameter="old_string")
        )
    if len(spans) > 1 and not edit.replace_all:
        raise _ambiguous(text, spans, len(spans) + count_rest(found))
    return replacing(text, anchor, spans, new, exact)


def replacing(text: Text, anchor: bytes, spans: list[Span], new: bytes, exact: bool) -> LocatedEdit:
    if len(spans) > MAX_MATCHES:
        raise Refusal("too_large", f"There are more than {MAX_MATCHES} matches. Replace them in ranges of lines.")
    text.check_new(new)
    body = text.body
    numbers = list(lines.numbers(body, (start for start, _ in spans)))
    if text.eol == "cr" and not exact:
        put = lines.with_lf(new)
        return LocatedEdit([Splice(start, end, put) for start, end in spans], numbers, b"\n" in anchor + new)
    adapts = not exact and b"\n" in new and text.eol is not None
    forms = {line_break: lines.with_breaks(new, line_break) for line_break in (b"\n", b"\r\n")} if adapts else {}
    splices = []
    for start, end in spans:
        put = forms[lines.break_at(body, start)] if adapts else new
        if adapts and text.eol == "mixed":
            put = _keeping_ends(body[start:end], anchor, new, put)
        splices.append(Splice(start, end, put))
    adapted = any(end - start != len(anchor) or len(put) != len(new) for start, end, put in splices)
    return LocatedEdit(splices, numbers, adapted)


def scope(text: Text, start_line: int | None, end_line: int | None) -> Span:
    if start_line is not None:
        _check_line(text, "start_line", start_line)
    if end_line is not None and end_line < 1:
        _check_line(text, "end_line", end_line)
    first = start_line or 1
    start = lines.forward(text.body, 0, first - 1)
    return start, len(text.body) if end_line is None else lines.forward(text.body, start, end_line - first + 1)


def matches(text: Text, anchor: bytes, within: Span, exact: bool, *, overlapping: bool) -> Iterator[Span]:
    body = text.body
    for start, end in occurrences(text, anchor, within, exact, overlapping=overlapping):
        if start and body[start - 1] >= 0x80 and _may_split_character(text, start):
            raise Refusal(
                "encoding",
                f"The match on line {lines.number(body, start)} could begin inside a multibyte character. "
                + text.how_to_name_encoding(),
            )
        yield start, end


def occurrences(text: Text, anchor: bytes, within: Span, exact: bool, *, overlapping: bool) -> Iterator[Span]:
    body, (at, end) = text.stored if exact else text.body, within
    eol = None if exact or (b"\n" not in anchor and b"\r" not in anchor) else text.eol
    if eol == "cr":
        anchor, eol = lines.with_lf(anchor), None
    if eol == "mixed" or (eol and anchor.endswith(b"\r")):
        pattern = _any_line_ends(anchor)
        while match := pattern.search(body, at, end):
            yield match.span()
            at = match.start() + 1 if overlapping else match.end()
        return
    anchor = lines.with_breaks(anchor, b"\r\n") if eol else anchor
    while (start := lines.find(body, anchor, at, end)) >= 0:
        yield start, start + len(anchor)
        at = start + (1 if overlapping else len(anchor))


def count_rest(found: Iterator[Span]) -> int:
    return sum(1 for _ in islice(found, MAX_MATCHES))


def no_match(text: Text, anchor: bytes, new: bytes, within: Span, exact: bool, name: str = "old_string") -> Refusal:
    whole = (0, len(text.body))
    elsewhere = None if within == whole else next(occurrences(text, anchor, whole, exact, overlapping=False), None)
    hint = hints.outside_scope(text, elsewhere) if elsewhere else hints.near_miss(text, anchor, new, within)
    closest = {"closest": hint.closest} if hint.closest else {}
    return Refusal("no_match", f"{name} was not found. {hint.advice}", parameter=name, **closest)


def _keeping_ends(matched: bytes, anchor: bytes, new: bytes, put: bytes) -> bytes:
    """`put`, but the lines with which both the anchor and the new text begin or end keep their own line ends."""
    found, old, fresh, result = (lines.split(part) for part in (matched, anchor, new, put))
    head, tail = lines.shared_ends(old, fresh)
    return b"".join((*found[:head], *result[head : len(result) - tail], *found[len(found) - tail :]))


def _may_split_character(text: Text, start: int) -> bool:
    """Whether the byte at `start`, which follows one that is not ASCII, may be a later byte of a character."""
    if text.body[start] < 0x40 and not text.body[start : start + 1].isdigit():
        return False
    if text.encoding is None:
        return True
    # After a byte that does not decode, the decoder may pair up the wrong bytes until it meets ASCII.
    return encodings.is_multibyte(text.encoding) and bool(_UNDECODED_RUN.search(text.body, max(start - 1024, 0), start))


def _any_line_ends(anchor: bytes) -> re.Pattern[bytes]:
    pattern = rb"(?:\r\n|(?<!\r)\n)".join(map(re.escape, re.split(rb"(?<!\r)\n", anchor)))
    return re.compile(pattern + (rb"(?!\n)" if anchor.endswith(b"\r") else b""))


def _line_range(text: Text, first: int, last: int, new: bytes, exact: bool) -> LocatedEdit:
    _check_line(text, "start_line", first)
    _check_line(text, "end_line", last)
    start, end = scope(text, first, last)
    put = new if exact else lines.with_breaks(new, lines.break_at(text.body, start))
    adapted = put != new
    last_break = lines.break_at(text.body, end - 1)
    if text.eol == "cr":
        put, adapted, last_break = (new, False, b"\r") if exact else (lines.with_lf(new), b"\n" in new, b"\n")
    if put and not put.endswith((b"\n", last_break)) and text.body[end - 1] == 0x0A:
        put += last_break
    return LocatedEdit([Splice(start, end, put)], list(range(first, last + 1)), adapted)


def _check_line(text: Text, name: str, line: int) -> None:
    if not 1 <= line <= text.total_lines:
        raise out_of_range(text, name, line)


def out_of_range(text: Text, name: str, line: int) -> Refusal:
    total = text.total_lines
    way = f"Pass a line from 1 to {total}." if total else "The file is empty: use write."
    return Refusal(
        "out_of_range", f"{name} is {line}, but the file has {total} lines. {way}", parameter=name, total_lines=total
    )


def _ambiguous(text: Text, spans: list[Span], count: int) -> Refusal:
    numbers = list(lines.numbers(text.body, (start for start, _ in spans)))
    listed = ", ".join(map(str, numbers[:10])) + (", …" if count > 10 else "")
    return Refusal(
        "ambiguous",
        f"old_string matches {count} places (lines {listed}). {advice.ADD_CONTEXT}",
        parameter="old_string",
        match_count=count,
        line_numbers=numbers,
    )
