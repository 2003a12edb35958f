"""Renders git's diff of one file as a `*** Begin Patch` block, and tells what Codex would make of that."""

import re
from typing import NamedTuple


class Hunk(NamedTuple):
    heading: str
    rows: list[str]


def hunks_of(diff: str, text: str, *, with_headings: bool) -> list[Hunk]:
    """The heading is git's, the nearest line above that starts with a letter, unless that is above the hunk before."""
    hunks: list[Hunk] = []
    lines, end = text.split("\n"), 0
    for line in diff.split("\n")[:-1]:
        if numbers := re.match(r"@@ -(\d+)(?:,(\d+))?", line):
            start = int(numbers[1]) - 1
            headings = [above for above in lines[end:start] if above[:1].isalpha() and with_headings]
            hunks.append(Hunk(headings[-1] if headings else "", []))
            end = start + int(numbers[2] or 1)
        else:
            hunks[-1].rows.append(line)
    return hunks


def rendered(name: str, hunks: list[Hunk]) -> str:
    body = [line for heading, rows in hunks for line in (f"@@ {heading}".strip(), *rows)]
    return "\n".join(["*** Begin Patch", f"*** Update File: {name}", *body, "*** End Patch", ""])


def applied(text: str, hunks: list[Hunk]) -> str | None:
    """Codex's rule, without its leniency about spaces: the first match below the heading and the hunk before."""
    rest, done = "\n" + text, ""
    for heading, rows in hunks:
        old, new = ("".join(f"\n{row[1:]}" for row in rows if row[0] != other) for other in "+-")
        if heading:
            above, found, rest = rest.partition(f"\n{heading}\n")
            done, rest = done + above + found[:-1], found[-1:] + rest
        above, found, rest = rest.partition(f"{old}\n")
        if not found:
            return None
        done, rest = done + above + new, "\n" + rest
    return (done + rest)[1:]
