"""Which folder a client works in, and how file names cross the wire."""

import os

from editd.protocol import worktrees

# A variable that Cursor fills in. With no folder open it arrives as it is, and means "not given".
HOST_WORKSPACE = "${workspaceFolder}"


def find_root(chosen: str | None = None) -> str:
    """`chosen`, else the git top level of the current folder, else that folder."""
    if chosen and chosen != HOST_WORKSPACE:
        return os.path.realpath(chosen)
    here = current_folder()
    return worktrees.top_of(here) or here


def current_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError as error:
        raise FileNotFoundError(error.errno, "The current folder has been deleted. Change to another") from None


def wire_name(name: str) -> str:
    """A name from the system, as the protocol spells it: its bytes read as UTF-8, whatever the locale."""
    return os.fsencode(name).decode("utf-8", "surrogateescape")


def search_path() -> str:
    """PATH, without the folders that JSON cannot name."""
    return ":".join(filter(str.isprintable, wire_name(os.environ.get("PATH", "")).split(":")))
