"""What grep looks through, and the lines that it shows."""

import codecs
import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate

from editd.core.find import clues
from editd.core.text import lines
from editd.core.text.text import Text, is_binary, shown
from editd.core.text.version import Version

LINE_BYTES = 500
_BEFORE_MATCH = 150
_AS_IT_IS = "searchable as it is"
_LINE_COUNTS, _COUNTED_BYTES = "the line at each step", 1024
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x1a]")


def is_known_as_utf8(version: Version) -> bool:
    """Whether `searchable` has been found to give the bytes as they are."""
    return _AS_IT_IS in version.facts


def searchable(version: Version, configured: Callable[[], str | None]) -> bytes | None:
    """The content in UTF-8, or None for a binary file."""
    if is_known_as_utf8(version):
        return version.data
    if is_binary(version.data, None, configured):
        return None
    text = Text.of(version, None, configured)
    if text.label is None and text.body is version.data:
        version.facts[_AS_IT_IS] = True
    return text.body


def is_own_body(data: bytes) -> bool:
    """Whether bytes are UTF-8 text that `searchable` would give as it is."""
    has_cr_lines = b"\n" not in data and b"\r" in data
    return clues.apply_to(data) and not has_cr_lines and not data.startswith(codecs.BOM_UTF8)


def is_undecoded(version: Version, configured: Callable[[], str | None]) -> bool:
    """Whether a file seems to hold text, but not in a known encoding, or with NULs that make it count as binary."""
    if is_known_as_utf8(version):
        return False
    if is_binary(version.data, None, configured):
        return stays_undecoded(version, None)
    return Text.of(version, None, configured).encoding is None


def stays_undecoded(version: Version, body: bytes | None) -> bool:
    """As `is_undecoded`, from what `searchable` gave, without decoding again. It overlooks files with CR line ends."""
    if body is None:
        return _CONTROL.search(version.data, 0, 256) is None
    return body is version.data and not is_known_as_utf8(version)


def is_surely_binary(start: bytes) -> bool:
    """Whether a file with this start is neither searched nor hinted at, whatever .editorconfig may say."""
    return (
        _CONTROL.search(start, 0, 256) is not None
        and is_binary(start, None, lambda: "utf-16-le")
        and is_binary(start, None, lambda: "utf-16-be")
    )


def guessed_text(data: bytes) -> bytes:
    """A rough reading of an undecoded file: good enough for a hint that it matches, but not to be shown."""
    return data.replace(b"\0", b"").decode("latin-1").encode()


def line_numbers(version: Version, body: bytes, offsets: Sequence[int]) -> list[int]:
    """Of ascending offsets in the version's `body`. Counting lines costs more than finding, so the counts are kept."""
    if body is not version.data or offsets[-1] < 4 * _COUNTED_BYTES:
        return list(lines.numbers(body, offsets))
    before: array[int] = version.facts.get(_LINE_COUNTS, array("I", [1]))
    if more := range((len(before) - 1) * _COUNTED_BYTES, offsets[-1] - _COUNTED_BYTES + 1, _COUNTED_BYTES):
        counts = (body.count(b"\n", at, at + _COUNTED_BYTES) for at in more)
        before = version.facts[_LINE_COUNTS] = before[:-1] + array("I", accumulate(counts, initial=before[-1]))
    return [before[at // _COUNTED_BYTES] + body.count(b"\n", at - at % _COUNTED_BYTES, at) for at in offsets]


def listing(body: bytes, matches: Sequence[int], numbers: Sequence[int], context: int, most: int) -> Iterator[str]:
    """The first `most` matching lines as `12:text`, and the lines around them as `13-text`, each once."""
    if not context:
        yield from (f"{line}:{excerpt(body, match)}" for match, line in zip(matches[:most], numbers, strict=False))
        return
    at, number = 0, 1
    for index, (match, line) in enumerate(zip(matches[:most], numbers, strict=False)):
        if line - context > number:
            at, number = lines.backward(body, match, context), line - context
        last = min([line + context, *(following - 1 for following in numbers[index + 1 : index + 2])])
        while number <= last and at < len(body):
            yield f"{number}:{excerpt(body, match)}" if number == line else f"{number}-{excerpt(body, at)}"
            at, number = lines.end_of(body, at), number + 1


def excerpt(body: bytes, offset: int, size: int = LINE_BYTES) -> str:
    """The line that holds `offset`. A long one is cut around that place, with … for what is left out."""
    start, end = lines.start_of(body, offset), lines.end_of(body, offset)
    end -= body.endswith(b"\n", start, end)
    if end - start <= size:
        return shown(body[start:end])
    first = max(start, min(offset - min(_BEFORE_MATCH, size // 3), end - size))
    last = first + size
    piece = body[_character_start(body, first) : _character_start(body, last)]
    return "…" * (first > start) + shown(piece) + "…" * (last < end)


def _character_start(body: bytes, offset: int) -> int:
    starts = (at for at in range(offset, max(offset - 4, -1), -1) if at == len(body) or body[at] & 0xC0 != 0x80)
    return next(starts, offset)
