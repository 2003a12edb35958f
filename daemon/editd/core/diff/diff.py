"""Line diffs, as splices and as unified text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rapidfuzz.distance import Indel, Levenshtein, Opcodes, Postfix, Prefix

from editd.core.diff import alignment
from editd.core.text import lines
from editd.core.text.line_index import Lines, lines_of, offsets_of
from editd.core.text.splice import Splice
from editd.core.text.text import shown

CONTEXT = 3
_MAX_KEPT_BYTES = 1 << 20
_STEPS = (lines.STEP, 4096)  # Equal blocks are passed over many times quicker than rapidfuzz compares bytes.
# Lines times differences. Past this, the differing middle counts as one block: the search would hold the GIL too long.
_MAX_WORK = 1 << 30
_MAX_COMPARISONS = 1 << 28  # Of lines, to find the fewest changes. Each takes a bit of memory.
_NEEDS_QUOTES = re.compile(r'[\x00-\x1f"\\\x7f\udc80-\udcff]')


class Block(NamedTuple):
    """Lines `old_start` to `old_end`, from 0, became lines `new_start` to `new_end`."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


_latest_ends: tuple[bytes, bytes, tuple[int, int]] = b"", b"", (0, 0)


def common_ends(a: bytes, b: bytes) -> tuple[int, int]:
    """The lengths of the common prefix, and of the common suffix after it.

    An edit's guard, its checks and its record all ask about the same two texts, so the latest small pair is kept.
    """
    global _latest_ends
    latest_a, latest_b, ends = _latest_ends
    if a is not latest_a or b is not latest_b:
        ends = _common_ends(a, b)
        if len(a) + len(b) <= _MAX_KEPT_BYTES:
            _latest_ends = a, b, ends
    return ends


def _common_ends(a: bytes, b: bytes) -> tuple[int, int]:
    most, prefix, suffix = min(len(a), len(b)), 0, 0
    for step in _STEPS:
        while prefix + step <= most and a.startswith(b[prefix : prefix + step], prefix):
            prefix += step
    prefix += Prefix.similarity(a[prefix : prefix + step], b[prefix : prefix + step])
    most, a_end, b_end = most - prefix, len(a), len(b)
    for step in _STEPS:
        while suffix + step <= most and a.endswith(b[b_end - step : b_end], 0, a_end):
            suffix, a_end, b_end = suffix + step, a_end - step, b_end - step
    step = min(step, most - suffix)
    return prefix, suffix + Postfix.similarity(a[a_end - step : a_end], b[b_end - step : b_end])


def splices_between(old: bytes, new: bytes, *, as_git: bool = False) -> list[Splice]:
    """Splices of whole lines that turn `old` into `new`. With `as_git`, they are the `fewest_changes`."""
    start, a, b, blocks = _compare(old, new, 0, as_git)
    offsets = offsets_of(a, start)
    return [Splice(offsets[i], offsets[j], b"".join(b[k:m])) for i, j, k, m in blocks]


def unified(name: str, old: bytes | None, new: bytes | None, *, as_git: bool = False) -> str:
    """A diff that `git apply` accepts. None is a missing file."""
    if old == new:
        return ""
    before, after = quoted("a/" + name.lstrip("/")), quoted("b/" + name.lstrip("/"))
    tab = "\t" if " " in name else ""
    head = f"--- {'/dev/null' if old is None else before + tab}\n+++ {'/dev/null' if new is None else after + tab}\n"
    if not old and not new:  # Only git's own header can say that an empty file came or went.
        return f"diff --git {before} {after}\n{'new' if old is None else 'deleted'} file mode 100644\n{head}"
    start, a, b, blocks = _compare(old or b"", new or b"", CONTEXT, as_git)
    skipped = lines.count(old or b"", b"\n", 0, start)
    return head + shown(b"".join([part for group in _groups(blocks) for part in _hunk(a, b, group, skipped)]))


def _compare(old: bytes, new: bytes, context: int, as_git: bool) -> tuple[int, Lines, Lines, list[Block]]:
    """The offset of the part that differs, its lines on both sides with `context` around them, and the blocks."""
    prefix, suffix = common_ends(old, new)
    start = lines.backward(old, prefix, context)
    tail = len(old) - lines.forward(old, len(old) - suffix, context + 1)
    a, b = lines_of(old, start, len(old) - tail), lines_of(new, start, len(new) - tail)
    return start, a, b, (fewest_changes if as_git else blocks_between)(a, b)


