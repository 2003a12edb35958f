"""The calls that were refused once, and pass when they are sent again."""

import hashlib

from editd.core.bounded import Bounded

_MAX_CALLS = 1000


class Repeats:
    """Keeps a digest of each call and never its text, until that agent's next prompt."""

    def __init__(self) -> None:
        self._refused: Bounded[tuple[str, bytes], None] = Bounded(_MAX_CALLS)

    def was_refused(self, name: str, call: object) -> bool:
        """Two calls are the same if their `repr` is."""
        return any(agent == name for agent, _ in self._refused) and (name, _digest(call)) in self._refused

    def note_refused(self, name: str, call: object) -> None:
        self._refused[name, _digest(call)] = None

    def on_prompt(self, name: str) -> None:
        for key in [key for key in self._refused if key[0] == name]:
            del self._refused[key]


def _digest(call: object) -> bytes:
    return hashlib.blake2b(repr(call).encode(errors="replace"), digest_size=16).digest()
