"""Finds a caller's likely mistakes in a change. A program may mean one, and gets a `warning`. An agent is refused once.

Each finding is a clause for either. An ordinary change must earn none, so each rule asks for two signs.
"""

import re
from collections.abc import Iterable
from itertools import islice, pairwise

from editd.core.diff import diff
from editd.core.text import lines
from editd.core.text.spans import Spans
from editd.core.text.splice import Splice
from editd.core.text.text import shown

_MAX_EXAMINED_BYTES = 4 << 20
_MANY_LINES = 4  # By which a placeholder must shorten its part of the file.
_MAX_GAP_LINES = 2  # Blank lines and brackets match by chance, and split one replacement into several.

_COMMENT = re.compile(
    rb"(?m)^[ \t]*+(?:#|//|/\*|\*|<!--|--|;|%|\{/\*|\(\*|[(\[<]?(?=\.\.\.|\xe2\x80\xa6))([^\n]{0,160})$"
)
_ELLIPSIS = re.compile(r"(?:\.\.\.|…)(?!\w)|\s(?:\.\.\.|…)|^(?:\.\.\.|…)\w+ \w")  # Not JavaScript's `...rest`.
_ONLY_ELLIPSIS = re.compile(r"\W*(?:\.\.\.|…)\W*")
_LEFT_OUT = re.compile(
    r"(?i)\b(?:existing|rest|remain\w*|unchanged|same|previous|original|other|more|omitted|truncated|as before|snip)\b"
)
_SAYS_LEFT_OUT = re.compile(
    r"(?i)^\W*(?:the |all |keep )*(?:rest of|existing|remaining|previous|original|other|everything else)\b"
    r".*\b(?:unchanged|the same|as before|as is|omitted|here|code|file)\W*$"
    r"|^\W*(?:(?:code |implementation )?(?:unchanged|omitted(?: for brevity)?)|same as before|no changes)\W*$"
)
_NUMBERED = re.compile(rb"( *+)(\d{1,7})(?:\t|\xe2\x86\x92)(.*)", re.DOTALL)
_MAY_BE_NUMBERED = re.compile(rb"\d(?:\t|\xe2\x86\x92)")
_NUMBER_WIDTH = 6  # As `read` pads them.


def in_change(old: bytes, new: bytes) -> list[str]:
    """The slips that show in the text itself, when `old` becomes `new`."""
    removed, added = _changed_lines(old, new)
    found = []
    if 0 in added and lines.count(added, b"\0") > lines.count(removed, b"\0"):
        found.append("the new text has a NUL, which makes most tools take the file for binary")
    return found + _destroying(old, removed, added)


def destroying(old: bytes, new: bytes) -> list[str]:
    """Those of them by which text is lost."""
    return _destroying(old, *_changed_lines(old, new))


def unread_removed(unread: Spans, old: bytes, content: bytes) -> list[str]:
    """For a whole `write` of `content` by a caller that never saw the `unread` parts of `old`."""
    kept = {line.strip() for line in lines.split(content if unread else b"")} | {b""}
    count = sum(line.strip() not in kept for start, end in unread for line in lines.split(old[start:end]))
    return [f"you had read only a part of the file, and this removed {count} lines that you never saw"] if count else []


def warning(slips: Iterable[str], dry_run: bool) -> str:
    said = "; ".join(dict.fromkeys(slips))
    advice = "Check that before you make the change; undo would take it back."
    return f"Check this: {said}. " + (advice if dry_run else "If you did not mean that, undo takes the change back.")


def _changed_lines(old: bytes, new: bytes) -> tuple[bytes, bytes]:
    prefix, suffix = diff.common_ends(old, new)
    start, tail = lines.start_of(new, prefix), len(new) - lines.end_of(new, max(len(new) - suffix - 1, prefix))
    return old[start : len(old) - tail], new[start : len(new) - tail]


def _destroying(old: bytes, removed: bytes, added: bytes) -> list[str]:
    if len(added) > _MAX_EXAMINED_BYTES:
        return []
    found = _placeholder(removed, added)
    if _MAY_BE_NUMBERED.search(added) and _has_line_numbers(old, removed, added):
        found.append("the new text carries line numbers from read, which are not part of the file")
    return found


def _placeholder(removed: bytes, added: bytes) -> list[str]:
    if lines.count(removed, b"\n") <= _MANY_LINES or not (comments := _new_placeholders(removed, added)):
        return []
    for start, end, new in _joined(removed, diff.splices_between(removed, added)):
        lost = lines.total(removed[start:end])
        if lost - lines.total(new) >= _MANY_LINES and (comment := next((c for c in comments if c in new), None)):
            return [f"the comment {shown(comment)[:60]!r} took the place of {lost} lines, and does not bring them back"]
    return []


def _new_placeholders(removed: bytes, added: bytes) -> list[bytes]:
    found = (match[0].strip() for match in _COMMENT.finditer(added) if _is_placeholder(match))
    return [comment for comment in islice(found, 100) if lines.count(added, comment) > lines.count(removed, comment)]


def _is_placeholder(comment: re.Match[bytes]) -> bool:
    words = shown(comment[1])
    if _ONLY_ELLIPSIS.fullmatch(words):
        return comment[0].strip() != comment[1].strip()  # A bare `...` is a Python stub, or the end of YAML.
    return bool((_ELLIPSIS.search(words) and _LEFT_OUT.search(words)) or _SAYS_LEFT_OUT.search(words))


def _joined(old: bytes, splices: list[Splice]) -> list[Splice]:
    groups: list[list[Splice]] = []
    for change in splices:
        if groups and lines.count(old, b"\n", groups[-1][-1].end, change.start) <= _MAX_GAP_LINES:
            groups[-1] += (Splice(0, 0, old[groups[-1][-1].end : change.start]), change)
        else:
            groups.append([change])
    return [Splice(group[0].start, group[-1].end, b"".join(part.new for part in group)) for group in groups]


def _has_line_numbers(old: bytes, removed: bytes, added: bytes) -> bool:
    """A table's rows may start with numbers too. Read's are padded, or stand before lines that the file had."""
    rows = lines.split(added[: lines.STEP])
    numbered = [match for row in rows if (match := _NUMBERED.match(row))]
    if 2 * len(numbered) < len(rows) or any(map(_NUMBERED.match, lines.split((removed or old)[: lines.STEP]))):
        return False
    if any(int(second[2]) <= int(first[2]) for first, second in islice(pairwise(numbered), 3)):
        return False
    is_padded = all(match[1] and len(match[1] + match[2]) == _NUMBER_WIDTH for match in numbered[:3])
    known = [match for match in numbered[:50] if match[3].strip() and match[3].strip() in removed]
    return is_padded or len(known) >= 2
