"""Colour, where it is wanted."""

import os

BOLD, DIM, RED, GREEN, YELLOW, MAGENTA, CYAN = "1", "2", "31", "32", "33", "35", "36"
_HUNK_COLORS = {"+": GREEN, "-": RED}


class Paint:
    """Colours text, if the output is a terminal and the user has not turned that off."""

    def __init__(self, when: str = "auto") -> None:
        plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
        self._enabled = when == "always" or (when == "auto" and os.isatty(1) and not plain)

    def __call__(self, color: str, text: str) -> str:
        return f"\x1b[{color}m{text}\x1b[m" if self._enabled and color and text else text

    def diff(self, diff: str) -> str:
        return "\n".join(map(self._diff_line, diff.split("\n"))) if self._enabled else diff

    def _diff_line(self, line: str) -> str:
        if line.startswith(("--- a/", "+++ b/", '--- "a/', '+++ "b/', "--- /", "+++ /", "diff --git ")):
            return self(BOLD, line)
        return self(CYAN if line.startswith("@@") else _HUNK_COLORS.get(line[:1], ""), line)
