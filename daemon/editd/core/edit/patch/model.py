"""What both kinds of patch are parsed into, and the cursor that their parsers share."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile

from editd.core.text import lines
from editd.core.text.text import shown
from editd.protocol.errors import Refusal

KEEP, REMOVE, ADD = b" ", b"-", b"+"
NUMBERS = re.compile(rb"@@ ?-(\d{1,12})(?:,(\d{1,12}))? \+\d{1,12}(?:,(\d{1,12}))? ?@@")
BAD_ROW = "each line of a hunk starts with a space, '-' or '+'"


@dataclass
class Hunk:
    """Some lines of a file with a change to them, and what the patch says of their place."""

    line: int  # In the patch.
    rows: list[tuple[bytes, bytes]] = field(default_factory=list)  # A mark and a line.
    number: int | None = None  # Of its first line in the old file; without old lines, of the line that it follows.
    headings: list[bytes] = field(default_factory=list)  # The text on its `@@` lines, the outermost first.
    at_end: bool = False  # Its old lines are the last of the file.
    is_enveloped: bool = False  # It comes from a `*** Begin Patch` block.

    @cached_property
    def old(self) -> tuple[bytes, ...]:
        """The lines that it expects in the file. Ask only once the hunk is parsed."""
        return tuple(line for mark, line in self.rows if mark != ADD)

    @property
    def new(self) -> tuple[bytes, ...]:
        return tuple(line for mark, line in self.rows if mark != REMOVE)

    def leading(self, mark: bytes) -> list[bytes]:
        """The lines of the first rows, as far as they have that mark."""
        return [line for _, line in takewhile(lambda row: row[0] == mark, self.rows)]

    def trailing(self, mark: bytes) -> list[bytes]:
        return [line for _, line in takewhile(lambda row: row[0] == mark, reversed(self.rows))][::-1]

    def without_last_blank(self) -> "Hunk | None":
        """The hunk as Codex also reads it: a last old line that is blank stands for the end of the file."""
        if not self.is_enveloped or len(self.old) < 2 or not is_blank(self.old[-1]):
            return None
        added = [(ADD, line) for line in self.trailing(ADD)]
        *rows, (mark, blank) = self.rows[: len(self.rows) - len(added)]
        return replace(self, rows=rows + [(ADD, blank)] * (mark == KEEP and bool(added)) + added, at_end=True)

    def take(self, source: "PatchLines") -> None:
        """Adds the source's next line. An empty one is context whose space was stripped."""
        line = source.peek()
        if line.startswith(b"\\"):
            if not self.rows:
                raise source.error("'\\ No newline at end of file' must follow a line of the hunk")
            self.rows[-1] = (self.rows[-1][0], self.rows[-1][1].removesuffix(b"\n"))
            self.at_end = True
        else:
            self.rows.append((KEEP, line) if is_blank(line) else (line[:1], line[1:]))
        source.next()


@dataclass
class FilePatch:
    """What a patch does to one file. If the two names differ, the file is renamed or copied."""

    old: str | None  # None for a new file.
    new: str | None  # None for a deleted file.
    hunks: list[Hunk] = field(default_factory=list)
    is_executable: bool | None = None
    is_copy: bool = False
    is_from_git: bool = False  # It has an index line, which only git can work out.
    shows_content: bool = True  # Whether a deletion lists the lines that it deletes.


class PatchLines:
    """A patch's lines, with a cursor. Its errors name the line at the cursor."""

    def __init__(self, patch: bytes) -> None:
        self.lines = lines.split(patch if patch.endswith(b"\n") else patch + b"\n")
        self.at = 0

    def peek(self, ahead: int = 0) -> bytes:
        """A line with its break, or nothing at the end."""
        return self.lines[self.at + ahead] if self.at + ahead < len(self.lines) else b""

    def next(self) -> bytes:
        self.at += 1
        return self.lines[self.at - 1]

    def error(self, problem: str) -> Refusal:
        number = min(self.at + 1, len(self.lines))
        line = shown(self.lines[number - 1][:80]).rstrip("\r\n")
        message = f"The patch does not parse at line {number} ({line!r}): {problem}."
        return Refusal("invalid_params", message, line=number)


def is_blank(line: bytes) -> bool:
    return line in (b"\n", b"\r\n")


def is_row(line: bytes) -> bool:
    return line[:1] in (KEEP, REMOVE, ADD, b"\\") or is_blank(line)
