"""Pages whose line numbers count towards their size, as they do over MCP."""

from collections.abc import Callable

from editd.core.read.reading import Reading


def numbered_within(read_up_to: Callable[[int], Reading], max_size: int) -> Reading:
    """`read_up_to` takes a size before line numbers. With short lines, the numbers are most of a page."""
    size = max_size
    while True:
        reading = read_up_to(size)
        sent = len(reading.reply.get("content", "").encode())
        if sent <= max_size or size == 1:
            return reading
        size = max(size * max_size // sent, 1)
