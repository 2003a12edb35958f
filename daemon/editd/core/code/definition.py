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
    start: int  # Decorators and attributes are included.
    end: int
    name_start: int  # Where its own name is written: `check`.
    is_certain: bool  # False if the parser had to guess where it begins or ends.
    line: int
    end_line: int


class Outline(NamedTuple):
    """A text's definitions, in the order in which they begin."""

    definitions: list[Definition]
    unread_line: int | None = None  # Where the parser first lost track, so that definitions may be missing below.


class Span(NamedTuple):
    """A definition whose lines are yet to be counted."""

    kind: str
    name: str
    path: tuple[str, ...]
    start: int
    end: int
    name_start: int
    is_certain: bool = True


def placed(body: bytes, spans: Sequence[Span]) -> list[Definition]:
    firsts = lines.numbers(body, (span.start for span in spans))
    lasts = lines.numbers(body, (max(span.start, span.end - 1) for span in spans))
    return [
        Definition(*span._replace(name=span.name[:MAX_NAME]), first, last)
        for span, first, last in zip(spans, firsts, lasts, strict=True)
    ]
