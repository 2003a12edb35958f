"""The words for a stopped command: what is at stake, whose it is, and how to do the job safely. It does no I/O."""

import os
import re
import shlex
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from editd.core.shell.reading import GitCall, Uncommitted
from editd.core.shell.words import is_known
from editd.protocol.authors import PERSON
from editd.service.guard.accidents import Accident, Harm
from editd.system.history import DISK

AGAIN = "If the user has asked for just this, send the same command again."

_MAX_NAMED, _MAX_OWN, _MAX_ACCIDENTS = 5, 40, 3
_NAMES = {DISK.name: "the user or an unknown program", PERSON: "the user"}


class Place(NamedTuple):
    """Where an agent's shell is. The words `editd` start editd there. There are none in a sandbox."""

    agent: str
    folder: str
    top: str | None
    editd: Sequence[str]
    name_of: Callable[[str], str]


def of_accidents(accidents: Sequence[Accident], place: Place) -> list[str]:
    lines = (
        f"`git {accident.call.subcommand}` would {accident.harm.value} work that is not yours: "
        f"{with_owners(accident.theirs, place.name_of)}. {_ADVICE[accident.harm](accident, place)}"
        for accident in accidents
    )
    return list(dict.fromkeys(lines))[:_MAX_ACCIDENTS]


def of_precious(reals: Sequence[str], place: Place) -> str:
    path = os.path.relpath(reals[0], place.folder)
    return (
        f"It would destroy {listed(list(map(place.name_of, reals)))}, which you did not make, and of which neither git "
        "nor editd has a copy. Leave that out, edit it or append to it, or move it aside first, as with "
        f"`{shlex.join(['mv', '--backup=numbered', '--', path, path + '.bak'])}`."
    )


def with_owners(owners: Mapping[str, Iterable[str]], name_of: Callable[[str], str]) -> str:
    """Each owner is named before any is named twice."""
    first = {min(owners[real]): real for real in sorted(owners, reverse=True)}
    reals = list(dict.fromkeys([*sorted(first.values()), *sorted(owners)]))
    named = [f"{name_of(real)} (by {whose(owners[real])})" for real in reals[:_MAX_NAMED]]
    return listed([*named, *reals[_MAX_NAMED:]])


def whose(names: Iterable[str]) -> str:
    return " and ".join(sorted(_NAMES.get(name, name) for name in names))


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MAX_NAMED} more" if len(names) > _MAX_NAMED else ""
    return ", ".join(names[:_MAX_NAMED]) + more


def _to_discard(accident: Accident, place: Place) -> str:
    call, kinds = accident.call, accident.reach.kinds
    if call.subcommand == "worktree remove":
        tops = (area.path for area in accident.reach.areas)
        return f"`{_git(call, place, 'worktree', 'remove', next(tops))}` removes it once that work is committed."
    if not accident.own or accident.reach.is_abort:
        return f"Leave that, and take back any lines of your own by editing. {_to_start_clean(call, place)}"
    if call.subcommand.startswith("stash"):  # The same command then drops that stash.
        return _to_stash(accident, place)
    if Uncommitted.UNTRACKED in kinds:
        words = ["clean", "-f"]
    else:
        words = ["restore", "--staged", "--worktree"] if Uncommitted.STAGED in kinds else ["restore"]
    return f"To discard only the files that are yours alone, run {_on_files(call, place, words, accident.own)}."


def _to_stash(accident: Accident, place: Place) -> str:
    call = accident.call
    if not accident.own:
        return _to_start_clean(call, place)
    words = ["stash", "push", *["-u"] * any(not file.is_tracked for file in accident.own.values())]
    return f"To stash only the files that are yours alone, run {_on_files(call, place, words, accident.own)}."


def _to_switch(accident: Accident, place: Place) -> str:
    call = accident.call
    new = next((call.options[name] for name in ("b", "B", "create", "force-create") if name in call.options), None)
    branch, *start = (word if is_known(word) else "BRANCH" for word in (new or "", *call.operands))
    how = ["-b", branch] if new else ["--detach"] if "detach" in call.options or not start else []
    command = _git(call, place, "worktree", "add", *how, _new_folder(call, branch or "".join(start[:1])), *start[:1])
    advice = f"Others work in this checkout, so give the branch a worktree of its own with `{command}`."
    if new and place.editd and not start:
        commit = _editd(call, place, "commit", "--branch", branch, "-m", "MESSAGE")
        advice += f" Or commit your work to it from here, with `{commit}`."
    return advice


def _to_commit(accident: Accident, place: Place) -> str:
    call, own = accident.call, accident.own
    if accident.harm is Harm.STAGES:
        unstaged = [real for real, file in own.items() if file.unstaged]
        with_git = unstaged and f"stage the files that are yours alone with {_on_files(call, place, ['add'], unstaged)}"
    else:
        new = [real for real, file in own.items() if not file.is_tracked]
        first = _git(call, place, "add", "--", *_paths(call, new[:_MAX_OWN])) + " && " if new else ""
        command = _on_files(call, place, ["commit", "-m", "MESSAGE"], own, first)
        with_git = list(own) and f"commit the files that are yours alone with {command}"
    if place.editd:
        with_editd = f"Commit your own work and nothing else with `{_editd(call, place, 'commit', '-m', 'MESSAGE')}`"
        return f"{with_editd}, or {with_git}." if with_git else f"{with_editd}."
    by_user = f"ask the user to run `editd commit --client {shlex.quote(place.agent)} -m MESSAGE`"
    return f"Instead, {with_git}." if with_git else f"No file is yours alone. To commit your lines, {by_user}."


_ADVICE = {
    Harm.DISCARDS: _to_discard,
    Harm.TAKES_AWAY: _to_stash,
    Harm.TAKES_ALONG: _to_switch,
    Harm.STAGES: _to_commit,
    Harm.COMMITS: _to_commit,
}


def _to_start_clean(call: GitCall, place: Place) -> str:
    command = _git(call, place, "worktree", "add", "--detach", _new_folder(call, place.agent))
    return f"For a clean checkout of your own, run `{command}`."


def _new_folder(call: GitCall, name: str) -> str:
    return os.path.relpath(f"{call.top}-{re.sub(r'[^A-Za-z0-9]+', '-', name).strip('-') or 'new'}", call.folder)


def _on_files(call: GitCall, place: Place, words: list[str], reals: Collection[str], first: str = "") -> str:
    command = _git(call, place, *words, "--", *_paths(call, sorted(reals)[:_MAX_OWN]))
    return f"`{first}{command}`" + (f", with your {len(reals) - _MAX_OWN} other files" if len(reals) > _MAX_OWN else "")


def _paths(call: GitCall, reals: Iterable[str]) -> list[str]:
    names = (os.path.relpath(real, call.folder) for real in reals)
    return [f":(literal){name}" if re.search(r"^:|[*?\\]", name) else name for name in names]


def _git(call: GitCall, place: Place, *words: str) -> str:
    there = [] if call.folder in (None, place.folder) else ["-C", os.path.relpath(str(call.folder), place.folder)]
    return shlex.join(["git", *there, *words])


def _editd(call: GitCall, place: Place, *words: str) -> str:
    command = shlex.join([*place.editd, *words])
    return command if call.top == place.top else f"(cd {shlex.quote(str(call.top))} && {command})"
