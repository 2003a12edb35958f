"""Why a search found nothing. Each function gives sentences for the reply's `hint`, if it has any.

An empty result should not be slow, so only a sample of the ignored files is looked at, the nearest first.
"""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any

from editd.core.find import dialects
from editd.core.find.globs import Glob
from editd.protocol import advice
from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.service.finding.scan import Scan, body_of
from editd.service.finding.selection import Selection, tree_of
from editd.service.tasks.threads import SMALL, in_thread
from editd.service.view.snapshots import Snapshot
from editd.system import paths
from editd.system.tree import walk

_SAMPLED_NAMES, _SAMPLED_FILES, _SAMPLED_BYTES = 500, 30, 1 << 19
_NAMED = 3


def some_names(client: Client, reals: Iterable[str]) -> str:
    first = [client.name_of(real) for real in islice(reals, _NAMED + 1)]
    return ", ".join(first[:_NAMED]) + (" and more" if len(first) > _NAMED else "")


def joined(*hints: str | None) -> str:
    return " ".join(filter(None, hints))


def passed_over(client: Client, chosen: Selection, scan: Scan[Any]) -> str:
    """What makes the result of a finished scan incomplete, empty or not."""
    large, unreadable = some_names(client, sorted(scan.too_large)), some_names(client, sorted(scan.unreadable))
    return joined(
        large and f"Files above the size limit were passed over: {large}. Use another tool on them.",
        unreadable and f"Files could not be read: {unreadable}. Check their permissions.",
        None if chosen.is_complete else "There are too many files to list them all. Ignore some folders.",
    )


def not_decoded(client: Client, reals: list[str]) -> str | None:
    names = some_names(client, sorted(reals))
    return names and f"Files that could not be decoded may match: {names}. {advice.GIVE_ENCODING}"


async def of_names(snapshot: Snapshot, chosen: Selection, folder: str, pattern: str) -> str | None:
    """For a glob, taken from `folder` on, that selected no file."""
    client = snapshot.client
    if pattern.startswith(f"{client.name_of(folder)}/") and not pattern.startswith(("/", "./")):
        return f"The pattern starts inside {client.name_of(folder)}. Leave that out of it."
    nearby = None
    with contextlib.suppress(Refusal):  # A longer glob may be too long.
        nearby = await in_thread(
            _nearby, client, (await tree_of(snapshot, folder)).sorted_files_under(folder), folder, pattern
        )
    return joined(nearby or dialects.likely_glob_cause(pattern), await in_unlisted(snapshot, chosen)) or None


async def in_unlisted(snapshot: Snapshot, chosen: Selection, holds: Callable[[bytes], bool] | None = None) -> str:
    """Speaks of the ignored files and the forbidden folders beneath the selection's top."""
    tree = await tree_of(snapshot, chosen.top)
    names = some_names(snapshot.client, sorted(real for real in tree.forbidden if paths.is_within(real, chosen.top)))
    return joined(await in_ignored(snapshot, chosen, holds), names and f"Folders could not be read: {names}.")


async def in_ignored(snapshot: Snapshot, chosen: Selection, holds: Callable[[bytes], bool] | None = None) -> str | None:
    """Says so if ignored files would have been selected, or might have. With `holds`, their text must match too."""
    if store := paths.store_in(snapshot.client.name_of(chosen.top)):
        return f"{store} is never searched. Ask {store[1:]}, or name one file."
    if not (keep := chosen.keep):
        return None
    tree, client = await tree_of(snapshot, chosen.top), snapshot.client
    outermost = [
        entry for entry in islice(tree.ignored_under(chosen.top), _SAMPLED_NAMES) if _was_left_out(chosen, entry[0])
    ]

    def look() -> str | None:
        outermost.sort(key=lambda entry: (entry[0].count("/"), entry))
        entries = list(
            islice(chain(outermost, walk(real for real, is_folder in outermost if is_folder)), _SAMPLED_NAMES)
        )
        wanted = iter(keep([real for real, is_folder in entries if not is_folder]))
        unread: list[str] = []
        if found := some_names(client, _holding(snapshot, wanted, holds, unread) if holds else wanted):
            return f"Ignored files match: {found}. Name one, or its ignored folder, outright."
        if unread or len(entries) == _SAMPLED_NAMES:
            names = some_names(client, (real for real, _ in outermost))
            return f"What is ignored was left out: {names}. To search it, name it outright."
        return None

    hint = await in_thread(look) if outermost else None
    problem = next(filter(None, (known.problem for known in tree.ignores.repositories.values())), None)
    return joined(hint, problem and f"Tracked files may be among them, since {problem}") if hint else None


def _was_left_out(chosen: Selection, real: str) -> bool:
    return not any(paths.is_within(real, folder) for folder in chosen.entered)


def _holding(
    snapshot: Snapshot, reals: Iterator[str], holds: Callable[[bytes], bool], unread: list[str]
) -> Iterator[str]:
    """Those of the first few files whose text matches. Files that do not fit in the sample go to `unread`."""
    room = _SAMPLED_BYTES
    for real in islice(reals, _SAMPLED_FILES):
        try:
            size = os.lstat(real).st_size
        except OSError:
            continue
        if size > min(room, SMALL):
            unread.append(real)
        elif loaded := snapshot.view.files.peek(real):
            room -= size
            if holds(body_of(real, loaded.state.version) or b""):
                yield real
    unread += islice(reals, 1)


def _nearby(client: Client, reals: list[str], folder: str, pattern: str) -> str | None:
    """Tries the same glob at other depths, and without regard to case."""
    pattern = pattern.removeprefix(f"{folder}/").removeprefix("./").rstrip("/")
    head, _, name = pattern.rpartition("/")
    deeper = [f"{head}/**/{name}"] if head and not head.endswith("**") else []
    deeper += [] if pattern.startswith("**/") else [f"**/{pattern}"]
    for other in deeper:
        if found := Glob(other).listed_among(reals, len(folder)):
            return f"Matches lie deeper: {some_names(client, found)}. Write {other}."
    found = Glob(f"**/{pattern}", ignores_case=True).listed_among(reals, len(folder))
    return f"Names in another case match: {some_names(client, found)}." if found else None
