"""What the daemon has done since it started, for `stats`."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Counters:
    """Reads by form, refusals by kind, and totals."""

    reads: Counter[str] = field(default_factory=Counter)
    refusals: Counter[str] = field(default_factory=Counter)
    bytes_saved: int = 0
    changes: int = 0
    rebases: int = 0