def gaps(runs: list[alignment.KeptLines], old_size: int, new_size: int) -> Iterator[Block]:
    """The blocks between runs of kept lines."""
    old_at = new_at = 0
    for start, end, shift in (*runs, (old_size, old_size, new_size - old_size)):
        if (start, start + shift) != (old_at, new_at):
            yield Block(old_at, start, new_at, start + shift)
        old_at, new_at = end, end + shift


def blocks_between(a: Lines, b: Lines) -> list[Block]:
    """The blocks in which the lines differ. Of a large text with few changes, only the changed parts become lists."""
    if isinstance(a, list) or isinstance(b, list) or (runs := alignment.kept_runs_if_quick(a, b)) is None:
        return _blocks_between(a[:], b[:])
    return [
        Block(i + part.old_start, i + part.old_end, k + part.new_start, k + part.new_end)
        for i, j, k, m in gaps(runs, len(a), len(b))
        for part in _blocks_between(a[i:j], b[k:m])
    ]


def fewest_changes(a: Lines, b: Lines) -> list[Block]:
    """A diff that keeps as many lines as it can. An ordinary one may call a kept line replaced, to get fewer blocks."""
    if not (isinstance(a, list) and isinstance(b, list)):
        return blocks_between(a, b)
    head, tail = lines.shared_ends(a, b)
    a, b = a[head : len(a) - tail], b[head : len(b) - tail]
    blocks = blocks_between(a, b) if len(a) * len(b) > _MAX_COMPARISONS else _as_blocks(Indel.opcodes(a, b))
    return [Block(i + head, j + head, k + head, m + head) for i, j, k, m in blocks]


def _blocks_between(a: list[bytes], b: list[bytes]) -> list[Block]:
    if len(a) * len(b) > _MAX_WORK:
        most = _MAX_WORK // max(len(a), len(b))
        if Levenshtein.distance(a, b, score_cutoff=most, score_hint=64) > most:
            head, tail = lines.shared_ends(a, b)
            return [Block(head, len(a) - tail, head, len(b) - tail)]
    return _as_blocks(Levenshtein.opcodes(a, b, score_hint=64))


def _as_blocks(opcodes: Opcodes) -> list[Block]:
    """Changes with no equal line between them are one block."""
    blocks: list[Block] = []
    for tag, i, j, k, m in opcodes.as_list():
        if tag == "equal":
            continue
        if blocks and blocks[-1].old_end == i:
            i, _, k, _ = blocks.pop()
        blocks.append(Block(i, j, k, m))
    return blocks


def _groups(blocks: list[Block]) -> list[list[Block]]:
    groups: list[list[Block]] = []
    for block in blocks:
        if groups and block.old_start - groups[-1][-1].old_end <= 2 * CONTEXT:
            groups[-1].append(block)
        else:
            groups.append([block])
    return groups


def _hunk(a: Lines, b: Lines, group: list[Block], skipped: int) -> Iterator[bytes]:
    first, last = group[0], group[-1]
    above, below = min(CONTEXT, first.old_start), min(CONTEXT, len(a) - last.old_end)
    old = _range(skipped + first.old_start - above, skipped + last.old_end + below)
    new = _range(skipped + first.new_start - above, skipped + last.new_end + below)
    yield f"@@ -{old} +{new} @@\n".encode()
    at = first.old_start - above
    for i, j, k, m in group:
        yield _marked(b" ", a[at:i])
        yield _marked(b"-", a[i:j])
        yield _marked(b"+", b[k:m])
        at = j
    yield _marked(b" ", a[at : at + below])


def _range(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"


def _marked(mark: bytes, some: list[bytes]) -> bytes:
    if not some:
        return b""
    marked = mark + mark.join(some)
    return marked if marked.endswith(b"\n") else marked + b"\n\\ No newline at end of file\n"


def quoted(name: str) -> str:
    """A name as git writes it in a diff."""
    if not _NEEDS_QUOTES.search(name):
        return name
    return '"' + _NEEDS_QUOTES.sub(lambda match: f"\\{ord(match[0]) & 0xFF:03o}", name) + '"'
