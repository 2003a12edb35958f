"""A definition in a text, as every outliner describes it."""

from collections.abc import Sequence
from typing import NamedTuple

from editd.core.text import lines

MAX_NAME = 200


class Definition(NamedTuple):
    """A function, class, heading, key or the like. Offsets count the bytes of the body, and lines count from 1."""

    kind: str
    name: str  # As the outline shows it: `Login.check`.
    path: tuple[str, ...]  # The names of the definitions around it, then its own: `("Login", "check")`.
    start: int  # Annotations and the signatures of overloads are included.
    end: int
    name_start: int  # Where its own name is written: `check`.
    is_certain: bool  # False if the parser had to guess where it begins or ends.
    doc_start: int | None  # Where its doc comment starts, above `start`.
    line: int
    end_line: int

    def with_doc(self, body: bytes) -> "Definition":
        """The same definition, beginning at its doc comment."""
        if self.doc_start is None:
            return self
        line = self.line - body.count(b"\n", self.doc_start, self.start)
        return self._replace(start=self.doc_start, doc_start=None, line=line)


class Outline(NamedTuple):
    """A text's definitions, in the order in which they begin."""

    definitions: list[Definition]
    unread_line: int | None = None  # Where the parser first lost track, so that definitions may be missing below.

    @property
    def hint(self) -> str | None:
        if self.unread_line is None:
            return None
        return f"Definitions may be missing or cut from line {self.unread_line} on: the parser could not follow it."

    def with_docs(self, body: bytes) -> "Outline":
        """The same outline, with each definition beginning at its doc comment."""
        return self._replace(definitions=[each.with_doc(body) for each in self.definitions])


class Span(NamedTuple):
    """A definition whose lines are yet to be counted."""

    kind: str
    name: str
    path: tuple[str, ...]
    start: int
    end: int
    name_start: int
    is_certain: bool = True
    doc_start: int | None = None


def placed(body: bytes, spans: Sequence[Span]) -> list[Definition]:
    firsts = lines.numbers(body, (span.start for span in spans))
    lasts = lines.numbers(body, (max(span.start, span.end - 1) for span in spans))
    return [
        Definition(*span._replace(name=span.name[:MAX_NAME]), first, last)
        for span, first, last in zip(spans, firsts, lasts, strict=True)
    ]
