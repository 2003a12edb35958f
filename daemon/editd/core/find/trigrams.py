"""A small signature of a text, which shows that some clues do not occur in it.

Each three consecutive bytes are hashed to one bit. Case is ignored, and all digits count as the same. A signature has
so many bits that most stay clear, so its size suits its text. Most take 1 KB or less.
"""

import re
from typing import NamedTuple

from editd.core.find.clues import Run
from editd.core.find.syntax import OTHER_CASES_OF_ASCII

_MIN_ORDER, _MAX_ORDER = 6, 17
_MULTIPLIER = 0x3779B100  # Its last byte is 0, so that the fourth byte of a word drops out of the product.
_BITS_A_TRIGRAM = 3
_BYTES_A_TRIGRAM = 64  # A large file counts as having at least so many, since it costs much to let it through.
_STEP = 1 << 16
_OTHER_CASE = re.compile(b"|".join(OTHER_CASES_OF_ASCII.values()))
_ALIKE = bytes(range(256)).lower().translate(bytes.maketrans(b"123456789", b"0" * 9))


class Signature(NamedTuple):
    absent: int  # Has a bit set if no trigram of the text hashes to it.
    order: int  # There are 2 ** order bits.


ANYTHING = Signature(0, _MIN_ORDER)  # Rules nothing out.
NOTHING = Signature((1 << (1 << _MIN_ORDER)) - 1, _MIN_ORDER)  # Rules out any clue that has a trigram.


def sign(data: bytes) -> Signature:
    """For a text that clues apply to."""
    import numpy

    if not data.isascii() and _OTHER_CASE.search(data):
        return ANYTHING
    finest = _order_for(len(data))
    seen = numpy.zeros(1 << finest, numpy.bool_)
    for at in range(0, len(data) - 2, _STEP):
        piece = data[at : at + _STEP + 2].translate(_ALIKE) + b"\0"
        words = numpy.ndarray((len(piece) - 3,), "<u4", piece, strides=(1,))  # Of four bytes, overlapping.
        seen[(words * numpy.uint32(_MULTIPLIER) >> numpy.uint32(32 - finest)).astype(numpy.intp)] = True
    hashes = numpy.flatnonzero(seen)
    order = _order_for(max(len(hashes), len(data) // _BYTES_A_TRIGRAM))
    absent = numpy.ones(1 << order, numpy.bool_)
    absent[hashes >> finest - order] = False  # A product's top bits are its best.
    return Signature(int.from_bytes(numpy.packbits(absent, bitorder="little").tobytes(), "little"), order)


def needed_bits(runs: list[Run]) -> dict[int, int]:
    """For each order, the bits that are not absent from the signature of any text that holds all these runs."""
    hashes = set()
    for run in runs:
        places = [set(values.translate(_ALIKE)) for values in run]
        for three in zip(places, places[1:], places[2:], strict=False):
            if all(len(values) == 1 for values in three):
                hashes.add(int.from_bytes(bytes(map(min, three)), "little") * _MULTIPLIER & 0xFFFFFFFF)
    return {order: sum({1 << (hash >> 32 - order) for hash in hashes}) for order in range(_MIN_ORDER, _MAX_ORDER + 1)}


def _order_for(trigrams: int) -> int:
    return min(max((_BITS_A_TRIGRAM * trigrams).bit_length(), _MIN_ORDER), _MAX_ORDER)
