"""Text as the words that `search` ranks by: `parseHTTPHeader` and `parse_http_header` hold the same three."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from editd.core.text import lines
from editd.core.text.text import shown

MAX_QUERY_WORDS = 32
_STEP = 16 * 1024
_LINES_WEIGHED = 300

# Scripts without spaces: each character counts as a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[A-Za-z]{2})(?=[0-9])")
_SEPARATORS = bytes(code if code > 0x7F or chr(code).isalnum() else 0x20 for code in range(256))
_MAX_LENGTH = 80


@lru_cache(maxsize=4096)
def _spelled_out(run: bytes) -> bytes:
    """The words in a run of letters and digits. One with humps is given whole, and in its parts."""
    found = []
    for word in _WORD.findall(shown(run)):
        if len(word) <= _MAX_LENGTH:
            parts = _HUMP.split(word)
            found += [word, *parts] if len(parts) > 1 else parts
    return " ".join(found).encode() + b" "


def _pieces(body: bytes) -> Iterator[bytes]:
    """The text with spaces for punctuation, in pieces small enough not to hold up other threads."""
    rest = b""
    for at in range(0, len(body), _STEP):
        piece, _, rest = (rest[-_STEP:] + body[at : at + _STEP].translate(_SEPARATORS)).rpartition(b" ")
        yield piece
    yield rest


def indexed(body: bytes) -> str:
    """Each word as often as it occurs, separated by spaces, in no particular order."""
    runs: Counter[bytes] = Counter()
    for piece in _pieces(body):
        runs.update(piece.split())
    return b"".join(_words_in(run) * count for run, count in runs.items()).decode()


def _words_in(run: bytes) -> bytes:
    if len(run) > _MAX_LENGTH:
        return _spelled_out.__wrapped__(run)
    return run + b" " if run.isalpha() and run[1:].islower() else _spelled_out(run)


def asked(query: str) -> list[str]:
    """A query's distinct words. They hold only letters and digits."""
    return list(dict.fromkeys(indexed(query[:2000].encode(errors="replace")).lower().split()))[:MAX_QUERY_WORDS]


def best_place(body: bytes, words: list[str]) -> int:
    """An offset in the line that shows most of the words, the rarer ones counting for more."""
    lowered = body.lower()
    weights: dict[int, float] = {}
    places: dict[int, int] = {}
    for word in words:
        found = next(filter(None, (list(_first_in_each_line(lowered, form)) for form in _forms(word))), [])
        for start, offset in found:
            weights[start] = weights.get(start, 0) + 1 + 1 / (1 + len(found))
            places.setdefault(start, offset)
    return places[min(weights, key=lambda start: (-weights[start], start))] if weights else 0


def _forms(word: str) -> list[bytes]:
    """The index matches by stem, and `bytes.lower` knows only ASCII, so the text may spell the word otherwise."""
    stems = [word[:length] for length in range(len(word) - 1, max(len(word) - 6, 2), -1)]
    return [form.encode() for form in dict.fromkeys([word, word.title(), word.upper(), *stems])]


def _first_in_each_line(body: bytes, word: bytes) -> Iterator[tuple[int, int]]:
    at = 0
    for _ in range(_LINES_WEIGHED):
        if (offset := lines.find(body, word, at)) < 0:
            return
        yield lines.start_of(body, offset), offset
        at = lines.end_of(body, offset)
