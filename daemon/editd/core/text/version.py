"""Versions, and the claims that name them."""

import re
import stat
from typing import Any, NamedTuple

import xxhash

from editd.core.text.spans import united

PARTIAL = "partial:"
MAX_SPANS = 32

_CLAIM = re.compile(r"(partial:)?([0-9a-f]{16})(?(1)((?::\d{1,12}-\d{1,12})*))")


class Version:
    """Immutable bytes with their hash. `facts` remembers what was costly to learn about them."""

    __slots__ = ("data", "facts", "hash", "size")

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.size = len(data)
        self.hash = hash_of(data)
        self.facts: dict[str, Any] = {}


class State(NamedTuple):
    """What a path holds. For a symlink, the version is its target. For a folder, see `folder_state`."""

    version: Version
    mode: int  # As in stat. A file yet to be created has no type, only the bits that it asks for beyond 0o666.


def hash_of(data: bytes) -> str:
    return xxhash.xxh3_64_hexdigest(data)


def hash_in(state: State | None) -> str | None:
    return state.version.hash if state else None


def size_of(*states: State | None) -> int:
    return sum(state.version.size for state in states if state)


_FOLDER = Version(b"\0folder")


def folder_state(mode: int) -> State:
    """A folder itself, without what is in it. All folders share one version, which no text file has."""
    return State(_FOLDER, stat.S_IFDIR | stat.S_IMODE(mode))


def is_folder(state: State | None) -> bool:
    return state is not None and stat.S_ISDIR(state.mode)


class Claim(NamedTuple):
    """A `known_hash`. `spans` are the byte ranges of content that a coverage token stands for."""

    hash: str
    is_whole: bool
    spans: tuple[tuple[int, int], ...] = ()

    @staticmethod
    def parse(known_hash: str) -> "Claim":
        """A malformed claim names no version, and so is stale."""
        if len(known_hash) > 2000 or not (match := _CLAIM.fullmatch(known_hash)):
            return Claim("", False)
        if not match[3]:
            return Claim(match[2], not match[1])
        pairs = (span.split("-") for span in match[3].split(":")[1:])
        return Claim(match[2], False, tuple((int(start), int(end)) for start, end in pairs))

    def covers(self, start: int, end: int) -> bool:
        return any(first <= start and end <= last for first, last in self.spans)

    def widened(self, start: int, end: int) -> "Claim":
        merged = united((*self.spans, (start, end)))
        widest = sorted(merged, key=lambda span: span[0] - span[1])[:MAX_SPANS]
        return Claim(self.hash, False, tuple(sorted(widest)))

    def token(self) -> str:
        return PARTIAL + self.hash + "".join(f":{start}-{end}" for start, end in self.spans)
