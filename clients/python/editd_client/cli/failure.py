"""Reports a refusal, and chooses the exit status."""

import contextlib

from editd_client import codec
from editd_client.cli.flags import in_flags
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
        say(in_flags(error.message, command))
        if closest := error.data.get("closest"):
            show_closest(closest)
        if diff := error.data.get("diff"):
            err(diff)
        if error.kind == "stale" and "content_hash" in error.data:
            say(f"The file's hash is now {error.data['content_hash']}.")
        for failure in error.data.get("failures", ()):
            if "path" in failure and failure["index"] != error.data.get("index"):
                say(f"{failure['path']}: {in_flags(failure['message'], command)}")
    return STALE if error.kind == "stale" else REFUSED
