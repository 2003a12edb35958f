"""A text's lines by number. A list of them takes twice the text's size, so a large text gets only their offsets."""

from array import array
from collections.abc import Iterator, Sequence
from io import BytesIO
from itertools import accumulate, chain, islice
from typing import overload

from editd.core.text import lines

_MAX_SPLIT_BYTES = 1 << 20
_LINES_A_STEP = 2000


class _Lazy(Sequence[bytes]):
    """Lines that are made when they are asked for. A slice of them is a list, and has no step."""

    def _between(self, start: int, stop: int) -> list[bytes]:
        raise NotImplementedError

    @overload
    def __getitem__(self, index: int) -> bytes: ...

    @overload
    def __getitem__(self, index: slice) -> list[bytes]: ...

    def __getitem__(self, index: int | slice) -> bytes | list[bytes]:
        if isinstance(index, slice):
            start, stop, _ = index.indices(len(self))
            return self._between(start, stop) if start < stop else []
        number = range(len(self))[index]
        return self._between(number, number + 1)[0]

    def __iter__(self) -> Iterator[bytes]:
        return chain.from_iterable(self[at : at + _LINES_A_STEP] for at in range(0, len(self), _LINES_A_STEP))


class _Indexed(_Lazy):
    def __init__(self, body: bytes, start: int, end: int) -> None:
        self._body, self.offsets = body, array("I" if len(body) < 1 << 32 else "Q", [start])
        stream = BytesIO(body)
        stream.seek(start)
        while self.offsets[-1] < end:
            ends = accumulate(map(len, stream.readlines(lines.STEP)), initial=self.offsets[-1])
            self.offsets.extend(islice(ends, 1, None))
        while self.offsets[-1] > end:
            self.offsets.pop()

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def _between(self, start: int, stop: int) -> list[bytes]:
        return lines.split(self._body[self.offsets[start] : self.offsets[stop]])


class _Reversed(_Lazy):
    def __init__(self, forwards: _Lazy) -> None:
        self._forwards, self._count = forwards, len(forwards)

    def __len__(self) -> int:
        return self._count

    def _between(self, start: int, stop: int) -> list[bytes]:
        return self._forwards[self._count - stop : self._count - start][::-1]


Lines = list[bytes] | _Lazy


def lines_of(body: bytes, start: int = 0, end: int | None = None) -> Lines:
    """The lines, with their breaks. `start` and `end` lie between lines."""
    end = len(body) if end is None else end
    return lines.split(body[start:end]) if end - start <= _MAX_SPLIT_BYTES else _Indexed(body, start, end)


def offsets_of(some: Lines, start: int = 0) -> Sequence[int]:
    """Where each line starts, and where the last one ends, for what `lines_of` gave with that `start`."""
    return some.offsets if isinstance(some, _Indexed) else list(accumulate(map(len, some), initial=start))


def backwards(some: Lines) -> Lines:
    return some[::-1] if isinstance(some, list) else _Reversed(some)
