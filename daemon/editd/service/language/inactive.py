"""The lines of C, C++ and Rust that a check must have seen, in files where a condition may hide them from a server.

They are the changed lines, and those that hold a name whose declaration has changed.
"""

import contextlib
import re
from collections.abc import Iterator, Mapping

from editd.core.code import outline, prose
from editd.core.diff import diff
from editd.core.text import lines
from editd.core.text.text import given
from editd.protocol.errors import Refusal
from editd.service.language.comparison import FileEdit
from editd.service.language.documents import occurrences
from editd.system.language.document import ServerText

_CONDITION = re.compile(rb"#[ \t]*+if|#!?\[cfg")
_SAYS_NOTHING = re.compile(rb'\s*+(?:extern "C"\s*+\{|\})?\s*+(?://.*+|/\*.*\*/)?\s*+')
_HOLD_OTHERS = ("impl", "module", "namespace", "trait")
_HAVE_BODIES = ("function", "method")


def lines_at_stake(edits: Mapping[str, FileEdit], documents: Mapping[str, ServerText]) -> dict[str, set[int]]:
    """For those of `documents` that have any. The texts are those after the edits."""
    bodies = {real: (_body(edit.before), _body(edit.after)) for real, edit in edits.items()}
    if not (conditional := {real: one.body for real, one in documents.items() if _CONDITION.search(one.body)}):
        return {}
    names = {name for real, (old, new) in bodies.items() for name, _ in _declared(real, old) - _declared(real, new)}
    found = {}
    for real, body in conditional.items():
        uses = prose.in_code(real, body, sorted(at for name in names for at in occurrences(body, given(name))))
        if numbers := {*lines.numbers(body, uses), *(_changed_lines(*bodies[real]) if real in bodies else ())}:
            found[real] = numbers
    return found


def _body(document: ServerText | None) -> bytes:
    return document.body if document else b""


def _declared(real: str, body: bytes) -> set[tuple[str, bytes]]:
    """Each name with its declaration. A function's body is left out, since it can break no other code."""
    found = set()
    with contextlib.suppress(Refusal):
        for one in outline.definitions(real, body):
            if one.kind not in _HOLD_OTHERS:
                text = body[one.start : one.end]
                found.add((one.path[-1], text.partition(b"{")[0] if one.kind in _HAVE_BODIES else text))
    return found


def _changed_lines(old: bytes, new: bytes) -> Iterator[int]:
    """By their numbers in `new`. Lines that are only removed are stood for by the two around the gap."""
    shift = 0
    for start, end, text in diff.splices_between(old, new):
        first = lines.number(new, start + shift)
        shift += len(text) - (end - start)
        if added := [first + at for at, row in enumerate(lines.split(text)) if not _SAYS_NOTHING.fullmatch(row)]:
            yield from added
        elif not all(map(_SAYS_NOTHING.fullmatch, lines.split(old[start:end]))):
            yield from (first - 1, first)
