"""Stops a search that nobody waits for any more.

A thread cannot be interrupted, so it checks before each call into RE2. A call that could take long is made in a child
process, which can be killed. Run as a program, this module is that child.
"""

import contextlib
import pickle
import resource
import sys
import threading
from subprocess import DEVNULL, PIPE, Popen
from typing import Self

from editd.core.find.programs import Call, Runner, Spans, spans_of

_CHILD_CPU_S = 120  # It also ends a child whose daemon was killed.


class Stopped(Exception):
    """Raised in each thread that goes on matching after `stop`."""


class Stopper(Runner):
    """Use it in a `with` block, around all work with the patterns that it runs."""

    def __init__(self) -> None:
        self._is_stopped = False
        self._child: Popen[bytes] | None = None
        self._turn = threading.Lock()
        self._body_sent: bytes | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        """It does not wait, so the event loop may call it."""
        self._is_stopped = True
        if self._child:
            self._child.kill()

    def check(self) -> None:
        if self._is_stopped:
            raise Stopped

    def run(self, call: Call, body: bytes, start: int, end: int, may_take_long: bool) -> Spans | None:
        self.check()
        if not may_take_long:
            return spans_of(call, body, start, end)
        with self._turn:
            return self._ask_child(call, body, start, end)

    def _ask_child(self, call: Call, body: bytes, start: int, end: int) -> Spans | None:
        if not (self._child or self._is_stopped):
            command = [sys.executable, "-P", "-m", __name__]
            self._child = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, cwd="/")
            threading.Thread(target=self._clean_up, args=[self._child], daemon=True).start()
        if self._is_stopped or not (self._child and self._child.stdin and self._child.stdout):
            self.stop()  # It may have come just before the child did.
            raise Stopped
        try:
            pickle.dump((call, None if body is self._body_sent else body, start, end), self._child.stdin)
            self._child.stdin.flush()
            self._body_sent = body
            spans: Spans | None = pickle.load(self._child.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            raise Stopped from None
        return spans

    def _clean_up(self, child: Popen[bytes]) -> None:
        child.wait()
        with self._turn, contextlib.suppress(OSError), child:  # Leaving the block closes the pipes.
            self._body_sent = None


def _serve() -> None:
    with contextlib.suppress(ValueError):  # The limit is lower already.
        resource.setrlimit(resource.RLIMIT_CPU, (_CHILD_CPU_S, _CHILD_CPU_S))
    body = b""
    with contextlib.suppress(EOFError):
        while True:
            call, new_body, start, end = pickle.load(sys.stdin.buffer)
            body = body if new_body is None else new_body
            pickle.dump(spans_of(call, body, start, end), sys.stdout.buffer)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
