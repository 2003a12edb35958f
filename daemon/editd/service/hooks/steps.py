"""What a host's edit, write or patch would make of the files. It does no I/O.

Hosts differ in how they treat line ends, a BOM and the last line break, so texts are compared without those. Most also
take an anchor that matches but for whitespace or typographic marks, such as curly quotes, and then indent and quote as
they see fit. Such a step has `missed`, and its result is known only roughly: apart from those differences.
"""

import codecs
import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from editd.core.authorship.formatting import is_formatting
from editd.core.edit import patch
from editd.core.edit.patch.model import ADD, REMOVE, FilePatch, Hunk
from editd.service.hooks.events import Cell, Change, Delete, Edit, Replacement, Write

# Each plain mark, and the typographic ones for which Codex takes it. Claude Code does so for some of the quotes.
_TYPOGRAPHIC = {
    b"-": "\u2010\u2011\u2012\u2013\u2014\u2015\u2212",
    b"'": "‘’‚‛",
    b'"': "“”„‟",
    b" ": "\xa0\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000",
}


class Result(NamedTuple):
    """A file after some steps. `text` is None if there is no file."""

    text: bytes | None
    missed: bool = False  # An anchor was not there exactly.
    is_rough: bool = False  # Its whitespace and the style of its marks are not known.

    def fits(self, data: bytes | None) -> bool:
        if data is None or self.text is None:
            return data is self.text
        if self.is_rough:
            return _rough(plain(data)) == _rough(self.text)
        return plain(data).rstrip(b"\n") == self.text.rstrip(b"\n")

    def fits_formatted(self, data: bytes | None) -> bool:
        """A host, or a hook beside editd's, may run a formatter before the "after"."""
        return bool(data and self.text) and not self.missed and is_formatting(self.text or b"", plain(data or b""))


class ToolStep(NamedTuple):
    """`path` becomes what `make` makes of the text of `source`. If that is another file, this is a move."""

    path: str
    source: str
    make: Callable[[bytes], Result]
    is_whole: bool = False  # It discards the old text, whatever that is.
    is_removal: bool = False


def steps_of(change: Change) -> list[ToolStep]:
    """It raises a Refusal for a patch that does not parse."""
    match change:
        case Write(path, content):
            return [_whole(path, plain(encoded(content)))]
        case Delete(path):
            return [_whole(path, None)]
        case Edit(path, [Replacement("", content)]):  # This is how an edit tool creates a file.
            return [_whole(path, plain(encoded(content)))]
        case Edit(path, replacements):
            return [ToolStep(path, path, partial(_replace_at_once if change.is_at_once else _replace, replacements))]
        case Cell(path):
            return [ToolStep(path, path, Result)]
    return [_step_of(file) for file in patch.parse(encoded(change.text))]


def simulate(steps: Sequence[ToolStep], before: Mapping[str, bytes | None]) -> dict[str, Result]:
    """`before` has the bytes of every path and source. A miss counts for both files of a move."""
    files = {path: Result(data and plain(data)) for path, data in before.items()}
    for step in steps:
        old = files[step.source]
        new = step.make(old.text or b"")
        missed = old.missed or new.missed or (old.text is None and not step.is_whole)
        files[step.source] = Result(None, missed)
        files[step.path] = Result(new.text, missed, new.is_rough or (old.is_rough and not step.is_whole))
    return files


def differ_in_one_cell(before: bytes, after: bytes) -> bool:
    try:
        old, new = (
            [(cell["cell_type"], "".join(cell["source"])) for cell in json.loads(data)["cells"]]
            for data in (before, after)
        )
    except (ValueError, LookupError, TypeError, RecursionError):
        return False
    at = next((index for index, (one, other) in enumerate(zip(old, new, strict=False)) if one != other), len(old))
    return old[at + 1 :] in (new[at:], new[at + 1 :]) or old[at:] == new[at + 1 :]


