"""Explains why an anchor did not match. A hint is only ever shown, never applied.

The work is bounded: a few linear scans propose places, and only those are compared closely.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import re2
from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from editd.core.text import lines
from editd.core.text.text import Text, shown
from editd.protocol import advice
from editd.protocol.replies import Closest

_COMPARED = 2000  # Bytes of an anchor that count when places are ranked.
_SHOWN = 4000
_PLACES_A_PROBE = 12
_NEAR = 62
_WORD = re.compile(rb"[A-Za-z0-9_]+")
_FILLED = re.compile(rb"\S[^\n]*\n?")  # A line that is not blank, without its indentation.
_LINE_NUMBER = re.compile(r"(?m)^[ \t]{0,8}\d{1,9}(?:\t|→|[:|-] ?| \| ?)")
_PLAIN = {**dict.fromkeys(map(ord, "‘’‚′"), "'"), **dict.fromkeys(map(ord, "“”„″"), '"')}

# Each kind of difference, with a function that removes it from a text. Narrow ones come first.
_DIFFERENCES: dict[str, Callable[[str], str]] = {
    "line ends (CRLF or LF)": lambda s: s.replace("\r\n", "\n"),
    "trailing spaces": lambda s: "\n".join(line.rstrip(" \t") for line in s.split("\n")),
    "no-break spaces": lambda s: re.sub("[\u00a0\u2007\u202f]", " ", s),
    "curly or straight quotes": lambda s: s.translate(_PLAIN),
    "single or double quotes": lambda s: s.replace("'", '"'),
    "doubled backslashes or escapes": lambda s: _unescaped(s),
    "pasted line numbers, which are not part of the file": lambda s: _LINE_NUMBER.sub("", s),
    "indentation": lambda s: re.sub(r"(?m)^[ \t]+", "", s),
    "spaces within the line": lambda s: re.sub(r"[ \t]+", "", s),
    "blank lines or line breaks": lambda s: s.replace("\n", ""),
    "Unicode normal form (composed or decomposed accents)": lambda s: unicodedata.normalize("NFC", s),
    "invisible characters": lambda s: re.sub("[\u00ad\u200b-\u200f\u2060\ufeff]", "", s),
    "dashes": lambda s: re.sub("[\u2010-\u2015\u2212]", "-", s),
    "upper or lower case": str.casefold,
}


class Hint(NamedTuple):
    """What to tell the caller, and the text in the file that is most like the anchor."""

    advice: str
    closest: Closest | None = None


def outside_scope(text: Text, span: tuple[int, int]) -> Hint:
    closest = _closest(text.body, _around(text.body, *span))
    words = f"It is at line {closest['line']}, outside the scope. {advice.WIDEN_SCOPE}"
    return Hint(words, closest)


def near_miss(text: Text, anchor: bytes, new: bytes, within: tuple[int, int], *, whole_lines: bool = False) -> Hint:
    """With `whole_lines`, the anchor had to match whole lines, as a patch's hunk must."""
    body = text.body
    place = _best_place(body, anchor, within)
    closest = _closest(body, place) if place else None
    said = []
    wanted, found = shown(anchor[:_SHOWN]), shown(body[place[0] : place[1]]) if place else ""
    differences = _differences(wanted, found, whole_lines and len(anchor) <= _SHOWN)
    if closest and differences:
        said.append(f"The text at line {closest['line']} differs only in {' and '.join(differences)}.")
    elif closest:
        said.append(f"The closest text is at line {closest['line']}{_first_difference(anchor, closest['text'])}.")
    if (made := _already_made(text, anchor, new, within)) is not None:
        said.append(f"The new text is at line {made}, so this edit may already have been made.")
    if text.encoding is None and not anchor.isascii():
        said.append(f"U+FFFD and other non-ASCII text match no undecoded byte. {text.how_to_name_encoding()}")
    else:
        said.append("Copy it exactly from closest.text." if closest else "Read the file, and copy the text exactly.")
    return Hint(" ".join(said), closest)


def _already_made(text: Text, anchor: bytes, new: bytes, within: tuple[int, int]) -> int | None:
    if len(new.strip()) < 3 or new == anchor:
        return None
    at = lines.find(text.body, lines.with_breaks(new, b"\r\n") if text.eol == "crlf" else new, *within)
    return lines.number(text.body, at) if at >= 0 else None


def _unescaped(text: str) -> str:
    return re.sub(r"\\+(.)", lambda match: {"n": "\n", "t": "\t", "r": "\r"}.get(match[1], match[1]), text)


def _best_place(body: bytes, anchor: bytes, within: tuple[int, int]) -> tuple[int, int] | None:
    wanted = _LINE_NUMBER.sub("", shown(anchor[:_SHOWN]))
    if "\n" not in wanted and wanted.count("\\n") and lines.find(body, b"\\n", *within) < 0:
        wanted = _unescaped(wanted)
    sought = wanted.encode()
    proposals = sorted(set(_proposals(body, sought, within)))
    places = dict.fromkeys(place for at, inside in proposals for place in _windows(body, sought, at, inside))
    plain = _plain(wanted[:_COMPARED]) or wanted
    scores = {place: _score(plain, _plain(shown(body[place[0] : place[1]][: 2 * _COMPARED]))) for place in places}
    best = max(scores, key=scores.__getitem__, default=None)
    return best if best and scores[best][0] >= _NEAR else None


