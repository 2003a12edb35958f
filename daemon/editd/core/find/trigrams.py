"""A small signature of a text, which shows that some clues do not occur in it.

Each three consecutive bytes are hashed to one bit. Case is ignored, and all digits count as the same. The bits are
then folded in half for as long as most stay clear, so a signature's size suits its text. Most take under 1 KB.
"""

from typing import NamedTuple

from editd.core.find.clues import Run

_MIN_ORDER, _MAX_ORDER = 6, 15
_MULTIPLIER = 0x9E3779B1
_MAX_FILL = 0.45
_STEP = 1 << 16
_ALIKE = bytes(range(256)).lower().translate(bytes.maketrans(b"123456789", b"0" * 9))


class Signature(NamedTuple):
    absent: int  # Has a bit set if no trigram of the text hashes to it.
    order: int  # There are 2 ** order bits.


ANYTHING = Signature(0, _MIN_ORDER)  # Rules nothing out.


def sign(data: bytes) -> Signature:
    import numpy

    seen = numpy.zeros(1 << _MAX_ORDER, numpy.bool_)
    for at in range(0, len(data) - 2, _STEP):
        piece = data[at : at + _STEP + 2].translate(_ALIKE) + b"\0"
        # Overlapping words of four bytes. The shift in the multiplier drops the fourth.
        words = numpy.ndarray((len(piece) - 3,), "<u4", piece, strides=(1,))
        hashes = words * numpy.uint32((_MULTIPLIER << 8) & 0xFFFFFFFF)
        seen[(hashes >> numpy.uint32(32 - _MAX_ORDER)).astype(numpy.intp)] = True
    bits, order = int.from_bytes(numpy.packbits(seen, bitorder="little").tobytes(), "little"), _MAX_ORDER
    while order > _MIN_ORDER and (half := _folded(bits, order)).bit_count() <= _MAX_FILL * (1 << order - 1):
        bits, order = half, order - 1
    return Signature(bits ^ ((1 << (1 << order)) - 1), order)


def needed_bits(runs: list[Run]) -> dict[int, int]:
    """For each order, the bits that are not absent from the signature of any text that holds all these runs."""
    bits = 0
    for run in runs:
        places = [set(values.translate(_ALIKE)) for values in run]
        for three in zip(places, places[1:], places[2:], strict=False):
            if all(len(values) == 1 for values in three):
                word = int.from_bytes(bytes(min(values) for values in three), "little")
                bits |= 1 << (((word * _MULTIPLIER << 8) & 0xFFFFFFFF) >> (32 - _MAX_ORDER))
    needed = {}
    for order in range(_MAX_ORDER, _MIN_ORDER - 1, -1):
        needed[order], bits = bits, _folded(bits, order)
    return needed


def _folded(bits: int, order: int) -> int:
    half = 1 << order - 1
    return (bits >> half) | (bits & ((1 << half) - 1))
