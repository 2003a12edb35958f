"""What the commands that talk to the daemon share: the connection, the parameters and the way results are shown."""

from __future__ import annotations

import os

from editd.protocol.authors import PERSON, for_person, in_sentence
from editd_client import codec
from editd_client.cli.colors import Paint
from editd_client.cli.streams import err, out, say, write_all
from editd_client.cli.words import Paths, text_of
from editd_client.root import find_root, wire_name
from editd_client.session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from editd.protocol import replies
    from editd_client.cli.grammar import Values

NO_LIMIT = 1 << 40
_OWN = ("json", "root", "name", "color")
_ERASE_LINE = "\r\x1b[K"


class Job:
    """One run of a command: its options as the method's parameters, and a connection that is opened on first use."""

    def __init__(self, values: Values, *, start: bool = True) -> None:
        root = find_root(values.get("root"))
        self.as_json: bool = values.get("json", False)
        self.paint = Paint(values.get("color", "auto"))
        self.paths = Paths(root)
        self.params = {name: self._param(name, value) for name, value in values.items() if name not in _OWN}
        self.root, self._has_root_option = root, "root" in values
        hello = {"root": wire_name(root), "name": text_of(values.get("name") or PERSON, "name"), "shell": True}
        self._shows_progress = False
        is_terminal = os.isatty(2) and os.environ.get("TERM") != "dumb"
        self._session = Session({**hello, "progress": is_terminal}, self._notified, start=start)

    @property
    def is_agent(self) -> bool:
        """Whether this is an agent's shell. Only the daemon can tell."""
        if not self._session.name:
            self._session.open()
        return self._session.is_agent

    def who(self, name: str) -> str:
        """An author's name from a reply, for whoever reads the output."""
        return name if self._session.is_agent else for_person(name)

    def way_back(self, change_id: str) -> str:
        """How to undo a change from the folder where this command runs. A bare `editd undo` passes over undos."""
        import shlex

        option = f" --root {shlex.quote(self.root)}" if self._has_root_option else ""
        return f"To take that back: editd undo {change_id}{option}"

    def call(self, method: str, params: Any) -> Any:
        try:
            return self._session.call(method, params)
        except Exception as error:
            if hasattr(error, "message") and not (self.as_json or self._session.is_agent):
                error.message = in_sentence(error.message)
            raise
        finally:
            if self._shows_progress:
                self._shows_progress = False
                err(_ERASE_LINE)

    def answer(self, method: str, show: Callable[[Job, Any], int | None], **defaults: object) -> int | None:
        """Calls `method` with the command line's parameters, and prints the result."""
        reply = self.call(method, defaults | self.params)
        if not self.as_json:
            status = show(self, reply)
            if "check" in reply:
                show_check(self, reply["check"])
            return status
        print_json(reply)
        return None

    def _param(self, name: str, value: Any) -> Any:
        if name in ("path", "directory", "forget"):
            return self.paths.path(value)
        if name in ("paths", "priority"):
            return [self.paths.pattern(word) for word in value]
        return text_of(value, name) if isinstance(value, str) else value

    def _notified(self, method: str, params: dict[str, Any]) -> None:
        if method == "progress":
            self._shows_progress = True
            total = f"/{params['total']}" if "total" in params else ""
            err(f"{_ERASE_LINE}{params['stage']}: {params['done']}{total}")


def show_check(job: Job, check: replies.Check) -> int:
    """Prints new errors as a compiler does. Returns 0 only if every file was checked and there is none."""
    out("".join(f"{job.paths.shown(one['path'])}:{one['line']}: {one['message']}\n" for one in check["errors"]))
    if more := check["total"] - len(check["errors"]):
        say(f"There are {more} more new errors.")
    if unchecked := check.get("unchecked"):
        say(f"Not checked: {', '.join(map(job.paths.shown, unchecked))}.")
    if hint := check.get("hint"):
        say(hint)
    return int(check["status"] != "complete" or check["total"] > 0)


def print_json(value: object) -> None:
    write_all(1, codec.encode(value))
