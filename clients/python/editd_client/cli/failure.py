"""Reports a refusal, and chooses the exit status."""

import contextlib
from typing import Any

from editd.protocol import advice
from editd_client import codec
from editd_client.cli.grammar import Command
from editd_client.cli.reading import show_closest
from editd_client.cli.streams import err, say, write_all
from editd_client.errors import EditdError

REFUSED = 1
STALE = 3


def report(error: Exception, command: Command, as_json: bool) -> int:
    if not isinstance(error, EditdError):
        raise error
    if as_json:
        with contextlib.suppress(OSError):
            write_all(1, codec.encode(error.as_error()))
    else:
        say(_worded(error.message, error.data, command))
        if closest := error.data.get("closest"):
            show_closest(closest)
        if diff := error.data.get("diff"):
            err(diff)
        if error.kind == "stale" and "content_hash" in error.data:
            say(f"The file's hash is now {error.data['content_hash']}.")
        for failure in error.data.get("failures", ()):
            if "path" in failure and failure["index"] != error.data.get("index"):
                say(f"{failure['path']}: {_worded(failure['message'], failure, command)}")
    return STALE if error.kind == "stale" else REFUSED


def _worded(message: str, data: dict[str, Any], command: Command) -> str:
    """With the command line's advice, and the flag in place of the parameter that the refusal is about."""
    message, name = advice.worded(message, "shell"), data.get("parameter")
    flags = (flag for option in command.options() if option.name == name and option.listed for flag in option.flags)
    flag = next((flag for flag in flags if flag.startswith("--")), None)
    return message.replace(name, flag, 1) if name and flag else message
