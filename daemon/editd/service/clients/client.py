"""A connected client: what it may reach, what it calls things, and what it has seen."""

import asyncio
import copy
import os
import time
from collections.abc import Awaitable, Callable, Mapping
from itertools import count
from typing import Any

from editd.protocol import path_forms, worktrees
from editd.protocol.errors import Refusal
from editd.protocol.replies import Progress
from editd.service.clients.sights import Sights
from editd.system import paths
from editd.system.linux import birth

_MAX_PATH_LENGTH = 4096
_PROGRESS_EVERY_S = 0.1
_MAX_SCAN_THREADS = 2  # However many searches a client sends, threads remain for the others.

_identities = count()


async def _at_once() -> None:
    pass


class Client:
    """One agent, script or editor. It turns the client's paths into real ones and back, and refuses those outside its
    roots. A client that resumes after a lost connection is a new object, with the old one's name and `sights`.

    An agent's `root` follows it into other worktrees. For a single request, `within` and `for_hook` give a stand-in
    with other roots, which is equal to the client and shares all that it holds.
    """

    def __init__(self, name: str, kind: str, roots: list[str], path_env: str | None = None) -> None:
        self.name = name
        self.label: str | None = None
        self.kind = kind
        self.pid: int | None = None  # Of its process. For an agent, that is its host.
        self.agent: Client | None = None  # Of a command line: the agent in whose shell it runs.
        self.cwd: str | None = None
        self.root = self.joined_root = roots[0]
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
        self._git_identity = self._git_folder and birth.identity(self._git_folder)
        self._main = next(iter(worktrees.of_repository(self.root)), self.root)  # It outlasts the other worktrees.
        self._identity, self._reaches_any_repository = next(_identities), False
        self._progress_at = 0.0
        self.worktrees_changed: set[str] = set()  # Those besides its own, of which it has been told.
        self.came_for_gone_root = not os.path.lexists(self.root)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Client) and self._identity == other._identity

    def __hash__(self) -> int:
        return self._identity

    def follow(self, folder: str) -> None:
        """Makes the worktree around a real folder the root, if that is another of this repository's."""
        # With its root renamed or removed, the repository may be known only by its git folder.
        found = self._git_identity and not os.path.lexists(self.root) and worktrees.around(folder)
        if found and birth.identity(found.shared) == self._git_identity:
            self._main, self._git_folder = found.top, found.shared
        if (top := self.root_of(folder)) and top != self.root and top in self.worktrees():
            self.root, self.roots = top, list(dict.fromkeys([top, *self.roots[1:]]))
            self._stem = top.rstrip("/") + "/"

    def within(self, roots: list[str]) -> "Client":
        """For a request about other workspaces. Relative paths still start where they did."""
        other = copy.copy(self)
        other.root, other.roots, other.came_for_gone_root = roots[0], roots, True
        return other

    def for_hook(self) -> "Client":
        """A host's own tools reach further than editd's, so those are guarded and recorded in any repository."""
        other = copy.copy(self)
        other._reaches_any_repository = True
        return other

    @property
    def is_agent(self) -> bool:
        return self.kind in ("mcp", "hook") or self.agent is not None

    def resolve(self, path: str, *, as_entry: bool = False) -> str:
        """The real path that the client means. With `as_entry`, a final symlink is meant itself."""
        real = self._real(path, as_entry)
        if self._outer_root_of(real) is None:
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
            self.on_symlink(os.path.join(self._stem, path), real)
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

    def reaches(self, real: str) -> bool:
        return self._outer_root_of(real) is not None

    def root_of(self, real: str) -> str | None:
        """The workspace in which the client reaches `real`. A worktree within another is a workspace of its own."""
        if root := self._outer_root_of(real):
            while len(real) > len(root):
                if worktrees.is_inner(real):
                    return real
                real = real.rpartition("/")[0]
        return root

    def worktrees(self) -> list[str]:
        """The tops of its repository's worktrees. There are none if its root is only a part of one."""
        return worktrees.of_repository(self._main) or worktrees.of_repository(self.root)

    def has_other_worktrees(self) -> bool:
        """A quick test, which may say yes wrongly."""
        return os.access(f"{self._git_folder}/worktrees" if self._git_folder else f"{self._main}/.git", os.F_OK)

    def reach(self) -> list[str]:
        return list(dict.fromkeys([*self.roots, *self.worktrees()]))

    def name_of(self, real: str) -> str:
        name = "." if self._stem in (real, real + "/") else real.removeprefix(self._stem)
        return f"./{name}" if name.startswith("~/") else name  # Sent back without that, it would mean the home folder.

    def progress(self, stage: str, done: int, total: int | None = None) -> None:
        if self.wants_progress and (now := time.monotonic()) - self._progress_at > _PROGRESS_EVERY_S:
            self._progress_at = now
            report: Progress = {"stage": stage, "done": done}
            if total is not None:
                report["total"] = total
            self.notify("progress", report)

    def _outer_root_of(self, real: str) -> str | None:
        for root in self.roots:
            if paths.is_within(real, root):
                return root
        if top := next((top for top in self.worktrees() if paths.is_within(real, top)), None):
            return top
        return paths.project_around(real) if self._reaches_any_repository else None

    def _real(self, path: str, as_entry: bool) -> str:
        path = path_forms.expanded(path)  # A patch's paths are no parameters, and come as they were written.
        if "\0" in path or len(path) > _MAX_PATH_LENGTH:
            raise Refusal("invalid_params", f"A path has no NUL and at most {_MAX_PATH_LENGTH} characters. Correct it.")
        try:
            if not path.isascii():
                os.fsencode(path)
            return (paths.real_entry if as_entry else paths.real)(path if path[:1] == "/" else self._stem + path)
        except (UnicodeError, RecursionError):
            raise Refusal("invalid_params", f"{path[:100]!a} cannot be a path. Correct it.") from None
