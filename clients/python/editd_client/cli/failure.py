"""Reports a refusal, and chooses the exit status."""

import contextlib

from editd_client import codec
from editd_client.cli.streams import err, say, write_all
from editd_client.errors import EditdError

REFUSED = 1
STALE = 3


def report(error: Exception, as_json: bool) -> int:
    if not isinstance(error, EditdError):
        raise error
    if as_json:
        with contextlib.suppress(OSError):
            write_all(1, codec.encode(error.as_error()))
    else:
        say(error.message)
        if closest := error.data.get("closest"):
            say(f"closest.text, from line {closest['line']}:\n" + closest["text"].removesuffix("\n"))
        if diff := error.data.get("diff"):
            err(diff)
        if error.kind == "stale" and "content_hash" in error.data:
            say(f"The file's hash is now {error.data['content_hash']}.")
        for failure in error.data.get("failures", ()):
            if "path" in failure and failure["index"] != error.data.get("index"):
                say(f"{failure['path']}: {failure['message']}")
    return STALE if error.kind == "stale" else REFUSED
