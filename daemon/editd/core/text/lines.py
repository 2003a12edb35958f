"""Lines and offsets in a body. A line ends at LF, and nowhere else.

A scan of a large text goes in steps: one long call would hold the GIL, and with it every other client.
"""

from collections.abc import Iterable, Iterator
from io import BytesIO

STEP = 1 << 16


def count(body: bytes, part: bytes, start: int = 0, end: int | None = None) -> int:
    """How often `part`, which must not overlap itself, occurs."""
    end = len(body) if end is None else end
    if end - start <= STEP:
        return body.count(part, start, end)
    return sum(body.count(part, at, min(at + STEP + len(part) - 1, end)) for at in range(start, end, STEP))


def find(body: bytes, part: bytes, start: int = 0, end: int | None = None) -> int:
    end = len(body) if end is None else end
    step = max(STEP, 4 * len(part))
    for at in range(start, end, step):
        if (found := body.find(part, at, min(at + step + len(part) - 1, end))) >= 0:
            return found
    return -1


def total(body: bytes) -> int:
    return count(body, b"\n") + (not body.endswith(b"\n") and body != b"")


def split(body: bytes) -> list[bytes]:
    """The lines, with their breaks."""
    stream = BytesIO(body)
    found: list[bytes] = []
    while some := stream.readlines(STEP):
        found += some
    return found


def shared_ends(a: list[bytes], b: list[bytes]) -> tuple[int, int]:
    """With how many equal lines both begin, and with how many of the rest both end."""
    most = min(len(a), len(b))
    head = next((n for n in range(most) if a[n] != b[n]), most)
    return head, next((n for n in range(most - head) if a[-1 - n] != b[-1 - n]), most - head)


def start_of(body: bytes, offset: int) -> int:
    """Where the line that holds `offset` starts."""
    return body.rfind(b"\n", 0, offset) + 1


def end_of(body: bytes, offset: int) -> int:
    """Where the line that holds `offset` ends, after its break."""
    return body.find(b"\n", offset) + 1 or len(body)


def forward(body: bytes, offset: int, lines: int) -> int:
    """The offset after `lines` further breaks, or the end."""
    for step in (STEP, 1024):
        while lines > 8 and offset < len(body) and (inside := body.count(b"\n", offset, offset + step)) < lines:
            offset, lines = offset + step, lines - inside
    while lines > 0 and offset < len(body):
        offset, lines = end_of(body, offset), lines - 1
    return min(offset, len(body))


def backward(body: bytes, offset: int, lines: int) -> int:
    """The start of the line `lines` above the one that holds `offset`."""
    offset = start_of(body, offset)
    for _ in range(lines):
        offset = start_of(body, max(offset - 1, 0))
    return offset


def numbers(body: bytes, offsets: Iterable[int]) -> Iterator[int]:
    """The line number of each offset. It is quickest if they ascend."""
    line, at = 1, 0
    for offset in offsets:
        line += count(body, b"\n", at, offset) if offset >= at else -count(body, b"\n", offset, at)
        at = offset
        yield line


def number(body: bytes, offset: int) -> int:
    return count(body, b"\n", 0, offset) + 1


def break_at(body: bytes, offset: int) -> bytes:
    """The break of the line that holds `offset`; for a last line without one, that of the line before."""
    end = body.find(b"\n", offset)
    if end < 0:
        end = body.rfind(b"\n")
    return b"\r\n" if end > 0 and body[end - 1] == 0x0D else b"\n"


def with_breaks(text: bytes, line_break: bytes) -> bytes:
    """`text`, with each bare LF as `line_break`."""
    return text if line_break == b"\n" else text.replace(b"\r\n", b"\n").replace(b"\n", line_break)


def with_lf(text: bytes) -> bytes:
    """`text`, with each CRLF and each lone CR as LF."""
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
