"""Counts of changed lines, in the form of `git diff --stat`."""

from editd.protocol import replies
from editd_client.cli.colors import GREEN, RED
from editd_client.cli.job import Job
from editd_client.cli.tables import counted, files

_BAR = 40


def diffstat(job: Job, counts: list[replies.DiffFile]) -> str:
    if not counts:
        return ""
    names = [job.paths.shown(one["path"]) for one in counts]
    most = max(one["added"] + one["removed"] for one in counts)
    name_width, digits, scale = max(map(len, names)), len(str(most)), min(1, _BAR / (most or 1))
    rows = []
    for name, one in zip(names, counts, strict=True):
        added, removed = one["added"], one["removed"]
        plus, minus = (count and max(1, round(count * scale)) for count in (added, removed))
        bar = job.paint(GREEN, "+" * plus) + job.paint(RED, "-" * minus)
        rows.append(f" {name:{name_width}} | {added + removed:{digits}} {bar}".rstrip())
    added, removed = sum(one["added"] for one in counts), sum(one["removed"] for one in counts)
    totals = [f"{files(len(counts))} changed"]
    totals += [f"{counted(added, 'insertion')}(+)"] * bool(added)
    totals += [f"{counted(removed, 'deletion')}(-)"] * bool(removed)
    return "\n".join([*rows, " " + ", ".join(totals)]) + "\n"
