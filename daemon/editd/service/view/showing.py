"""Notes what a client has been shown, in its sights and in its claims.

A request `show`s what is in its reply, as values, and changes neither. Once the dialect has fitted the reply, `note`
takes those values and what was cut, so that what the client never gets is never noted. Each value is applied to the
sight as it is then, so requests that run side by side are noted in the order of their replies.

A change's own result is not shown, but done: it holds however the reply is cut, and the client's next request may start
before that reply is sent. So the change `keep`s it at once, in its turn, and shows only its hash and its `missed`.

What a host's own tools have shown has reached the model already, so hooks call `note_parts` and `keep` themselves.
"""

import asyncio
from collections.abc import Mapping
from contextvars import ContextVar
from typing import Literal, NamedTuple

from editd.core.edit import sight as rules
from editd.core.text.spans import Spans
from editd.core.text.text import Text
from editd.core.text.version import Version
from editd.protocol.replies import Hashed
from editd.service.clients.client import Client
from editd.service.files.files import text_of
from editd.service.tasks.threads import in_thread
from editd.service.view.current import View
from editd.service.view.invalidator import Invalidator

_FILES_A_TURN = 200


class Shown(NamedTuple):
    """What a reply shows of one file."""

    real: str
    form: Literal["missing", "text", "listing", "change", "hash"]  # A listing gives line numbers, but not the text.
    hash: str = ""  # The version. For a change, the text that its own result left the client knowing.
    claim: Hashed | None = None  # The part of the reply that hands out a hash.
    parts: tuple[Text, Spans] | None = None  # Of a text that is not shown whole.
    missed: rules.Learned | None = None  # What the client knows once it has read a change's `missed`.


_collected: ContextVar[list[Shown]] = ContextVar("collected")


def collect() -> list[Shown]:
    """Starts the list of the current request."""
    _collected.set(shown := list[Shown]())
    return shown


def show(*shown: Shown) -> None:
    _collected.get().extend(shown)


async def note(
    view: View, invalidator: Invalidator, client: Client, shown: list[Shown], cut: Mapping[str, Hashed]
) -> None:
    """`cut` names each file whose text or entry was cut from the reply, with any hash that is left of it."""
    for count, each in enumerate(shown, 1):
        if count % _FILES_A_TURN == 0:
            await asyncio.sleep(0)
        real, left = each.real, cut.get(client.name_of(each.real)) if cut else None
        if each.form == "change" and client.sights[real].known != each.hash:
            continue  # A later request has overtaken this reply, as while it waited for a check.
        if left is None:
            await _note_sight(view, client, each)
            if each.form == "missing":
                invalidator.drop(client, real)
        if each.claim:
            invalidator.give(client, real, each.claim if left is None else left)


async def _note_sight(view: View, client: Client, shown: Shown) -> None:
    real = shown.real
    if shown.parts:
        await note_parts(view, client, real, *shown.parts)
    elif shown.missed:
        keep(view, client, real, shown.missed)
    elif shown.form == "listing":
        client.sights[real] = client.sights[real].after_listing(shown.hash, gives_hash=bool(shown.claim))
    elif shown.form in ("text", "missing"):
        client.sights.saw(real, shown.hash or None)


async def note_parts(view: View, client: Client, real: str, text: Text, shown: Spans) -> None:
    """`shown` are ranges of `text.body`. For a client that is behind, they may cover the changes that it has missed."""
    hash = text.version.hash
    while True:
        sight = client.sights[real]
        if sight.is_behind(hash) and (known := await view.version(real, sight.known)):
            known_body = await in_thread(_body, real, known, text)
            learned = await in_thread(rules.after_parts, sight, hash, text.body, shown, known_body)
        else:
            learned = rules.after_parts(sight, hash, text.body, shown, None)
        if client.sights[real] is sight:  # Or another of its reads has finished meanwhile.
            return keep(view, client, real, learned)


def keep(view: View, client: Client, real: str, learned: rules.Learned) -> None:
    client.sights[real] = learned.sight
    if learned.expected:
        view.files.cache.remember(real, learned.expected)


def _body(real: str, known: Version, like: Text) -> bytes:
    return known.data if rules.is_expected(known) else text_of(real, known, like.encoding).body
