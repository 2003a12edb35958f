"""Notes that a client has been shown parts of a file."""

from editd.core.edit import sight as rules
from editd.core.text.spans import Spans
from editd.core.text.text import Text
from editd.core.text.version import Version
from editd.service.clients.client import Client
from editd.service.tasks.threads import in_thread
from editd.service.view.current import View
from editd.system import disk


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
    if rules.is_expected(known):
        return known.data
    return Text.of(known, like.encoding, lambda: disk.configured_charset(real)).body
