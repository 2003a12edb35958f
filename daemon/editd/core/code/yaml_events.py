"""YAML as PyYAML's parser reads it. Only events are produced: no object is built, so any tag is safe and valid.

PyYAML knows YAML 1.1. What it rejects goes to tree-sitter's grammar, which knows YAML 1.2 but explains no error. If
that accepts the text, PyYAML gets it again with letters in place of the scalars, where the versions differ most.
"""

import re
from collections.abc import Iterator

import yaml

from editd.core.code import grammars
from editd.core.text.text import shown

_MAX_DEPTH = 200  # The parser's time grows with the square of the depth.
_SECONDS = 0.5
_MAX_GRAMMAR_LINES = 32_000  # It counts lines in 16 bits.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_PRINTABLE = bytes(byte if 0x20 <= byte < 0x7F or byte in b"\t\r\n" else ord("x") for byte in range(256))


class Invalid(Exception):
    """The text is not YAML. `offset` is the likely cause."""

    def __init__(self, message: str, offset: int) -> None:
        super().__init__(message)
        self.offset = offset


class Unreadable(ValueError):
    """The text may be YAML, but its events cannot be had."""


_Event = tuple[yaml.Event, int, int]


def events(body: bytes) -> list[_Event]:
    """Each event, with its start and end in `body`. It raises Invalid or Unreadable.

    The parser is given one ASCII letter for each other byte, so that it counts bytes. Take text from `body`.
    """
    text = body.translate(_PRINTABLE)
    try:
        return list(_parsed(text))
    except Invalid:
        if (plainer := _with_plain_scalars(text)) is None:
            raise
    try:
        return list(_parsed(plainer))
    except Invalid:
        raise Unreadable from None


def _with_plain_scalars(text: bytes) -> bytes | None:
    """None if the text is not YAML 1.2 either."""
    if (tree := grammars.parse("yaml", text, _SECONDS)) is None:
        raise Unreadable
    if tree.root_node.has_error and text.count(b"\n") < _MAX_GRAMMAR_LINES:
        return None
    plainer, pending = bytearray(text), [tree.root_node]
    while pending:
        node = pending.pop()
        if node.type in ("plain_scalar", "anchor_name", "alias_name"):
            plainer[node.start_byte : node.end_byte] = re.sub(rb"\S", b"x", text[node.start_byte : node.end_byte])
        else:
            pending += node.children
    return bytes(plainer)


def _parsed(text: bytes) -> Iterator[_Event]:
    depth = 0
    try:
        for event in yaml.parse(text.decode(), _LOADER):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > _MAX_DEPTH:
                raise Unreadable
            assert event.start_mark
            assert event.end_mark
            yield event, event.start_mark.index, event.end_mark.index
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):
            raise Unreadable from None
        found_at = error.problem_mark.index if error.problem_mark else 0
        # A bracket, quote or key that is left open is only noticed further down.
        is_left_open = any(word in (error.context or "") for word in ("flow", "quoted", "simple key"))
        cause = error.context_mark.index if is_left_open and error.context_mark else found_at
        raise Invalid(" ".join(filter(None, (error.problem, error.context))), cause) from None


def validate(body: bytes) -> None:
    """Raises as `events` does, and also for an alias with no anchor and for a key that a mapping has twice."""
    anchors: set[str | None] = set()
    around: list[_Mapping | None] = [None]  # None stands for a list, or for the document.
    for event, start, end in events(body):
        if isinstance(event, yaml.CollectionEndEvent):
            around.pop()
        if not isinstance(event, yaml.NodeEvent):
            continue
        if isinstance(event, yaml.AliasEvent) and event.anchor not in anchors:
            raise Invalid(f"the alias {shown(body[start:end][:60])} has no anchor above it", start)
        anchors.add(event.anchor)
        if mapping := around[-1]:
            mapping.add(body[start:end] if isinstance(event, yaml.ScalarEvent) else None, start)
        if isinstance(event, yaml.CollectionStartEvent):
            around.append(_Mapping() if isinstance(event, yaml.MappingStartEvent) else None)


class _Mapping:
    """The keys of one mapping so far, as they are written."""

    def __init__(self) -> None:
        self._keys: set[bytes] = set()
        self._expects_key = True

    def add(self, scalar: bytes | None, start: int) -> None:
        """Takes the mapping's next key or value. Merge keys (`<<`) may be repeated."""
        if self._expects_key and scalar and scalar != b"<<":
            if scalar in self._keys:
                raise Invalid(f"duplicate key {shown(scalar[:60])}", start)
            self._keys.add(scalar)
        self._expects_key = not self._expects_key
