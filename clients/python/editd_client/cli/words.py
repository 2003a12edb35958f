"""Turns what a shell gives, bytes and paths from the current folder, into what the protocol takes, and back."""

import os

from editd_client.root import current_folder, wire_name


class Paths:
    """Translates between a person's paths, which start at the current folder, and the daemon's, at the root."""

    def __init__(self, root: str) -> None:
        self._root = wire_name(root)
        self._here = wire_name(current_folder())
        below = os.path.relpath(self._here, self._root)
        self.is_inside = below.split("/")[0] != ".."
        self._prefix = "" if below == "." else below if self.is_inside else self._here

    @property
    def default_folder(self) -> str | None:
        """As for git and ripgrep it is the current one, unless that is not in the workspace."""
        return self._prefix if self._prefix and self.is_inside else None

    def path(self, word: str) -> str:
        """`..` is left to the daemon: after a symlink it cannot be resolved as text."""
        if word.startswith(("~/", "file://")):  # The daemon resolves these.
            return wire_name(word)
        return word and os.path.join(self._prefix, wire_name(word))

    def pattern(self, word: str, any_depth: bool = False) -> str:
        """A path or a glob. With `any_depth`, a glob without a slash matches in every folder below this one."""
        if not self._prefix or os.path.lexists(word) or not is_glob(word):
            return self.path(word)
        prefix, word = self._prefix, wire_name(word)
        while word.startswith("../"):  # The prefix has no symlinks, and a glob cannot go up from an escaped folder.
            prefix, word, any_depth = os.path.normpath(prefix + "/.."), word[3:], False
        plain = "".join("\\" + mark if mark in "\\*?[]{}" else mark for mark in prefix)
        return os.path.join(plain, "**/" + word if any_depth and "/" not in word else word)

    def scope(self, word: str) -> str | None:
        """Where `grep` and `replace` look: in the path or glob that was given, else in the default folder."""
        return self.pattern(word, any_depth=True) if word else self.default_folder

    def shown(self, path: str) -> str:
        return os.path.relpath(os.path.join(self._root, path), self._here) if self._prefix else path


def is_glob(word: str) -> bool:
    return any(mark in word for mark in "*?[{")


def text_of(word: str, name: str) -> str:
    """An argument as text: UTF-8 if its bytes are that, else what the locale makes of them."""
    for reading in (wire_name(word), word):
        try:
            reading.encode()
        except UnicodeEncodeError:
            continue
        return reading
    from editd_client.errors import Encoding

    raise Encoding(f"--{name.replace('_', '-')} is not UTF-8. Convert it with iconv; --encoding names the file's own.")
