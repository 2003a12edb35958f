"""What lies above and beneath a path."""

import os
from collections.abc import Container, Iterator

from editd.system import paths


def and_above(real: str) -> Iterator[str]:
    """A path and each of its parents, short of `/`."""
    while real != "/":
        yield real
        real = real.rpartition("/")[0] or "/"


def moved(real: str, source: str, target: str) -> str:
    """The name that `real` has once `source` is renamed to `target`."""
    return target + real[len(source) :] if paths.is_within(real, source) else real


def walk(top: str, left_out: Container[str] = ()) -> Iterator[tuple[str, bool]]:
    """Everything beneath a folder, ignored or not, and whether it is a folder. It follows no symlink."""
    waiting = [top]
    while waiting:
        with os.scandir(waiting.pop()) as listing:
            found = [
                (entry.path, entry.is_dir(follow_symlinks=False)) for entry in listing if entry.path not in left_out
            ]
        waiting += (real for real, is_folder in found if is_folder)
        yield from found
