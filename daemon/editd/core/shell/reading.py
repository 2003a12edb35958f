"""What the text of a command shows that it does, and how a changed file relates to that."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, Flag, auto
from typing import Protocol

from editd.core.shell.reads import ShellRead


class Effect(Enum):
    REPLACE = auto()  # Whatever the file held is destroyed: `>`, `tee`, `truncate`, `cp` or `mv` onto it.
    EDIT = auto()  # `sed -i`, `--fix`, a package manager's manifest and lock file.
    APPEND = auto()
    CREATE = auto()  # It leaves alone what is there: `touch`, `mkdir`, the new tree of `cp -r` or `mv`.
    REMOVE = auto()
    MOVE_AWAY = auto()  # The source of `mv`.
    MODE = auto()
    FORMAT = auto()
    GIT_VERSION = auto()  # git gives the file one of its versions, or removes it.
    GIT_CLEAN = auto()  # git removes the file if it does not track it.
    POSSIBLE = auto()  # It may be written in some way, as a tool's cache is. This never names a file.


class Relation(Enum):
    NAMES = auto()
    COULD = auto()
    CANNOT = auto()


class FileChange(Protocol):
    """What happened to a file. The two methods may be costly, and are called only if the answer depends on them."""

    @property
    def existed(self) -> bool: ...

    @property
    def exists(self) -> bool: ...

    @property
    def is_mode_only(self) -> bool: ...

    def is_formatting(self) -> bool: ...

    def is_gits_version(self) -> bool:
        """Whether the file is now as git has it. A file that is gone is so if git does not have it."""


@dataclass(frozen=True)
class Area:
    """A real, absolute path. A tree is also all that lies beneath it, or what `only` accepts of that.

    `only` is given a file's path from `path` on.
    """

    path: str
    is_tree: bool = False
    only: Callable[[str], bool] | None = None

    def covers(self, real: str) -> bool:
        if real == self.path:
            return self.only is None
        folder = self.path.rstrip("/") + "/"
        return self.is_tree and real.startswith(folder) and (self.only is None or self.only(real[len(folder) :]))


@dataclass(frozen=True, kw_only=True)
class Target(Area):
    """It is not `is_named` if the text only implies it, as with a lock file, a whole tree or a formatter's scope."""

    effect: Effect
    is_named: bool = True

    def explains(self, change: FileChange) -> bool:
        """Whether the change is of the kind that the command makes here."""
        is_edit = change.existed and change.exists and not change.is_mode_only
        match self.effect:
            case Effect.FORMAT | Effect.EDIT if self.is_tree and not self.is_named:
                # Nothing tells a linter's fix in a whole tree from a person's save.
                return is_edit and change.is_formatting()
            case Effect.FORMAT:
                return is_edit
            case Effect.REPLACE | Effect.EDIT | Effect.APPEND:
                return change.exists and not change.is_mode_only
            case Effect.CREATE:
                return change.exists and not change.existed
            case Effect.REMOVE | Effect.MOVE_AWAY:
                return not change.exists
            case Effect.MODE:
                return change.is_mode_only
            case Effect.GIT_VERSION:
                return change.is_gits_version()
            case Effect.GIT_CLEAN:
                return not change.exists and change.is_gits_version()
            case Effect.POSSIBLE:
                return False


class Uncommitted(Flag):
    STAGED = auto()  # How the index differs from HEAD.
    UNSTAGED = auto()  # How tracked files differ from the index.
    UNTRACKED = auto()
    IGNORED = auto()
    TRACKED = STAGED | UNSTAGED


@dataclass(frozen=True)
class Reach:
    """The kinds of uncommitted work that a git command acts on, and where.

    An abort is meant to drop what the merge or rebase itself has put in the index, which is nobody's work.
    """

    kinds: Uncommitted
    areas: tuple[Area, ...]
    is_abort: bool = False
    spares_new: bool = False  # It leaves the files that HEAD lacks, as `git checkout HEAD .` does.

    def covers(self, real: str) -> bool:
        return any(area.covers(real) for area in self.areas)


@dataclass(frozen=True)
class GitCall:
    """One git command. A dry run, a harmless form and one that is not understood have no `Reach`.

    `folder` is where it runs and `top` the top of that worktree, if they are known. `options` has each option under its
    long name, without dashes. `subcommand` has two words for `stash` and `worktree`, as in "stash push".
    `git commit` commits `STAGED`, which includes what earlier calls of the same command stage. A call
    `is_fallback` if it runs only after something has failed, so the earlier calls may not have had their effect.
    """

    folder: str | None
    top: str | None
    subcommand: str
    options: Mapping[str, str] = field(default_factory=dict)
    operands: tuple[str, ...] = ()
    changes_state: bool = True
    discards: Reach | None = None
    takes_away: Reach | None = None
    takes_along: Reach | None = None
    stages: Reach | None = None
    unstages: Reach | None = None
    commits: Reach | None = None
    is_fallback: bool = False


@dataclass(frozen=True)
class Reading:
    """A command `is_opaque` if some part of it may write anything. It keeps the targets of its other parts.

    `folders` are the real folders in which its parts run. If it `leaves_jobs`, those may write after it has ended.
    What `editd` changes comes through the daemon, and is neither a target nor opaque. `editd_calls` has the arguments
    of each, with None for one that is not known.
    """

    reads: tuple[ShellRead, ...] = ()
    targets: tuple[Target, ...] = ()
    git: tuple[GitCall, ...] = ()
    folders: tuple[str, ...] = ()
    is_opaque: bool = False
    leaves_jobs: bool = False
    editd_calls: tuple[tuple[str | None, ...], ...] = ()

    @property
    def may_write(self) -> bool:
        return self.is_opaque or bool(self.targets) or any(call.changes_state for call in self.git)

    def only_edits(self, real: str) -> bool:
        """Whether the file is changed where it stands, and gets no whole text from git or from another file."""
        fetching = (Effect.REPLACE, Effect.CREATE, Effect.GIT_VERSION)
        return not any(target.effect in fetching and target.covers(real) for target in self.targets)

    def relation(self, real: str, change: FileChange) -> Relation:
        covering = [target for target in self.targets if target.covers(real)]
        if any(target.explains(change) for target in covering):
            return Relation.NAMES
        return Relation.COULD if covering or self.is_opaque else Relation.CANNOT
