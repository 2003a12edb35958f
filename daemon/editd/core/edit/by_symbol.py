"""Turns an edit's `symbol` into the lines that it stands for.

A name stays right when lines move, so it needs no line-number guard. But replacing a whole definition quotes none of
it. That is refused if someone else has changed the definition unseen, or if its lines may hold anything else.

A deletion takes the doc comment along, and so does a replacement that begins with one. An anchor is looked for in the
doc comment only if the definition does not have it.
"""

from typing import NamedTuple

from editd.core.code import doc_comments, grammars, outline, symbols
from editd.core.code.definition import Definition, Outline
from editd.core.edit import anchors, indenting
from editd.core.edit.draft import Basis, Draft
from editd.core.text import lines, spans
from editd.core.text.text import Text, given, shown
from editd.protocol import advice
from editd.protocol.errors import Refusal
from editd.protocol.params import Edit, Replacement


class Ranges(NamedTuple):
    """One edit by line numbers, for the text that the caller saw and for the current one."""

    seen: Replacement
    current: Replacement


def as_ranges(draft: Draft, basis: Basis, edit: Edit, seen: Text | None, text: Text) -> Ranges:
    """`seen` is the text that a stale claim names."""
    assert edit.symbol is not None
    language, new = grammars.language_of(draft.name, text.body), given(edit.new_string)
    takes_doc = edit.old_string is None and (not new.strip() or doc_comments.begins(language, new))
    earlier = _find(draft, seen.body, edit.symbol, takes_doc) if seen else None
    if seen and earlier and edit.old_string is not None:  # An anchor is carried over as any other is.
        return Ranges(*[_on_lines(edit, _scope(edit, seen, earlier), edit.new_string)] * 2)
    listed = _outline(draft, text.body, takes_doc)
    draft.hint = listed.hint
    try:
        found = symbols.choose(draft.name, listed, edit.symbol)
    except Refusal:
        if not earlier:
            raise
        raise draft.stale(basis, why=f"{earlier.name} was removed, renamed or defined again") from None
    if seen and not (earlier and _content(seen.body, earlier) == _content(text.body, found)):
        raise draft.stale(basis, why=f"{found.name} is among the changes")
    if edit.old_string is not None:
        return Ranges(*[_on_lines(edit, _scope(edit, text, found), edit.new_string)] * 2)
    _require_shown(draft, basis, text, found, takes_doc)
    _require_own_lines(draft.name, found, listed.definitions)
    indented = new if edit.exact else indenting.like_old(language, text.body, *_span(text.body, found), new)
    new_string = edit.new_string if indented == new else shown(indented)
    return Ranges(_on_lines(edit, earlier or found, new_string), _on_lines(edit, found, new_string))


def _outline(draft: Draft, body: bytes, takes_doc: bool) -> Outline:
    listed = outline.outline(draft.name, body)
    return listed.with_docs(body) if takes_doc else listed


def _scope(edit: Edit, text: Text, found: Definition) -> Definition:
    anchor = given(edit.old_string or "")
    matches = anchors.occurrences(text, anchor, _span(text.body, found), edit.exact, overlapping=False)
    return found if next(matches, None) else found.with_doc(text.body)


def _on_lines(edit: Edit, found: Definition, new_string: str) -> Replacement:
    return Replacement(
        old_string=edit.old_string,
        new_string=new_string,
        start_line=found.line,
        end_line=found.end_line,
        replace_all=edit.replace_all,
    )


def _find(draft: Draft, body: bytes, symbol: str, takes_doc: bool) -> Definition | None:
    try:
        return symbols.choose(draft.name, _outline(draft, body, takes_doc), symbol)
    except Refusal:
        return None


def _span(body: bytes, found: Definition) -> tuple[int, int]:
    return lines.start_of(body, found.start), lines.end_of(body, max(found.start, found.end - 1))


def _content(body: bytes, found: Definition) -> tuple[tuple[str, ...], bytes]:
    """What must be equal in two versions. A definition gains its last line break when text is added below it."""
    return found.path, body[slice(*_span(body, found))].rstrip(b"\r\n")


def _namesakes(draft: Draft, body: bytes, found: Definition, takes_doc: bool) -> list[Definition]:
    """The definitions in another version of the file that have the name and kind of `found`."""
    try:
        definitions = _outline(draft, body, takes_doc).definitions
    except Refusal:
        return []
    return [
        other for other in definitions if (other.kind, other.name, other.path) == (found.kind, found.name, found.path)
    ]


def _require_shown(draft: Draft, basis: Basis, text: Text, found: Definition, takes_doc: bool) -> None:
    """Refuses if the definition differs from the one in the text that the caller last read, or last had listed."""
    had_only_listing = draft.sight.known is None and draft.numbers_are_old and basis.claim is None
    if draft.origin is None or not (draft.is_unseen(basis) or had_only_listing):
        return
    body, current = text.body, [found]
    if draft.is_touched:  # What earlier ops of this change did to it is the caller's own work.
        body = draft.text_of(draft.origin.version).body
        current = _namesakes(draft, body, found, takes_doc)
    hash, parts = draft.sight.catching_up or (None, ())
    if (
        hash == draft.origin.version.hash
        and current
        and all(spans.covers(parts, *_span(body, each)) for each in current)
    ):
        return
    known = draft.body_for_comparing(draft.known) if draft.known else b""
    seen = {_content(known, each) for each in _namesakes(draft, known, found, takes_doc)}
    if not current or any(_content(body, each) not in seen for each in current):
        message = f"{found.name} in {draft.name} may have changed since you last saw it. Read it by symbol, and retry."
        raise Refusal("stale", message, path=draft.name)


def _require_own_lines(name: str, found: Definition, definitions: list[Definition]) -> None:
    place = f"lines {found.line}-{found.end_line} of {name}"
    if not found.is_certain:
        raise Refusal(
            "ambiguous",
            f"A macro or a syntax error hides where {found.name} begins or ends. It seems to be {place}. "
            f"{advice.READ_LINES}",
        )
    for other in definitions:
        begins_above = other.start < found.start and other.line == found.line
        ends_above = other.end <= found.start and other.end_line == found.line
        lies_below = other.end > found.end and found.end_line in (other.line, other.end_line)
        if begins_above or ends_above or lies_below:
            raise Refusal(
                "ambiguous",
                f"{found.name} shares {place} with {other.name}, which would be replaced too. {advice.GIVE_ANCHOR}",
            )
