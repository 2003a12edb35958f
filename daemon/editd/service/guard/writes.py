"""Judges an agent's change to files before it is made. editd's own tools and a host's go by the same rules.

A whole write or a deletion must not erase text that the agent was not shown, if that is precious or someone else's
uncommitted change. Any change whose text shows a slip is refused once.
"""

import asyncio
import dataclasses
import os
import stat
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from editd.core.edit import erasing, slips
from editd.core.edit.draft import Draft
from editd.core.shell.reading import Area
from editd.core.text.text import shown
from editd.core.text.version import hash_in, size_of
from editd.protocol.errors import Kind, Refusal
from editd.service.backup.backups import Backups
from editd.service.clients.client import Client
from editd.service.guard import denials
from editd.service.guard.makers import Makers
from editd.service.guard.owners import WAIT_S, Owners
from editd.service.guard.repeats import Repeats
from editd.service.tasks.threads import offload

_AGAIN = "If just this is meant, send the same call again."
_INSTEAD = f"Edit it, append to it, or ask the user. {_AGAIN}"
_NO_COPY = "neither git nor editd has a copy of it"
_MAX_READABLE_BYTES = 256 << 10  # No model is asked to read more than this before it may write.
_MAX_TOLD = 5


class Objection(NamedTuple):
    """A reason to refuse a change of one file. If it `shows` the file, the agent knows all of that afterwards."""

    real: str
    kind: Kind
    words: str
    is_once: bool
    shows: bool = False


class _Erased(NamedTuple):
    """The lines that a call would erase unseen, by number. There are none if the file cannot be shown."""

    draft: Draft
    numbers: list[int]
    can_be_read: bool


class WriteGuard:
    """A draft comes with the text that the call would give it, or None if that is not known or there is no file."""

    def __init__(self, backups: Backups, owners: Owners, makers: Makers, repeats: Repeats) -> None:
        self._backups, self._owners, self._makers, self._repeats = backups, owners, makers, repeats

    async def check(self, client: Client, call: object, drafts: Sequence[Draft], dry_run: bool) -> None:
        """Refuses a change by one of editd's own tools."""
        size = sum(size_of(draft.found, draft.state) for draft in drafts)
        judged = [_without_move(draft, client) for draft in drafts]
        if found := await self.objections(client, call, await offload(size, _texts_of, judged)):
            words = " ".join(objection.words for objection in found)
            raise Refusal(found[0].kind, words, path=client.name_of(found[0].real))
        if not dry_run:
            self.expect(client, [draft for draft in drafts if draft.state])

    async def objections(
        self,
        client: Client,
        call: object,
        texts: Mapping[Draft, bytes | None],
        too_large: Sequence[str] = (),
        room: int = 0,
    ) -> list[Objection]:
        """`too_large` are further files that the call discards. Up to `room` bytes of files may be shown."""
        size = sum(size_of(draft.found) + len(text or b"") for draft, text in texts.items())
        erased, found = await offload(size, _examine, texts)
        if not (erased or found or too_large):
            return []
        precious = await self._precious(client, [*(one.draft.real for one in erased), *too_large])
        stale = [_unshown(real, client.name_of(real), _NO_COPY) for real in too_large if real in precious]
        asked = {
            one.draft: one.numbers for one in erased if not (one.draft.may_overwrite or one.draft.real in precious)
        }
        others = await self._owners.others_in(client, asked) if asked else {}
        for one in erased:
            if objection := _against(one, one.draft.real in precious, others.get(one.draft), room):
                stale.append(objection)
                room -= len(objection.words.encode(errors="replace"))
        told = {objection.real for objection in stale}
        found = [*stale, *(objection for objection in found if objection.real not in told)]
        found.sort(key=lambda objection: (objection.kind != "stale", not objection.is_once))
        if self._repeats.was_refused(client.name, call):
            found = [objection for objection in found if not objection.is_once]
        elif any(objection.is_once for objection in found[:_MAX_TOLD]):
            self._repeats.note_refused(client.name, call)
        if untold := [client.name_of(objection.real) for objection in found[_MAX_TOLD:]]:
            rest = f"The same goes for {denials.listed(untold)}."
            found[_MAX_TOLD:] = [found[_MAX_TOLD]._replace(words=rest, shows=False)]
        return found

    def expect(self, client: Client, drafts: Iterable[Draft]) -> None:
        """The agent's call is going ahead."""
        self._makers.begin_saves(client.name, (draft for draft in drafts if self._backups.precious.may_be(draft.real)))

    async def _precious(self, client: Client, reals: Sequence[str]) -> set[str]:
        self._backups.open_around(client, set(map(os.path.dirname, reals)))
        is_own = self._makers.of(client.name)
        try:
            return set(await asyncio.wait_for(self._backups.precious.within(list(map(Area, reals)), is_own), WAIT_S))
        except TimeoutError:  # The tree is still being listed.
            return {real for real in reals if self._backups.precious.may_be(real) and not is_own(real)}


