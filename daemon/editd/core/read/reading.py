"""The rules of `read`: which form of a version the caller gets, and which hash that earns."""

from collections.abc import Callable
from typing import NamedTuple

from editd.core.code import outline, symbols
from editd.core.code.definition import Outline
from editd.core.diff import diff
from editd.core.read import paging
from editd.core.text import encodings
from editd.core.text.encodings import Configured
from editd.core.text.spans import Spans, united
from editd.core.text.text import Text, comparable, has_stray_nul, is_binary, is_plain
from editd.core.text.version import PARTIAL, Claim, Version
from editd.protocol import params, replies


class Reading(NamedTuple):
    """The reply to one read, with what the statistics count about it."""

    reply: replies.Read
    form: str
    bytes_saved: int = 0  # Text that the same read would have sent without its claim.
    part: tuple[Text, Spans] | None = None  # If the caller does not hold all of the text: what it does hold.


def read(
    name: str,
    version: Version,
    claim: Claim | None,
    claimed: Version | None,
    asked: params.Read,
    max_size: int,
    configured: Configured,
) -> Reading:
    """`claimed` is the version that a stale claim names, if it is held."""
    encoding = encodings.named(asked.encoding)
    reply: replies.Read = {"path": name}
    if claim and claim.hash != version.hash:
        reply["stale"] = True
    if not is_plain(version) and is_binary(version.data, encoding, configured):
        reply.update({"binary": True, "size": len(version.data), "file_hash": PARTIAL + version.hash})
        if not encoding and has_stray_nul(version.data):
            reply["hint"] = 'It looks like text with a stray NUL. Pass encoding "utf-8" to read or edit it.'
        return Reading(reply, "binary")
    text = Text.of(version, encoding, configured)
    if asked.outline:
        reply["file_hash"] = PARTIAL + version.hash
        return Reading(_with_outline(reply, name, text, asked), "outline")
    if claim and claim.is_whole and not asks_for_range(asked):
        sent_otherwise = min(len(text.body), max_size)
        if claim.hash == version.hash:
            return Reading({"path": name, "unchanged": True, "content_hash": version.hash}, "unchanged", sent_otherwise)
        if claimed and not is_binary(claimed.data, encoding, configured):
            old, new = comparable(Text.of(claimed, encoding, configured), text)
            changes = diff.unified(name, old.body, new.body)
            if (size := len(changes.encode())) < len(text.body) and size <= max_size:
                reply.update({"is_diff": True, "content_hash": version.hash, "diff": changes})
                return Reading(_described(reply, text), "diff", sent_otherwise - size)
    current = claim if claim and claim.hash == version.hash else Claim(version.hash, False)
    first, count, reply = asked.offset, asked.limit, _described(reply, text)
    if asked.symbol is not None:
        listed = outline.outline(name, text.body)
        first, count = _lines_of(name, text, listed, asked.symbol, asked)
        if listed.hint:
            reply["hint"] = f"{listed.hint} {reply.get('hint', '')}".rstrip()
    return _part(reply, text, current, paging.page(text, first, count, asked.column, max_size), asked.line_numbers)


def asks_for_range(asked: params.Read) -> bool:
    return (asked.offset, asked.limit, asked.column, asked.symbol) != (None, None, None, None)


def _lines_of(name: str, text: Text, listed: Outline, symbol: str, asked: params.Read) -> tuple[int, int]:
    """The first line, and how many. `offset` is a line of that definition from which to go on."""
    found = symbols.choose(name, listed.with_docs(text.body), symbol, asked.offset or None)
    first = asked.offset or found.line
    return first, min(asked.limit or text.total_lines, found.end_line - first + 1)


def _with_outline(reply: replies.Read, name: str, text: Text, asked: params.Read) -> replies.Read:
    """Lists the definitions that begin in the lines asked for, and lie within the symbol asked for."""
    listed = outline.outline(name, text.body)
    found = listed.definitions
    if asked.symbol is not None:
        outer = symbols.choose(name, listed, asked.symbol, asked.offset or None)
        found = [inner for inner in found if outer.start <= inner.start and inner.end <= outer.end]
    first, count = asked.offset or 1, asked.limit or text.total_lines
    reply["outline"] = [outline.entry(each) for each in found if first <= each.line < first + count]
    if listed.hint:
        reply["hint"] = listed.hint
    return reply


def _part(reply: replies.Read, text: Text, claim: Claim, page: paging.Page, numbered: bool) -> Reading:
    is_whole = page.end - page.start == len(text.body)
    reply["lines"] = {"start": page.first_line, "end": page.last_line, "total": text.total_lines}
    if page.next_offset:
        reply.update({"truncated": True, "next_offset": page.next_offset})
    if page.next_column:
        reply["next_column"] = page.next_column
    if is_whole or claim.is_whole or (held := claim.widened(page.start, page.end)).covers(0, len(text.body)):
        reply["content_hash"] = claim.hash
    else:
        reply.update({"file_hash": PARTIAL + claim.hash, "coverage_token": held.token()})
    part = None if "content_hash" in reply else (text, united((*claim.spans, (page.start, page.end))))
    if claim.spans and claim.covers(page.start, page.end):
        reply["unchanged"] = True
        return Reading(reply, "unchanged", page.end - page.start, part)
    reply["content"] = paging.content(text, page, numbered)
    return Reading(reply, "whole" if is_whole else "part", part=part)


def _described(reply: replies.Read, text: Text) -> replies.Read:
    if text.eol:
        reply["eol"] = text.eol
    if text.label:
        reply["encoding"] = text.label
    if text.encoding is None:
        reply["hint"] = f"Bytes that do not decode are shown as U+FFFD. {text.how_to_name_encoding()}"
    return reply


def numbered_within(read_up_to: Callable[[int], Reading], max_size: int) -> Reading:
    """A page whose line numbers count towards its size, as they do over MCP: with short lines, they are most of it.

    `read_up_to` takes a size before line numbers.
    """
    size = max_size
    while True:
        reading = read_up_to(size)
        sent = len(reading.reply.get("content", "").encode())
        if sent <= max_size or size == 1:
            return reading
        size = max(size * max_size // sent, 1)
