"""Asks ripgrep which files surely have no match.

Only a file that ripgrep names is cleared. One that it ignores, cannot read or does not reach in time is not named, and
neither is any if it is too old for the regex. So whatever goes wrong here costs time, and never a match.
"""

import contextlib
import os
import subprocess
from collections.abc import Sequence

from editd.core.find.superset import Superset
from editd.system import paths
from editd.system.linux.files import memory_file

_ALWAYS = "--no-config", "--no-messages", "--no-mmap", "--no-unicode", "--files-without-match", "--null"
_WALKING = "--hidden", "--no-require-git", "--no-ignore-dot", "--glob=!.git"
# A walk never names a file with a NUL. These make any other file match if it is not plain text. The first is far
# quicker, since it looks only for the U+FFFD that stands for invalid bytes. But it drops a BOM that follows a BOM.
_UNLESS_UNICODE = "--encoding=utf-8", r"--regexp=%PDF-|\xef\xbf\xbd"
_UNLESS_ASCII = "--encoding=none", r"--regexp=%PDF-|[\x80-\xff]"
_MAX_SECONDS = 30  # It would wait for ever on a file that has just become a FIFO.


def installed(path: str, workspaces: Sequence[str]) -> str | None:
    """The first `rg` on `path` that is not in one of the `workspaces`, and is not reached through one."""
    for folder in filter(os.path.isabs, path.split(":")):
        if os.path.isfile(program := os.path.join(folder, "rg")) and os.access(program, os.X_OK):
            real = os.path.realpath(program)
            places = os.path.normpath(folder), os.path.realpath(folder), real
            if not any(paths.is_within(place, root) for place in places for root in workspaces):
                return real
    return None


class Ripgrep:
    """Searches with one regex of bytes. Its searches block, and any number of threads may make them."""

    def __init__(self, program: str, superset: Superset) -> None:
        self._command = [program, *_ALWAYS, *["--multiline"] * superset.multiline, f"--regexp={superset.regex}"]
        self._plain_text = _UNLESS_ASCII if superset.may_need_bom else _UNLESS_UNICODE
        self._running: set[subprocess.Popen[bytes]] = set()
        self._is_stopped = False

    def clear_files(self, reals: list[str], threads: int) -> set[str]:
        """Of regular files that are known to be UTF-8."""
        if not reals:  # ripgrep would search its working folder.
            return set()
        return self._run(f"--threads={threads}", "--text", "--", *reals)

    def clear_folder(self, real: str, limit: int) -> set[str]:
        """Of the regular files beneath a folder that are Unicode text, and have at most `limit` bytes."""
        return self._run(*_WALKING, f"--max-filesize={limit}", *self._plain_text, "--", real)

    def stop(self) -> None:
        """Each search returns what it has cleared so far. This does not wait, so the event loop may call it."""
        self._is_stopped = True
        for process in list(self._running):
            process.kill()

    def _run(self, *words: str) -> set[str]:
        # The names go to a file: a pipe would wake this thread for each, and so take the GIL from the listing.
        with contextlib.suppress(OSError), memory_file() as output:
            pipe, nothing = subprocess.PIPE, subprocess.DEVNULL
            command = [*self._command, *words]
            with subprocess.Popen(command, stdin=nothing, stdout=output, stderr=pipe, cwd="/", env={}) as process:
                self._running.add(process)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.communicate(timeout=0 if self._is_stopped else _MAX_SECONDS)
                process.kill()
                self._running.remove(process)
            output.seek(0)
            return set(os.fsdecode(output.read()).split("\0")[:-1])
        return set()
