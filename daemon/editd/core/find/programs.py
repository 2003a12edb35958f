"""Compiled RE2 patterns, run in calls of bounded length.

A call into RE2 cannot be interrupted. At worst it takes time in proportion to the text's length times the program's
size, so a search goes through a large text in windows of whole lines, and can be stopped between them. Where one line,
or the text of a match across lines, is too long for a window, the `Runner` is told so.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from editd.core.text.text import shown
from editd.protocol import advice
from editd.protocol.errors import Refusal

Spans: TypeAlias = list[tuple[int, int]]  # Of a match, and then of its groups. (-1, -1) if a group took no part.
Call: TypeAlias = Callable[[bytes, int, int], Any]  # The search, match or fullmatch of a compiled pattern.

_STEPS_A_CALL = 100_000_000  # The slowest patterns take about 10 ns for each byte and instruction.


def spans_of(call: Call, body: bytes, start: int, end: int) -> Spans | None:
    if (match := call(body, start, end)) is None:
        return None
    return [match.span(group) for group in range(match.re.groups + 1)] if match.re.groups else [match.span()]


class Runner:
    """Makes the calls into RE2. This one just makes them; `system.stopper` has one that can be stopped."""

    def check(self) -> None:
        """Called in any long loop. It raises if the search should end."""

    def run(self, call: Call, body: bytes, start: int, end: int, may_take_long: bool) -> Spans | None:
        return spans_of(call, body, start, end)


class Compiler(NamedTuple):
    """What all the forms of one pattern share."""

    runner: Runner
    flags: str = ""
    multiline: bool = False
    groups: bool = False

    def compile(self, source: str, *, longest: bool = False) -> "Program":
        import re2

        options = re2.Options()
        options.never_nl, options.never_capture = not self.multiline, not self.groups
        options.longest_match, options.log_errors = longest, False
        try:
            return Program(re2.compile((self.flags + source).encode(), options), self.runner, self.multiline)
        except re2.error as error:
            reason = shown(error.args[0]) if isinstance(error.args[0], bytes) else str(error)
            raise Refusal(
                "invalid_params",
                f"The pattern is not valid ({reason[:200]}). It is RE2, without look-around or backreferences. "
                f"{advice.ESCAPE}",
            ) from None


class Program:
    """One compiled form of a pattern. Any thread may use it, and RE2 lets other threads run while it scans."""

    def __init__(self, regex: Any, runner: Runner, multiline: bool) -> None:
        self._regex, self._runner, self._multiline = regex, runner, multiline
        self.size: int = regex.programsize
        self._window = _STEPS_A_CALL // self.size
        self.group_count: int = regex.groups
        self.group_names: dict[str, int] = {shown(name): number for name, number in regex.groupindex.items()}

    def search(self, body: bytes, start: int, end: int) -> Spans | None:
        """The first match between two offsets. Anchors and boundaries still see what lies outside them."""
        while end - start > self._window and not self._multiline:
            cut = body.rfind(b"\n", start, start + self._window)
            if cut < 0 and (cut := body.find(b"\n", start, end)) < 0:
                break
            if found := self._run(self._regex.search, body, start, cut):
                return found
            start = cut + 1
        return self._run(self._regex.search, body, start, end)

    def match(self, body: bytes, start: int, end: int) -> Spans | None:
        return self._run(self._regex.match, body, start, end)

    def fullmatch(self, body: bytes, start: int, end: int) -> Spans | None:
        return self._run(self._regex.fullmatch, body, start, end)

    def _run(self, call: Call, body: bytes, start: int, end: int) -> Spans | None:
        return self._runner.run(call, body, start, end, end - start > self._window)
