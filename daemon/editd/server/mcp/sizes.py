"""How large a result may be for one host."""

from typing import NamedTuple

DEFAULT = 100_000
FOR_CUTTING_HOSTS = 30_000

# The starts of the names in `clientInfo` of the hosts that cut a long result, and the smallest size at which one does.
_CUTTING_HOSTS = ("claude-code", "codex", "gemini", "opencode")
_HOSTS_CUT_AT = 40_000
_MIN_RESULT = 1000  # Less would not hold a first line that says what was left out.
_MIN_HEADER, _MAX_HEADER = 500, 1000


class Sizes(NamedTuple):
    """`max_size` is in bytes. `host_cuts_at` is where the host itself cuts a result, if it is known to."""

    max_size: int
    host_cuts_at: int | None = None

    @classmethod
    def for_host(cls, name: str, chosen: int | None) -> "Sizes":
        """`chosen` is the relay's --max-size. Whoever sets it knows the host's limit, and may have raised it."""
        if chosen or not name.lower().startswith(_CUTTING_HOSTS):
            return cls(chosen or DEFAULT)
        return cls(FOR_CUTTING_HOSTS, _HOSTS_CUT_AT)

    @property
    def result(self) -> int:
        """For all of a result's text."""
        return max(self.max_size, _MIN_RESULT)

    @property
    def text(self) -> int:
        """For a page of a file's text, which leaves room for the first line."""
        header = min(max(self.max_size // 20, _MIN_HEADER), _MAX_HEADER)
        return min(self.max_size, self.result - header)

    def of_read(self, max_size: int, is_outline: bool) -> int:
        """A read's own `max_size` is that of its text, so the first line comes on top."""
        return max(max_size, _MIN_RESULT) if is_outline else max_size + _MAX_HEADER

    def is_cut_by_host(self, size: int) -> bool:
        return self.host_cuts_at is not None and size > self.host_cuts_at
