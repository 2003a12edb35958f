"""One client's work on one file, between a base and the file as it is now."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from editd.core.diff.separation import Separated, separate
from editd.core.edit.reviewing import differ, git_mode, has_lines
from editd.core.text.version import State, Version, hash_in
from editd.service.files.events import DISK
from editd.service.review.replay import Replay, author_of
from editd.system.history import Store, lineage
from editd.system.history.lineage import Revision


class Work(NamedTuple):
    """A file's net change, or one client's share of it."""

    base: State | None
    base_with_work: State | None
    now_without_work: State | None
    now: State | None
    tangles: dict[str, int]  # The others from whose work some of it cannot be told, each with a line.


class Base(NamedTuple):
    """What work is measured against. `state_of` gives a file there."""

    state_of: Callable[[str], State | None]
    after: int  # Changes with a greater id came after it.
    is_a_time: bool  # Else it is a commit or git's index, which may have some of those changes and lack earlier ones.


def of_everyone(base: State | None, now: State | None) -> Work:
    return Work(base, now, base, now, {})


def of_clients(store: Store, names: Sequence[str], real: str, base: Base, now: State | None) -> Work:
    """The work of several clients is taken as one, under the first one's name."""
    name, then = names[0], base.state_of(real)
    nothing = Work(then, then, now, now, {})
    revisions = store.read(lineage.of, real) if differ(then, now) else []
    others = names[1:]
    revisions = [r._replace(author=r.author._replace(name=name)) if r.author.name in others else r for r in revisions]
    if not any(author_of(revision) == name for revision in revisions):
        return nothing
    if now is None:
        is_remover = revisions[-1].file.after is None and author_of(revisions[-1]) == name
        return of_everyone(then, None) if is_remover else nothing
    source, later, is_exact = _since(revisions, base, then)
    if not has_lines(then, source, now):
        authors = {author_of(revision) for revision in later}
        return of_everyone(then, now) if authors == {name} else nothing._replace(tangles=_if_among(name, authors))
    parts = _separated(store, name, source, later if is_exact else revisions, is_exact, now)
    tangles = {other or DISK: line for line, other in parts.tangles}
    if then and not any(revision.is_move for revision in later):
        is_mode_own = _changed_mode(later) == name and git_mode(then) != git_mode(now)
        mode_with, mode_without = (now.mode, then.mode) if is_mode_own else (then.mode, now.mode)
        with_work, without = Version(parts.base_with_work), Version(parts.latest_without_work)
        return Work(then, State(with_work, mode_with), State(without, mode_without), now, tangles)
    # The file has come to this name since, so only whoever brought it here can have a patch for it.
    bringers = {author_of(revision) for revision in later if revision.is_move or revision.file.before is None}
    if bringers != {name}:
        has_work = tangles or name in bringers or parts.latest_without_work != now.version.data
        return nothing._replace(tangles=_if_among(name, {name, *(bringers or {DISK})}) if has_work else {})
    is_alone = {author_of(revision) for revision in later} == {name} or parts.base_with_work == now.version.data
    if is_alone:
        return of_everyone(then, now)
    brought = State(Version(parts.base_with_work), now.mode)
    return Work(then, brought if parts.base_with_work or not tangles else then, _rest(parts, now), now, tangles)


def _since(revisions: list[Revision], base: Base, then: State | None) -> tuple[State | None, list[Revision], bool]:
    """The file in the base, under the name that it had; its revisions since; and whether they start from just that."""
    later = [revision for revision in revisions if revision.id > base.after]
    if base.is_a_time:
        source = next((base.state_of(r.file.moved_from) for r in later if r.file.moved_from), then)
        return source, later, True
    source = then
    for index in reversed(range(len(revisions))):
        file = revisions[index].file
        if file.moved_from and source is None:
            source = base.state_of(file.moved_from)
        if revisions[index].author.method in ("undo", "restore"):
            continue  # The work that it brought back was done earlier.
        if (file.before and file.before.hash) == hash_in(source) and (source is None or file.before):
            return source, revisions[index:], True
    return source, later or revisions[-1:], False


def _separated(
    store: Store, name: str, source: State | None, revisions: Sequence[Revision], is_exact: bool, now: State
) -> Separated:
    replay = Replay(store, lambda version: version.data, source.version if source and is_exact else None)
    replay.run(revisions)
    return separate(replay.finish(now.version), None if is_exact else source.version.data if source else b"", name)


def _rest(parts: Separated, now: State) -> State:
    return State(Version(parts.latest_without_work), now.mode)


def _changed_mode(revisions: list[Revision]) -> str | None:
    """Who last made the file executable, or no longer so."""
    for revision in reversed(revisions):
        before, after = revision.file.before, revision.file.after
        if before and after and (before.mode ^ after.mode) & 0o100:
            return author_of(revision)
    return None


def _if_among(name: str, authors: set[str]) -> dict[str, int]:
    return dict.fromkeys(sorted(authors - {name}), 1) if name in authors else {}
