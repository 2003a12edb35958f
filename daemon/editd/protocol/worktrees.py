"""Whether a folder is in a git worktree: the one rule, for the daemon and its clients.

It is git's own rule, applied to git's files, so that no program runs. A folder is a worktree's top if its `.git` is, or
points to, a git folder with a valid HEAD, `objects` and `refs`, whose config neither calls it bare nor puts the top
elsewhere. Any other `.git` is passed over: some sandboxes put an empty one in each folder that can be written. Unlike
git, it looks on upwards from a git folder, a broken `.git` and a mount point. So run git at the top that it gives.

Folders are given as real paths. An error that says nothing about a file, as when descriptors run out, is raised.
"""

import os

_MAX_BYTES = 1 << 20


class Worktree:
    """Three real paths. A plain class, since `typing` takes longer to import than a hook may."""

    __slots__ = ("own", "shared", "top")

    def __init__(self, top: str, own: str, shared: str) -> None:
        self.top = top
        self.own = own  # The git folder with this worktree's HEAD and index.
        self.shared = shared  # The one with the repository's objects, branches and config.


def claimed_by(folder: str) -> Worktree | None:
    """Where the folder's `.git` leads, whatever is there."""
    own = os.path.join(folder, ".git")
    if (pointer := _read(own)).startswith("gitdir: "):
        own = os.path.join(folder, pointer.removeprefix("gitdir: "))
    elif not os.path.isdir(own):
        return None
    own = os.path.realpath(own)
    common = _read(f"{own}/commondir")
    return Worktree(folder, own, os.path.realpath(os.path.join(own, common)) if common else own)


def at(folder: str) -> Worktree | None:
    """The worktree whose top is `folder`."""
    found = claimed_by(folder)
    if not (found and _is_head(f"{found.own}/HEAD")):
        return None
    if not (os.path.isdir(f"{found.shared}/objects") and os.path.isdir(f"{found.shared}/refs")):
        return None
    return found if _configured_top(found.own, folder) == folder else None


def around(folder: str) -> Worktree | None:
    """The innermost worktree that holds `folder`, which need not exist."""
    while not (found := at(folder)) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    return found


def top_of(folder: str) -> str | None:
    return found.top if (found := around(folder)) else None


def of_repository(top: str) -> list[str]:
    """The tops of all worktrees of the repository, or none if `top` is not one.

    Two count as one repository's only if each points at it and it names both, which neither side alone can fake.
    """
    if not (here := at(top)):
        return []
    named = [_configured_top(here.shared, os.path.dirname(here.shared))]
    linked = f"{here.shared}/worktrees"
    for name in sorted(os.listdir(linked)) if os.path.isdir(linked) and os.access(linked, os.R_OK) else ():
        if pointer := _read(f"{linked}/{name}/gitdir"):
            named.append(os.path.dirname(os.path.realpath(os.path.join(linked, name, pointer))))
    tops = [found.top for one in named if one and (found := at(one)) and found.shared == here.shared]
    return tops if top in tops else [top]


def is_inner(folder: str) -> bool:
    """Whether `git worktree add` has made `folder` within another worktree, of which it is then no part.

    Only its `.git` is read, since git writes that first, and leaves it when the repository is moved.
    """
    pointer = _read(f"{folder}/.git")
    is_linked = pointer.startswith("gitdir: ") and os.path.basename(os.path.dirname(pointer)) == "worktrees"
    return is_linked and around(os.path.dirname(folder)) is not None


def evidence(folder: str) -> list[str]:
    """The paths on which the answer of `at` depends."""
    inner = []
    if found := claimed_by(folder):
        inner = [f"{found.own}/{name}" for name in ("HEAD", "commondir", "config", "config.worktree")]
        inner += f"{found.shared}/objects", f"{found.shared}/refs"
    return [os.path.join(folder, ".git"), *inner]


def _is_head(path: str) -> bool:
    if os.path.islink(path):
        return os.readlink(path).startswith("refs/")
    if (text := _read(path)).startswith("ref:"):
        return text.removeprefix("ref:").lstrip().startswith("refs/")
    return len(text) >= 40 and not text[:40].lower().strip("0123456789abcdef")


def _configured_top(own: str, default: str) -> str | None:
    """Where `core.worktree` puts the worktree, or None if `core.bare` is set. git follows no include for these."""
    core, is_core = {}, False
    for line in map(str.strip, f"{_read(f'{own}/config')}\n{_read(f'{own}/config.worktree')}".split("\n")):
        if line.startswith("["):
            is_core = line.lower().startswith("[core]")
        elif is_core:
            key, has_value, value = map(str.strip, line.partition("="))
            value = value[1:].rpartition('"')[0] if value.startswith('"') else value.split("#")[0].split(";")[0].strip()
            core[key.lower()] = value.replace('\\"', '"').replace("\\\\", "\\") if has_value else "true"
    if core.get("bare", "").lower() in ("true", "yes", "on", "1"):
        return None
    return os.path.realpath(os.path.join(own, core["worktree"])) if "worktree" in core else default


def _read(path: str) -> str:
    """The text without its final line break, or "" if it is no plain file. It never waits for a FIFO or a lease."""
    if not (os.access(path, os.F_OK) and os.path.isfile(path)):  # The first is quick to say no: it raises nothing.
        return ""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            return os.fsdecode(file.read(_MAX_BYTES)).partition("\0")[0].rstrip("\r\n")
    except (FileNotFoundError, PermissionError):
        return ""