def _plain(text: str) -> str:
    return "".join(unicodedata.normalize("NFC", text).translate(_PLAIN).replace("\\", "").lower().split())


def _score(wanted: str, found: str) -> tuple[float, float]:
    whole = fuzz.ratio(wanted, found)
    return fuzz.partial_ratio(wanted, found) if len(wanted) < min(len(found), 200) else whole, whole


def _proposals(body: bytes, sought: bytes, within: tuple[int, int]) -> Iterator[tuple[int, int]]:
    """Offsets in `body` that may correspond to offsets in `sought`."""
    start, end = within
    words = list(islice(_WORD.finditer(sought), 200))
    if words:  # The same words in the same order, whatever their case and whatever is between them.
        pattern = re2.compile(b"(?i)" + b"[^A-Za-z0-9_]+".join(word[0][:200] for word in words[:12]))
        for match in islice(pattern.finditer(body, start, end), _PLACES_A_PROBE):
            yield match.start(), words[0].start()
    pieces = words or list(islice(re.finditer(rb"\S+", sought), 200))
    probes = {piece[0][:64]: piece.start() for piece in reversed(pieces)}
    for probe in sorted(probes, key=lambda probe: (probe.isalpha(), -len(probe)))[:8]:
        at = start - 1
        for _ in range(_PLACES_A_PROBE):
            if (at := lines.find(body, probe, at + 1, end)) < 0:
                break
            yield at, probes[probe]
    if end - start < 30_000 and (found := fuzz.partial_ratio_alignment(sought[:64], body[start:end])):
        yield start + (found.dest_start + found.dest_end) // 2, min(len(sought), 64) // 2


def _windows(body: bytes, sought: bytes, at: int, inside: int) -> Iterator[tuple[int, int]]:
    """The lines that `sought` would cover if its offset `inside` lay at `at`: with blank lines counted, and without."""
    low = max(at - 2 * inside - 200, 0)
    near, at = body[low : at + 2 * (len(sought) - inside) + 200], at - low
    above, below = sought.count(b"\n", 0, inside), sought.count(b"\n", inside, len(sought) - 1)
    yield low + lines.backward(near, at, above), low + lines.forward(near, at, below + 1)
    start, end = lines.start_of(near, at), lines.end_of(near, at)
    above, below = len(_FILLED.findall(sought, 0, lines.start_of(sought, inside))), len(_FILLED.findall(sought, inside))
    for filled in _FILLED.findall(near, 0, start)[::-1][:above]:
        start = lines.start_of(near, near.rfind(filled, 0, start))
    for match in islice(_FILLED.finditer(near, end), max(below - 1, 0)):
        end = match.end()
    yield low + start, low + end


def _around(body: bytes, start: int, end: int) -> tuple[int, int]:
    return max(lines.start_of(body, start), start - 200), min(lines.end_of(body, end - 1), end + 200)


def _closest(body: bytes, place: tuple[int, int]) -> Closest:
    found = shown(body[place[0] : min(place[1], place[0] + _SHOWN)])
    return {"line": lines.number(body, place[0]), "text": found.removesuffix("\n").removesuffix("\r")}


def _differences(wanted: str, found: str, whole_lines: bool) -> list[str]:
    """The fewest differences that explain the miss, or none if they all together do not."""
    plain = found.replace("\r\n", "\n")
    if "\r" not in wanted and (whole_lines or wanted not in plain):
        found = plain  # Line ends adapt, so they are not the cause.

    def explains(names: Sequence[str]) -> bool:
        a, b = wanted, found
        for name in names:
            a, b = _DIFFERENCES[name](a), _DIFFERENCES[name](b)
        return a != "" and (a.removesuffix("\n") == b.removesuffix("\n") if whole_lines else a in b)

    if explains([]):
        return []  # The cause lies elsewhere, and any difference would seem to explain it.
    needed = list(_DIFFERENCES)
    if single := next(([name] for name in needed if explains([name])), None):
        needed = single
    elif not explains(needed):
        return []
    for name in reversed(needed):
        if len(needed) > 1 and explains(rest := [other for other in needed if other != name]):
            needed = rest
    return [_with_tabs(name, wanted, found) for name in needed]


def _with_tabs(name: str, wanted: str, found: str) -> str:
    if name == "blank lines or line breaks" and wanted.endswith("\n") and not found.endswith("\n"):
        return "the final line break, which the file does not have"
    if name not in ("indentation", "spaces within the line") or ("\t" in wanted) == ("\t" in found):
        return name
    return f"{name}: the file has " + ("tabs, not spaces" if "\t" in found else "spaces, not tabs")


def _first_difference(anchor: bytes, found: str) -> str:
    wanted = shown(anchor[:_COMPARED])
    for tag, i, j, k, m in Levenshtein.opcodes(wanted, found).as_list():
        if tag != "equal" and not (tag == "insert" and i in (0, len(wanted))):
            theirs, yours = found[max(k - 15, 0) : min(m, k + 30) + 15], wanted[max(i - 15, 0) : min(j, i + 30) + 15]
            return f": it has {theirs!r} where you have {yours!r}"
    return ""