def plain(data: bytes) -> bytes:
    return data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")


def encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def _whole(path: str, text: bytes | None) -> ToolStep:
    return ToolStep(path, path, lambda _: Result(text), is_whole=True, is_removal=text is None)


def _replace(replacements: Sequence[Replacement], text: bytes) -> Result:
    missed = is_rough = False
    for replacement in replacements:
        old, new = plain(encoded(replacement.old_string)), plain(encoded(replacement.new_string))
        if old not in text:
            missed = True
            text, old, new = map(_without_whitespace, (text, old, new))
        if old not in text and _rough(old) in (rough := _rough(text)):
            text, old, new = rough, _rough(old), _rough(new)
        text = text.replace(old, new, -1 if replacement.replace_all and old else 1)
        is_rough |= missed or not new  # Claude Code takes the line break away with a line's text.
    return Result(text, missed, is_rough)


def _replace_at_once(replacements: Sequence[Replacement], text: bytes) -> Result:
    """From the last to the first, so that no anchor is found in new text."""
    return _replace(sorted(replacements, key=lambda each: -text.find(plain(encoded(each.old_string)))), text)


def _without_whitespace(text: bytes) -> bytes:
    return text.translate(None, b" \t\r\n")


def _with_plain_marks(text: bytes) -> bytes:
    if not text.isascii():
        for mark, variants in _TYPOGRAPHIC.items():
            for variant in variants:
                text = text.replace(variant.encode(), mark)
    return text


def _rough(text: bytes) -> bytes:
    return _without_whitespace(_with_plain_marks(text))


def _step_of(file: FilePatch) -> ToolStep:
    if file.old is None or file.new is None:
        added = b"".join(plain(line) for hunk in file.hunks for _, line in hunk.rows)
        return _whole(file.new or file.old or "", None if file.new is None else added)
    return ToolStep(file.new, file.old, partial(_apply_hunks, file.hunks))


def _apply_hunks(hunks: Sequence[Hunk], text: bytes) -> Result:
    """As Codex does: each hunk takes its first match below its headings and the hunk before, or else is appended."""
    lines = text.removesuffix(b"\n").split(b"\n") if text else []
    at, missed = 0, False
    for hunk in hunks:
        old, new = ([line.rstrip(b"\r\n") for mark, line in hunk.rows if mark != other] for other in (ADD, REMOVE))
        if not old:
            lines += new
            continue
        start = _below_headings(lines, hunk.headings, at)
        start = max(start, len(lines) - len(old)) if hunk.at_end else start
        if (found := _find(lines, old, start)) is None:
            missed = True
            found = _find_loosely(lines, old, start)
        if found is None and len(old) > 1 and not old[-1]:  # A last blank line may stand for the end of the file.
            old, new = old[:-1], new[:-1] if new[-1:] == [b""] else new
            found = _find_loosely(lines, old, start)
        if found is not None:
            lines[found : found + len(old)], at = new, found + len(new)
    return Result(b"".join(line + b"\n" for line in lines), missed, missed)


def _below_headings(lines: list[bytes], headings: list[bytes], start: int) -> int:
    for heading in headings:
        start = next((at + 1 for at in range(start, len(lines)) if lines[at].strip() == heading), len(lines))
    return start


def _find(lines: list[bytes], wanted: list[bytes], start: int) -> int | None:
    starts = (at for at in range(start, len(lines)) if lines[at] == wanted[0])
    return next((at for at in starts if lines[at : at + len(wanted)] == wanted), None)


def _find_loosely(lines: list[bytes], wanted: list[bytes], start: int) -> int | None:
    """Codex tries these ways to compare lines, in this order."""
    ways: list[Callable[[bytes], bytes]] = [bytes.rstrip, bytes.strip, lambda line: _with_plain_marks(line).strip()]
    places = (_find(list(map(way, lines)), list(map(way, wanted)), start) for way in ways)
    return next((place for place in places if place is not None), None)
