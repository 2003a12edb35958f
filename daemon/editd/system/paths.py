"""Names on disk: real paths and near names."""

import contextlib
import difflib
import errno
import os
import pwd
import re
import stat
import unicodedata
from itertools import islice

from rapidfuzz import fuzz, process

from editd.protocol import worktrees
from editd.system.linux.files import NAME_ONLY, path_of

TEMPORARY = ".editd-"
STORES = frozenset({".git", ".jj", ".hg", ".svn"})  # Where version control keeps its own files.
_MAX_LISTED_ENTRIES = 20_000
# Unicode's other space separators. macOS puts U+202F in the names of screenshots, and models write a plain space.
_OTHER_SPACE = re.compile("[\u00a0\u1680\u2000-\u200a\u202f\u205f\u3000]")


def is_temporary(name: str) -> bool:
    return name.startswith(TEMPORARY) and name.endswith(".tmp")


def temporary_name() -> str:
    """It does not contain the file's own name, which may already be as long as a name can be."""
    return f"{TEMPORARY}{os.urandom(8).hex()}.tmp"


def store_in(path: str) -> str | None:
    """The first of `STORES` among the names of a path, in any case, since a filesystem may not tell those apart."""
    return next(filter(STORES.__contains__, path.lower().split("/")), None)


def is_within(path: str, folder: str) -> bool:
    return path.startswith(folder) and (len(path) == len(folder) or path[len(folder)] == "/" or folder == "/")


def are_nested(one: str, other: str) -> bool:
    """Whether either lies within the other."""
    return is_within(one, other) or is_within(other, one)


def relative(path: str, folder: str) -> str:
    """`path`, which is within `folder`, as seen from there."""
    return path[len(folder) :].lstrip("/")


def real(path: str) -> str:
    """`path` with every symlink resolved. A missing name stands for the one entry that looks the same, if any does."""
    try:
        descriptor = os.open(path, NAME_ONLY)
    except OSError:
        return os.path.realpath(_respelt(path) if _has_other_spellings(path) else path)
    try:
        # Several times quicker than realpath. But any other name may be where a rename has just taken the file.
        is_real = path_of(descriptor) == path
    finally:
        os.close(descriptor)
    return path if is_real else os.path.realpath(path)


def real_entry(path: str) -> str:
    """As `real`, but a final symlink is meant itself."""
    folder, name = os.path.split(path)
    if name in ("", ".", ".."):
        return real(path)
    folder = real(folder)
    return os.path.join(folder, _entry(folder, name))


def has_new_name_with_line_break(real: str) -> bool:
    """Whether creating `real` would make a file or folder whose name starts or ends with a line break."""
    while ("\n" in real or "\r" in real) and not os.path.lexists(real):
        real, name = os.path.split(real)
        if name != name.strip("\r\n"):
            return True
    return False


def similar(missing: str, root: str, namesakes: list[str]) -> list[str]:
    """Up to five real paths that a caller may have meant: near names beside it, and its namesakes."""
    folder, name = os.path.split(missing)
    while folder != root and not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    folder = folder if real(folder) == folder else root
    for part in relative(os.path.dirname(missing), folder).split("/"):
        near = _near(part, folder)[:1] if part else []
        if near and os.path.isdir(near[0]) and not os.path.islink(near[0]):
            folder = near[0]
    ranked = sorted(namesakes[:50], key=lambda path: -difflib.SequenceMatcher(None, missing, path).ratio())
    beside = _near(name, folder)
    return list(dict.fromkeys([*beside[:1], *ranked[:3], *beside[1:]]))[:5]


def is_transient(error: OSError) -> bool:
    """Whether an error says nothing about the file, as when descriptors run out. It must not be taken for "none"."""
    return error.errno in (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EIO, errno.EAGAIN)


def read_small(path: str, most: int = 1 << 20) -> str:
    """A settings file's text, or "" if it is missing or is not a plain file. It never waits for a lease."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            return ""
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            return os.fsdecode(file.read(most)).removeprefix("\ufeff")
    except ValueError:
        return ""
    except OSError as error:
        if is_transient(error):
            raise
        return ""


def _names(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return [entry.name for entry in islice(entries, _MAX_LISTED_ENTRIES)]
    except OSError:
        return []


def _folded(name: str) -> str:
    return name.lower() if name.isascii() else _composed(name).casefold()


def _near(name: str, folder: str) -> list[str]:
    names = [entry for entry in _names(folder) if entry not in STORES and not is_temporary(entry)]
    near = process.extract(name, names, scorer=fuzz.ratio, processor=_folded, limit=5, score_cutoff=70)
    return [os.path.join(folder, entry) for entry, _, _ in near]


def _respelt(path: str) -> str:
    found = "/"
    for name in path.split("/"):
        found = os.path.join(found, _entry(found, name))
    return found


def _has_other_spellings(name: str) -> bool:
    return " " in name or not name.isascii()


def _entry(folder: str, name: str) -> str:
    """`name`, or if it is missing the one entry that differs from it only in Unicode form or in its kind of space."""
    if not _has_other_spellings(name) or os.path.lexists(os.path.join(folder, name)):
        return name
    entries = [entry for entry in _names(folder) if _has_other_spellings(entry)]
    for normal in (_composed, _with_plain_spaces):
        wanted = normal(name)
        if equal := [entry for entry in entries if normal(entry) == wanted]:
            return equal[0] if len(equal) == 1 else name
    return name


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _with_plain_spaces(name: str) -> str:
    return _OTHER_SPACE.sub(" ", _composed(name))


def holds_home(folder: str) -> bool:
    homes = [os.path.expanduser("~")]
    with contextlib.suppress(KeyError):
        homes.append(pwd.getpwuid(os.getuid()).pw_dir)
    return any(is_within(real(home), folder) for home in homes)


def project_around(path: str) -> str | None:
    """The top of its worktree. A home folder that is a repository of dotfiles makes no project of what is in it."""
    top = worktrees.top_of(path)
    return None if top is None or holds_home(top) else top
