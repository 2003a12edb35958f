"""YAML as PyYAML's parser reads it. Only events are produced: no object is built, so any tag is safe and valid."""

from collections.abc import Iterator

import yaml

from editd.core.text.text import shown

_MAX_DEPTH = 200  # The parser's time grows with the square of the depth.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_PRINTABLE = bytes(byte if 0x20 <= byte < 0x7F or byte in b"\t\r\n" else ord("x") for byte in range(256))


class Invalid(Exception):
    """The text is not YAML. `offset` is the likely cause, and `found_at` is where the parser gave up."""

    def __init__(self, message: str, offset: int, found_at: int) -> None:
        super().__init__(message)
        self.offset, self.found_at = offset, found_at


def events(body: bytes) -> Iterator[tuple[yaml.Event, int, int]]:
    """Each event, with its start and end in `body`. It raises Invalid, or RecursionError if the nesting is too deep.

    The parser is given one ASCII letter for each other byte, so that it counts bytes. Take text from `body`.
    """
    depth = 0
    try:
        for event in yaml.parse(body.translate(_PRINTABLE).decode(), _LOADER):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > _MAX_DEPTH:
                raise RecursionError
            assert event.start_mark
            assert event.end_mark
            yield event, event.start_mark.index, event.end_mark.index
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):
            raise RecursionError from None
        found_at = error.problem_mark.index if error.problem_mark else 0
        # A bracket, quote or key that is left open is only noticed further down.
        is_left_open = any(word in (error.context or "") for word in ("flow", "quoted", "simple key"))
        cause = error.context_mark.index if is_left_open and error.context_mark else found_at
        raise Invalid(" ".join(filter(None, (error.problem, error.context))), cause, found_at) from None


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
            raise Invalid(f"the alias {shown(body[start:end][:60])} has no anchor above it", start, start)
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
                raise Invalid(f"duplicate key {shown(scalar[:60])}", start, start)
            self._keys.add(scalar)
        self._expects_key = not self._expects_key
