"""Works out what a save's steps mean for folders. It looks at the disk, and changes nothing."""

import os
import stat
from collections.abc import Sequence
from typing import NamedTuple

from editd.core.text.version import hash_in, is_folder
from editd.system import disk, paths
from editd.system.saving.journal import Move
from editd.system.saving.step import Interference, Step
from editd.system.subtree import and_above, moved


class _Found(NamedTuple):
    step: Step  # The one that found it, under its old name.
    stamp: disk.Stamp


class Layout:
    """Splits a save into the moves that come first, and the steps for files and symlinks that are left after them.

    It plays the moves through on a map of what the steps found. Whatever has a name that is needed for something of
    another type is moved to a temporary name, and is removed from there like any other file or folder.
    """

    def __init__(self, steps: Sequence[Step]) -> None:
        self._found = {step.real: _Found(step, _stamp(step)) for step in steps if step.before}
        self._wanted = {step.real: step for step in steps if step.after}
        self._present: set[str] = set()  # Folders that are known to exist by now.
        self._unmoved: dict[str, str] = {}  # For each folder that has yet to move: its final name and its present one.
        self.first = steps[0].real
        self.moves: list[Move] = []
        self.steps: list[Step] = []
        self.new_folders: list[str] = []  # Outermost first.
        self.emptied: list[str] = []
        self.discarded: list[str] = []
        self.modes: dict[str, int] = {}
        if len(steps) == 1 and not (is_folder(steps[0].before) or is_folder(steps[0].after)):  # The usual case.
            self.steps += steps
        else:
            self._move_folders()
            self._clear_names()
            self._split(steps)
        for real in self._wanted.keys() - self._found.keys():
            self.new_folders += self._make_folders(real if real in self.modes else os.path.dirname(real))

    def inode(self, step: Step) -> int | None:
        """Of the file that one of `steps` replaces."""
        return self._found[step.real].stamp.inode if step.before else None

    def is_linked(self, step: Step) -> bool:
        """Whether the file that one of `steps` replaces has other hard links."""
        return self._found[step.real].stamp.links > 1

    def _move_folders(self) -> None:
        self._unmoved = {
            real: step.source for real, step in self._wanted.items() if step.source and is_folder(step.after)
        }
        for target in sorted(self._unmoved):  # A folder sorts before what is in it.
            leaving = set(self._unmoved.values())
            for real in and_above(os.path.dirname(target)):
                if real in self._found and (real in leaving or not self._holds_folder(real)):
                    self._move_aside(real)
            if self._unmoved[target] != target:
                if target in self._found:
                    self._move_aside(target)
                self._move(self._unmoved[target], target)
            del self._unmoved[target]

    def _clear_names(self) -> None:
        parents = {os.path.dirname(real) for real in self._wanted}
        folders = {above for parent in parents for above in and_above(parent)}
        folders.update(real for real, step in self._wanted.items() if is_folder(step.after))
        for real in sorted(self._found.keys() & (folders | self._wanted.keys())):
            if real in self._found and self._holds_folder(real) != (real in folders):
                self._move_aside(real)

    def _split(self, steps: Sequence[Step]) -> None:
        new_names = {found.step.real: real for real, found in self._found.items()}
        for real in dict.fromkeys([*(step.real for step in steps), *self._found]):
            before = self._found[real].step.before if real in self._found else None
            step = self._wanted.get(real, Step(real, None, None))
            source = new_names.get(step.source) if step.source else None
            if step.after and is_folder(step.after):
                if not before or before.mode != step.after.mode:
                    self.modes[real] = stat.S_IMODE(step.after.mode)
            elif is_folder(before):
                is_set_aside = paths.is_temporary(os.path.basename(real))
                (self.discarded if is_set_aside else self.emptied).append(real)
            elif hash_in(before) != hash_in(step.after) or (before and step.after and before.mode != step.after.mode):
                self.steps.append(step._replace(before=before, source=None if source == real else source))

    def _holds_folder(self, real: str) -> bool:
        return is_folder(self._found[real].step.before)

    def _move_aside(self, real: str) -> None:
        self._move(real, os.path.join(os.path.dirname(real), paths.temporary_name()))

    def _move(self, source: str, target: str) -> None:
        parents = self._make_folders(os.path.dirname(target))
        self.moves.append(Move(os.fsencode(source), os.fsencode(target), [os.fsencode(real) for real in parents]))
        inside = [real for real in self._found if real.startswith(source + "/")] if self._holds_folder(source) else []
        for real in (source, *inside):
            self._found[moved(real, source, target)] = self._found.pop(real)
        self._unmoved = {final: moved(real, source, target) for final, real in self._unmoved.items()}
        self._present.clear()

    def _make_folders(self, innermost: str) -> list[str]:
        """Those of a folder and its parents that do not exist yet, outermost first. From now on they count as made."""
        missing = []
        while not (innermost in self._present or self._exists(innermost)):
            missing.append(innermost)
            innermost = os.path.dirname(innermost)
        self._present.update([innermost, *missing])
        return missing[::-1]

    def _exists(self, real: str) -> bool:
        """Whether something has that name once the moves so far are made."""
        for move in reversed(self.moves):
            source, target = os.fsdecode(move.source), os.fsdecode(move.target)
            if paths.is_within(real, source):
                return False
            if os.fsencode(real) in move.folders:
                return True
            real = moved(real, target, source)
        return os.path.lexists(real)


def _stamp(step: Step) -> disk.Stamp:
    try:
        stamp = disk.look(step.real)
    except OSError as error:
        raise OSError(error.errno, error.strerror, step.real) from error
    if stamp is None or stat.S_ISDIR(stamp.mode) != is_folder(step.before):
        raise Interference(step.real)
    return stamp