def _against(erased: _Erased, is_precious: bool, others: set[str] | None, room: int) -> Objection | None:
    draft = erased.draft
    if is_precious:
        why = _NO_COPY
    elif others:
        why = f"{denials.whose(others)} changed it without committing"
    elif draft.is_secret and draft.sight.is_behind(hash_in(draft.found)) and not draft.may_overwrite:
        why = "it has changed since you last read it"
    else:
        return None
    if not erased.can_be_read:
        return _unshown(draft.real, draft.name, why)
    facts = f"This would erase text in {draft.name} that you have not been shown, and {why}."
    if is_precious or size_of(draft.found) > room:
        return Objection(draft.real, "stale", f"{facts} Read all of it, keep what should stay, and retry.", False)
    text = shown(draft.body_of(draft.found) or b"")
    words = f"{facts} Its whole text is below. Keep what should stay, and retry.\n{text}"
    return Objection(draft.real, "stale", words, is_once=False, shows=True)


def _unshown(real: str, name: str, why: str) -> Objection:
    return Objection(real, "stale", f"This would erase what {name} holds, and {why}. {_INSTEAD}", is_once=True)


def _without_move(draft: Draft, client: Client) -> Draft:
    """A file that is deleted for another to take its name counts as written over. Its draft has the other's sight."""
    if not (draft.is_discarded and draft.moved_from):
        return draft
    written = dataclasses.replace(draft, moved_from=None, sight=client.sights[draft.real], known=None)
    written.state = draft.state
    return written


def _texts_of(drafts: Sequence[Draft]) -> dict[Draft, bytes | None]:
    changed = (draft for draft in drafts if draft.origin and draft.state is not draft.origin)
    return {draft: draft.body_of(draft.state) for draft in changed if draft.is_discarded or draft.state}


def _examine(texts: Mapping[Draft, bytes | None]) -> tuple[list[_Erased], list[Objection]]:
    """What each draft would erase unseen, and the slips."""
    erased, found = [], []
    for draft, new in texts.items():
        start = draft.found if draft.is_discarded else draft.origin
        if not (start and stat.S_ISREG(start.mode) and (old := draft.body_of(start))):
            continue
        parts = erasing.unseen(draft, old) if draft.is_discarded else ()
        if parts and draft.is_binary(start.version):
            erased.append(_Erased(draft, [], False))
        elif parts and (numbers := erasing.erased_lines(old, parts, new or b"")):
            is_short = sum(end - start for start, end in parts) <= _MAX_READABLE_BYTES
            erased.append(_Erased(draft, numbers, is_short and not draft.is_secret))
        if new is not None:
            was_read_in_part = draft.sight.unread and not draft.may_overwrite
            said = [*slips.destroying(old, new), *slips.unread_removed(parts if was_read_in_part else (), old, new)]
            way = "Give the text as the file should have it, or edit only the part that changes."
            if said:
                words = f"In {draft.name}, {'; '.join(said)}. {way} {_AGAIN}"
                found.append(Objection(draft.real, "invalid_params", words, is_once=True))
    return erased, found
