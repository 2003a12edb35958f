"""How a method is declared. Dispatch, coercion, MCP schemas, the SDK and the command line all read the declaration.

A method's parameters are the annotated attributes of a `Record`. `Annotated` adds a description and the marks below.
"""

import types
from collections.abc import Callable
from typing import (
    Annotated,
    Any,
    Generic,
    Literal,
    NamedTuple,
    ParamSpec,
    TypeVar,
    Union,
    cast,
    dataclass_transform,
    get_args,
    get_origin,
)

P = ParamSpec("P")
R = TypeVar("R")

REQUIRED: Any = object()
TEXT = object()  # Marks text to be written, for which "" is a value and not "not given".
UNLISTED = object()  # Marks a parameter that MCP schemas leave out.


class Minimum(NamedTuple):
    """Marks a number that must be at least `value`."""

    value: float


class Field(NamedTuple):
    """One parameter, as read from its annotation. `about` is its description in schemas and in --help."""

    name: str
    type: Any  # Without None: every field may be left out if it has a default.
    default: Any
    about: str
    is_text: bool
    is_listed: bool
    minimum: float | None


@dataclass_transform(frozen_default=True)
class Record:
    """Named, typed values with defaults. It stands in for a dataclass, whose import would double a client's start."""

    def __init__(self, **values: Any) -> None:
        self.__dict__.update(values)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.__dict__})"


_FIELDS: dict[type[Record], dict[str, Field]] = {}
_REQUIRED: dict[type[Record], list[str]] = {}


def fields(record: type[Record]) -> dict[str, Field]:
    """A record's fields, in the order of its constructor: inherited ones first."""
    if record not in _FIELDS:
        _FIELDS[record] = {
            name: _field(name, annotation, getattr(record, name, REQUIRED))
            for owner in reversed(record.__mro__[:-2])
            for name, annotation in owner.__annotations__.items()
        }
    return _FIELDS[record]


def required(record: type[Record]) -> list[str]:
    if record not in _REQUIRED:
        _REQUIRED[record] = [name for name, field in fields(record).items() if field.default is REQUIRED]
    return _REQUIRED[record]


def _field(name: str, annotation: Any, default: Any) -> Field:
    kind, *notes = get_args(annotation) if get_origin(annotation) is Annotated else (annotation,)
    if get_origin(kind) in (Union, types.UnionType):
        (kind,) = (choice for choice in get_args(kind) if choice is not type(None))
    about = next((note for note in notes if isinstance(note, str)), "")
    minimum = next((note.value for note in notes if isinstance(note, Minimum)), None)
    return Field(name, kind, default, about, TEXT in notes, UNLISTED not in notes, minimum)


class Method(Generic[P, R]):
    """A method with parameters P and reply R.

    `changes` says that it must not be repeated when its outcome is unknown. `scope` is "file" if it concerns one
    path, "workspace" if it may concern any, and "daemon" if it works before `hello`. One that is `for_person` is
    refused to agents.
    """

    def __init__(
        self,
        name: str,
        params: Callable[P, Record],
        reply: type[R],
        about: str,
        *,
        scope: Literal["file", "workspace", "daemon"] = "workspace",
        changes: bool = False,
        for_person: bool = False,
    ) -> None:
        self.name = name
        self.params = cast(type[Record], params)
        self.reply = reply
        self.about = about
        self.scope = scope
        self.changes = changes
        self.for_person = for_person
