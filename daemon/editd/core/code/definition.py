"""A definition in a text, as every outliner describes it."""

from typing import NamedTuple

MAX_NAME = 200


class Definition(NamedTuple):
    """A function, class, heading, key or the like. Offsets count the bytes of the body, and lines count from 1."""

    kind: str
    name: str  # As the outline shows it: `Login.check`.
    path: tuple[str, ...]  # The names of the definitions around it, then its own: `("Login", "check")`.
    start: int  # Decorators and attributes are included.
    end: int
    line: int
    end_line: int
    name_start: int  # Where its own name is written: `check`.
