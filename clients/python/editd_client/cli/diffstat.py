"""Counts of changed lines, in the form of `git diff --stat`."""

from typing import NamedTuple

from editd_client.cli.colors import GREEN, RED
from editd_client.cli.job import Job
from editd_client.cli.tables import counted, files

_BAR = 40


class Counted(NamedTuple):
    """One file's added and removed lines."""

    path: str
    added: int
    removed: int

    @staticmethod
    def in_diff(path: str, diff: str) -> "Counted":
        marks = [line[:1] for line in diff.partition("\n@@")[2].split("\n")]
        return Counted(path, marks.count("+"), marks.count("-"))


def diffstat(job: Job, counts: list[Counted]) -> str:
    if not counts:
        return ""
    names = [job.paths.shown(one.path) for one in counts]
    most = max(one.added + one.removed for one in counts)
    name_width, digits, scale = max(map(len, names)), len(str(most)), min(1, _BAR / (most or 1))
    rows = []
    for name, (_, added, removed) in zip(names, counts, strict=True):
        plus, minus = (count and max(1, round(count * scale)) for count in (added, removed))
        bar = job.paint(GREEN, "+" * plus) + job.paint(RED, "-" * minus)
        rows.append(f" {name:{name_width}} | {added + removed:{digits}} {bar}".rstrip())
    added, removed = sum(one.added for one in counts), sum(one.removed for one in counts)
    totals = [f"{files(len(counts))} changed"]
    totals += [f"{counted(added, 'insertion')}(+)"] * bool(added)
    totals += [f"{counted(removed, 'deletion')}(-)"] * bool(removed)
    return "\n".join([*rows, " " + ", ".join(totals)]) + "\n"
