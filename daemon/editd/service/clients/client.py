"""A connected client: what it may reach, what it calls things, and what it has seen."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from editd.protocol import path_forms, worktrees
from editd.protocol.errors import Refusal
from editd.protocol.replies import Progress
from editd.service.clients.sights import Sights
from editd.system import paths

_MAX_PATH_LENGTH = 4096
_PROGRESS_EVERY_S = 0.1
_MAX_SCAN_THREADS = 2  # However many searches a client sends, threads remain for the others.


async def _at_once() -> None:
    pass


class Client:
    """One agent, script or editor. It turns the client's paths into real ones and back, and refuses those outside its
    roots. A client that resumes after a lost connection is a new object, with the old one's name and `sights`.
    """

    def __init__(self, name: str, kind: str, roots: list[str], path_env: str | None = None) -> None:
        self.name = name
        self.label: str | None = None
        self.kind = kind
        self.pid: int | None = None  # Of its process. For an agent, that is its host.
        self.cwd: str | None = None
        self.root = roots[0]
        self.roots = roots
        self.path_env = path_env
        # The dialect sets these: how to send a notification, and how to wait until the client has caught up.
        self.notify: Callable[[str, Mapping[str, Any]], None] = lambda method, params: None
        self.drain: Callable[[], Awaitable[None]] = _at_once
        self.wants_progress = False
        self.on_symlink: Callable[[str, str], None] = lambda path, real: None  # A change is to go through one.
        self.max_size = 100_000  # For a read that gives none.
        self.sights = Sights()
        self.scan_slots = asyncio.Semaphore(_MAX_SCAN_THREADS)
        self._stem = self.root.rstrip("/") + "/"
        self._git_folder = claimed.shared if (claimed := worktrees.claimed_by(self.root)) else None
        self._progress_at = 0.0
        self.came_for_gone_root = not os.path.lexists(self.root)

    @property
    def is_agent(self) -> bool:
        return self.kind in ("mcp", "hook")

    def resolve(self, path: str, *, as_entry: bool = False) -> str:
        """The real path that the client means. With `as_entry`, a final symlink is meant itself."""
        real = self._real(path, as_entry)
        if self.root_of(real) is None:
            message = f"{path} lies outside the workspace, {self.root}. Use a path within it."
            raise Refusal("outside_root", message, path=path)
        return real

    def resolve_to_change(self, path: str, *, as_entry: bool = False) -> str:
        real = self.resolve(path, as_entry=as_entry)
        is_git = self._git_folder and paths.is_within(real, self._git_folder)
        if store := ".git" if is_git else paths.store_in(real) or paths.store_in(os.path.normpath(path)):
            raise Refusal("protected", f"{path} is inside {store}. Change that with {store[1:]} itself.", path=path)
        if path.endswith(("/", "/.")):
            raise Refusal("not_a_file", f"{path} names a folder. Name a file.", path=path)
        if paths.has_new_name_with_line_break(real):
            message = f"{path[-200:]!r} has a new name that starts or ends with a line break. Take that out."
            raise Refusal("invalid_params", message)
        if path.rpartition("/")[2] != real.rpartition("/")[2]:
            self.on_symlink(os.path.join(self.root, path), real)
        return real

    def has_entry(self, path: str) -> bool:
        """Whether anything within the client's roots has that very name."""
        try:
            return os.path.lexists(self.resolve(path, as_entry=True))
        except Refusal:
            return False

    def entry_of(self, path: str) -> str:
        """As `resolve` with `as_entry`, wherever that lies."""
        return self._real(path, True)

    def root_of(self, real: str) -> str | None:
        """The folder through which the client reaches `real`."""
        for root in self.roots:
            if paths.is_within(real, root):
                return root
        return next((top for top in worktrees.of_repository(self.root) if paths.is_within(real, top)), None)

    def reach(self) -> list[str]:
        return list(dict.fromkeys([*self.roots, *worktrees.of_repository(self.root)]))

    def name_of(self, real: str) -> str:
        name = "." if real == self.root else real.removeprefix(self._stem)
        return f"./{name}" if name.startswith("~/") else name  # Sent back without that, it would mean the home folder.

    def progress(self, stage: str, done: int, total: int | None = None) -> None:
        if self.wants_progress and (now := time.monotonic()) - self._progress_at > _PROGRESS_EVERY_S:
            self._progress_at = now
            report: Progress = {"stage": stage, "done": done}
            if total is not None:
                report["total"] = total
            self.notify("progress", report)

    def _real(self, path: str, as_entry: bool) -> str:
        path = path_forms.expanded(path)  # A patch's paths are no parameters, and come as they were written.
        if "\0" in path or len(path) > _MAX_PATH_LENGTH:
            raise Refusal("invalid_params", f"A path has no NUL and at most {_MAX_PATH_LENGTH} characters. Correct it.")
        try:
            os.fsencode(path)
            return (paths.real_entry if as_entry else paths.real)(path if path[:1] == "/" else self._stem + path)
        except (UnicodeError, RecursionError):
            raise Refusal("invalid_params", f"{path[:100]!a} cannot be a path. Correct it.") from None
