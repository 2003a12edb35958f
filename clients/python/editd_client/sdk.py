"""The typed client. Its methods and their signatures come from the protocol's declarations."""

import contextlib
import inspect
import os
import select
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Concatenate, ParamSpec, Self, TypeAlias, TypeVar, cast

from editd.protocol import methods, params, replies
from editd.protocol.declare import REQUIRED, Method, Record, fields
from editd_client.errors import Unreachable
from editd_client.inbox import Inbox
from editd_client.inbox import Notification as Notification
from editd_client.link import milliseconds_until
from editd_client.root import find_root, wire_name
from editd_client.session import Session

P = ParamSpec("P")
R = TypeVar("R")

Location: TypeAlias = str | os.PathLike[str]
Replacement: TypeAlias = params.Replacement | Mapping[str, Any] | Sequence[str | int | None]
Op: TypeAlias = params.Op | Mapping[str, Any]

_REDIAL_S = 0.2


def _bind(method: Method[P, R]) -> Callable[Concatenate["Client", P], R]:
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    parameters = [
        inspect.Parameter(name, kind, default=inspect.Parameter.empty if field.default is REQUIRED else field.default)
        for name, field in fields(method.params).items()
    ]
    names = list(fields(method.params))

    def call(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> R:
        positional = dict(zip(names, args, strict=False))
        if len(args) > len(names) or positional.keys() & kwargs.keys():
            raise TypeError(f"{method.name}() takes each of these at most once: {', '.join(names)}")
        return cast(R, self.call(method.name, **positional, **kwargs))

    call.__name__, call.__qualname__, call.__doc__ = method.name, f"Client.{method.name}", method.about
    call.__dict__["__signature__"] = inspect.Signature([inspect.Parameter("self", kind), *parameters])
    return call


def _flat(entry: object) -> object:
    if isinstance(entry, params.Op):
        return {"op": entry.op, **vars(entry.params)}
    if isinstance(entry, Mapping):
        return dict(entry)
    return vars(entry) if isinstance(entry, Record) else entry


def _flattened(entries: object) -> object:
    return [_flat(entry) for entry in entries] if isinstance(entries, list | tuple) else entries


class Client:
    """A connection to the daemon, for one workspace. Threads may share it; their requests take turns.

    `root` defaults to the git top level of the current folder, else that folder. `start=False` neither starts nor
    replaces a daemon. `timeout` is how many seconds a request may take. `label` is shown in `status`.
    """

    def __init__(
        self,
        root: Location | None = None,
        name: str = "sdk",
        *,
        roots: Sequence[Location] = (),
        socket: Location | None = None,
        start: bool = True,
        timeout: float | None = None,
        progress: bool = False,
        label: str | None = None,
    ) -> None:
        self.root = find_root(None if root is None else os.fspath(root))
        further = [wire_name(os.path.abspath(folder)) for folder in roots]
        hello = {"root": wire_name(self.root), "name": name, "roots": further, "progress": progress}
        hello |= {"label": label} if label else {}
        self._inbox = Inbox()
        address = None if socket is None else os.path.abspath(socket)
        self._session = Session(hello, self._inbox.put, address, start, timeout)
        self._turn = threading.Lock()
        self._closed = False
        self._session.open()

    @property
    def name(self) -> str:
        """What the daemon calls this client in `by` and `holder`."""
        return self._session.name

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends the connection, its reservations, and every iterator of notifications."""
        with self._turn:
            self._closed = True
            self._session.disconnect()
        self._inbox.ring()

    def call(self, method: str, /, **arguments: Any) -> Any:
        """Calls any method by name."""
        arguments |= {name: _flattened(arguments[name]) for name in ("edits", "ops") if name in arguments}
        with self._turn:
            if self._closed:
                raise Unreachable("This client is closed. Make a new one.")
            link = self._session.link
            try:
                return self._session.call(method, arguments)
            finally:
                if self._session.link is not link:
                    self._inbox.ring()  # A thread may be waiting for notifications on the old one.

    def notifications(self, timeout: float | None = None) -> Iterator[Notification]:
        """Yields notifications until none has come for `timeout` seconds, or the client is closed."""
        while notification := self._next(None if timeout is None else time.monotonic() + timeout):
            yield notification

    def _next(self, deadline: float | None) -> Notification | None:
        while True:
            poller = select.poll()
            poller.register(self._inbox.bell, select.POLLIN)
            with self._turn:
                if self._closed:
                    return None
                self._listen()
                if notification := self._inbox.take():
                    return notification
                if link := self._session.link:
                    poller.register(link.socket, select.POLLIN)
            if deadline is not None and time.monotonic() >= deadline:
                return None
            redial = time.monotonic() + _REDIAL_S
            poller.poll(milliseconds_until(deadline if link else min(deadline or redial, redial)))

    def _listen(self) -> None:
        """A daemon that crashed left its socket, and is started again. One that was stopped is waited for."""
        with contextlib.suppress(Unreachable):
            self._session.open(start=os.path.exists(self._session.address))

    ping = _bind(methods.PING)
    status = _bind(methods.STATUS)
    shutdown = _bind(methods.SHUTDOWN)
    read = _bind(methods.READ)
    batch_read = _bind(methods.BATCH_READ)
    read_image = _bind(methods.READ_IMAGE)
    edit = _bind(methods.EDIT)
    edit_preview = _bind(methods.EDIT_PREVIEW)
    write = _bind(methods.WRITE)
    delete = _bind(methods.DELETE)
    check = _bind(methods.CHECK)
    references = _bind(methods.REFERENCES)
    rename = _bind(methods.RENAME)
    replace = _bind(methods.REPLACE)
    read_text_file = _bind(methods.READ_TEXT_FILE)
    str_replace_in_text_file = _bind(methods.STR_REPLACE)
    write_text_file = _bind(methods.WRITE_TEXT_FILE)
    reserve = _bind(methods.RESERVE)
    release = _bind(methods.RELEASE)
    diff = _bind(methods.DIFF)
    blame = _bind(methods.BLAME)
    undo_hunks = _bind(methods.UNDO_HUNKS)
    stage = _bind(methods.STAGE)
    unstage = _bind(methods.UNSTAGE)
    plan_commit = _bind(methods.PLAN_COMMIT)
    overview = _bind(methods.OVERVIEW)
    assign = _bind(methods.ASSIGN)
    protect = _bind(methods.PROTECT)
    unprotect = _bind(methods.UNPROTECT)
    pause = _bind(methods.PAUSE)
    unpause = _bind(methods.UNPAUSE)
    trust = _bind(methods.TRUST)
    untrust = _bind(methods.UNTRUST)
    changes = _bind(methods.CHANGES)
    subscribe = _bind(methods.SUBSCRIBE)
    unsubscribe = _bind(methods.UNSUBSCRIBE)
    grep = _bind(methods.GREP)
    glob = _bind(methods.GLOB)
    search = _bind(methods.SEARCH)
    warm = _bind(methods.WARM)
    clear = _bind(methods.CLEAR)
    stats = _bind(methods.STATS)
    history = _bind(methods.HISTORY)
    undo = _bind(methods.UNDO)
    forget = _bind(methods.FORGET)
    checkpoint = _bind(methods.CHECKPOINT)
    restore = _bind(methods.RESTORE)
    show = _bind(methods.SHOW)

    # These two are typed by hand, because their entries may be plain lists and dicts as well as records.
    def batch_edit(
        self,
        path: str,
        edits: Sequence[Replacement],
        partial: bool = False,
        known_hash: str | None = None,
        dry_run: bool = False,
        show_diff: bool = False,
        auto_format: bool = False,
        on_stale: params.OnStale = "rebase",
        exact: bool = False,
        encoding: str | None = None,
        check: bool = False,
    ) -> replies.Edited:
        """Make several edits to one file, all located in its original text, all or none."""
        return self._forward(methods.BATCH_EDIT, locals())

    def apply(
        self,
        ops: Sequence[Op] | None = None,
        patch: str | None = None,
        known_hashes: dict[str, str] | None = None,
        dry_run: bool = False,
        show_diff: bool = False,
        check: bool = False,
    ) -> replies.Applied:
        """Change or move several files, all or none: ops or patch."""
        return self._forward(methods.APPLY, locals())

    def _forward(self, method: Method[..., R], arguments: dict[str, Any]) -> R:
        return cast(R, self.call(method.name, **{name: arguments[name] for name in fields(method.params)}))
