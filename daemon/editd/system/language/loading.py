"""Whether a server has finished loading its project. Until then, many answer "nothing" rather than wait.

Servers report it in one of three ways, and `Language.readiness` says which:

- `waits`: it holds a request until it can answer it, so there is nothing to follow.
- `status`: rust-analyzer's `experimental/serverStatus`. It counts as loading until the first report says otherwise.
- `progress`: LSP's work-done progress, assumed of any server that editd does not know. Its status is heeded too.
"""

import asyncio
import contextlib

import msgspec

from editd.system.language import messages
from editd.system.language.catalog import Readiness

_MAX_TASKS = 1000
_BEGINS_WITHIN_S = 2  # A task that is announced need not ever begin.


class Loading:
    """Follows one process's reports."""

    def __init__(self, readiness: Readiness) -> None:
        self._is_quiescent = readiness != "status"
        self._tasks: dict[int | str, bool] = {}  # By token, with whether each has begun.
        self._changed = asyncio.Event()
        self.trouble: str | None = None  # Why the project is only partly loaded, in the server's words.

    @property
    def is_over(self) -> bool:
        return self._is_quiescent and not self._tasks

    def hear(self, method: str, params: msgspec.Raw) -> None:
        if method == "experimental/serverStatus":
            status = msgspec.json.decode(params, type=messages.ServerStatus)
            self._is_quiescent = status.quiescent
            self.trouble = None if status.health == "ok" else status.message or status.health
        elif method in ("$/progress", "window/workDoneProgress/create"):
            progress = msgspec.json.decode(params, type=messages.Progress)
            kind = progress.value.get("kind") if isinstance(progress.value, dict) else None
            if kind == "end":
                self._tasks.pop(progress.token, None)
            elif kind == "begin" and len(self._tasks) < _MAX_TASKS:
                self._tasks[progress.token] = True
            elif method != "$/progress" and len(self._tasks) < _MAX_TASKS:
                self._tasks.setdefault(progress.token, False)
                asyncio.get_running_loop().call_later(_BEGINS_WITHIN_S, self._drop_unless_begun, progress.token)
        self._changed.set()

    def abandon(self) -> None:
        """The process has ended, so nobody should wait for it."""
        self._is_quiescent, self._tasks = True, {}
        self._changed.set()

    async def wait(self, deadline: float) -> bool:
        """Whether loading was over by that time of the event loop's clock."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                while not self.is_over:
                    self._changed.clear()
                    await self._changed.wait()
        return self.is_over

    def _drop_unless_begun(self, token: int | str) -> None:
        if self._tasks.get(token) is False:
            del self._tasks[token]
            self._changed.set()
