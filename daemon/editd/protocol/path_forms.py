"""The ways in which models write paths: from the home folder, as a URI, or several in one string."""

import os
import re

from editd.protocol.errors import Refusal

_URI = "file://"

# An escaped character, a whole [set], or a mark that matters outside those.
_TOKEN = r"(?s)\\.|\[[^\[\]]*\]|[{},]"


def expanded(path: str) -> str:
    """The absolute path for `~/…` or `file://…`. Any other path is returned as it is."""
    if path.startswith("~/"):
        return os.path.expanduser(path)
    if not path.startswith(_URI):
        return path
    host, slash, rest = path.removeprefix(_URI).partition("/")
    if host not in ("", "localhost") or not slash:
        raise Refusal("invalid_params", f"{path[:100]!r} is no URI of a local file. Write file:///folder/name.")
    from urllib.parse import unquote  # Clients load this module, and must start fast.

    return unquote(slash + rest, errors="surrogateescape")


def split(text: str, most: int) -> list[str]:
    """The paths between the commas that lie outside a glob's {} and []. It stops splitting past `most` of them."""
    pieces: list[str] = []
    start = depth = 0
    for token in re.finditer(_TOKEN, text):
        if token[0] in ("{", "}"):
            depth = depth + 1 if token[0] == "{" else max(depth - 1, 0)
        elif token[0] == "," and not depth and len(pieces) < most:
            pieces.append(text[start : token.start()])
            start = token.end()
    if not pieces:
        return [text]
    return [piece.strip() for piece in (*pieces, text[start:]) if piece.strip()] or [text]
