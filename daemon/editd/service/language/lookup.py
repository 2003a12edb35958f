"""Asks a server about one symbol, with every file that mentions its name open.

A server searches only the files that it has loaded, and does not say so: tsc misses all those of a second tsconfig. An
open file is always loaded. Its text is also the very one to which the server's positions refer.
"""

import contextlib
import itertools
import re
from collections.abc import AsyncIterator, Iterable
from typing import NamedTuple

from editd.core.code import outline, symbols
from editd.core.edit.draft import binary
from editd.core.text import lines
from editd.core.text.text import given
from editd.core.text.version import Version
from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.service.finding import selection
from editd.service.finding.scan import Scan, each
from editd.service.language.documents import as_document, document_of, has_word, occurrences
from editd.service.language.server import Server
from editd.service.language.servers import Servers
from editd.service.language.turn import ServerTurn
from editd.service.tasks.threads import in_thread
from editd.service.view.snapshots import Snapshot, Snapshots
from editd.system import paths
from editd.system.language.connection import ServerDeclined
from editd.system.language.document import ServerText
from editd.system.language.session import Place

MAX_FILES = 3000
_MAX_BYTES = 64 << 20
_MAX_OCCURRENCES, _MAX_CANDIDATES = 1000, 50
_MAX_SYMBOL = 500
_SEPARATOR = re.compile(r"::|->|\.|(?<=\w)#")


class Symbol(NamedTuple):
    """As a client names it: `Login.check`, in a file, perhaps on a line."""

    real: str
    name: str
    line: int | None

    @property
    def word(self) -> str:
        return _SEPARATOR.split(self.name.removesuffix("()"))[-1].strip()


class Lookup:
    """Made by `looking_up`. `mentions` are the text files that hold the word, and `open` those that the server has."""

    def __init__(self, server: Server, turn: ServerTurn, snapshot: Snapshot, symbol: Symbol) -> None:
        self._server, self._snapshot, self._symbol = server, snapshot, symbol
        self.turn, self.client = turn, turn.client
        self.word = given(symbol.word)
        self.mentions: dict[str, ServerText] = {}
        self.open: dict[str, ServerText] = {}
        self.is_complete = True  # No file that may mention the word was left out.

    async def open_mentions(self, own: ServerText) -> None:
        chosen = await selection.beneath(self._snapshot, self._server.root)
        scan, size = Scan(self._snapshot, chosen, each(self._mention)), 0
        async with contextlib.aclosing(scan.steps("grep")) as steps:
            async for found in steps:
                self.mentions.update(found)
                size += sum(len(document.body) for _, document in found)
                if len(self.mentions) > MAX_FILES or size > _MAX_BYTES:
                    self.is_complete = False
                    break
        self.is_complete &= chosen.is_complete and not any(
            map(self._server.serves, (*scan.too_large, *scan.unreadable))
        )
        self.mentions[self._symbol.real] = own
        self.open = {real: document for real, document in self.mentions.items() if self._server.serves(real)}
        await self.turn.show(self.open)

    async def open_too(self, reals: Iterable[str]) -> None:
        """For files that the server names though no search lists them, such as ignored ones."""
        for real in reals:
            if document := await document_of(real, (await self._snapshot.current(real)).state):
                self.open[real] = document
        await self.turn.show(self.open)

    async def locate(self) -> tuple[Place, Place]:
        """Where the symbol's name stands in its file, and where it is defined."""
        real, document = self._symbol.real, self.open[self._symbol.real]
        offsets, is_definition = await in_thread(self._candidates, document.body)
        places = [Place(real, document.position(offset)) for offset in offsets[:_MAX_OCCURRENCES]]
        place = places[0] if is_definition else await self._only_symbol(places)
        definitions = [] if is_definition else await self.turn.session.definitions(place)
        return place, _real(definitions[0]) if definitions and place not in definitions else place

    async def references(self, place: Place) -> list[Place]:
        return [_real(found) for found in await self.turn.session.references(place)]

    def _mention(self, real: str, version: Version) -> tuple[str, ServerText] | None:
        document = as_document(real, version)
        return (real, document) if document and has_word(document.body, self.word) else None

    def _candidates(self, body: bytes) -> tuple[list[int], bool]:
        """Offsets at which the symbol may stand, and whether that is one which the outline has as its definition."""
        name, (_, symbol, line) = self.client.name_of(self._symbol.real), self._symbol
        offsets = list(occurrences(body, self.word))
        if line is not None:
            offsets = [at for at, number in zip(offsets, lines.numbers(body, offsets), strict=True) if number == line]
        owner = symbol.rpartition(self._symbol.word)[0].rstrip(".:->#")
        try:
            start = symbols.find(name, body, symbol, line).name_start
        except Refusal as refusal:
            if refusal.kind == "ambiguous" or (refusal.kind == "not_found" and not offsets):
                raise
            is_member = owner and line is None and refusal.kind == "not_found"
            return _members(name, body, owner, offsets) if is_member else offsets, False
        # A line within a definition may well use something else of the same name.
        return ([start], True) if owner or start in offsets or not offsets else (offsets, False)

    async def _only_symbol(self, places: list[Place]) -> Place:
        """Outlines lack variables, fields and imports. So the server says which occurrences are the same symbol."""
        distinct: list[Place] = []
        seen: set[Place] = set()
        for place in itertools.islice((place for place in places if place not in seen), _MAX_CANDIDATES):
            with contextlib.suppress(ServerDeclined):  # As for a word in a comment.
                if (uses := await self.references(place)) and seen.isdisjoint(uses):
                    distinct.append(place)
                seen.update(uses)
        name, (_, symbol, line) = self.client.name_of(self._symbol.real), self._symbol
        if not distinct:
            where = name if line is None else f"line {line} of {name}"
            message = f"{self.turn.language.name} knows no symbol {symbol!r} in {where}. Look for it with grep."
            raise Refusal("not_found", message, similar=[])
        if len(numbers := sorted({place.position.line + 1 for place in distinct})) > 1:
            listed = ", ".join(map(str, numbers))
            message = f"{symbol!r} names {len(distinct)} symbols in {name} (lines {listed}). Choose one with line."
            raise Refusal("ambiguous", message, match_count=len(distinct), line_numbers=numbers)
        return distinct[0]


@contextlib.asynccontextmanager
async def looking_up(servers: Servers, snapshots: Snapshots, client: Client, symbol: Symbol) -> AsyncIterator[Lookup]:
    """Holds the server's turn. What goes wrong with the server is raised as a Refusal."""
    if not symbol.word or len(symbol.name) > _MAX_SYMBOL:
        raise Refusal("invalid_params", "symbol must be a name, such as check or Login.check.")
    with snapshots.take(client) as snapshot:
        if (await snapshot.current(symbol.real)).state is None:
            raise await snapshot.view.missing(client, symbol.real)
    server = servers.server_for(client, symbol.real)
    try:
        async with server.turn(client, symbol.real) as turn:
            with snapshots.take(client) as snapshot:
                if not (own := await document_of(symbol.real, (await snapshot.current(symbol.real)).state)):
                    raise binary(client.name_of(symbol.real))
                lookup = Lookup(server, turn, snapshot, symbol)
                await lookup.open_mentions(own)
                yield lookup
    except ServerDeclined as declined:
        name = server.language.name
        if declined.is_unsupported:
            raise Refusal("unavailable", f"{name} cannot do that. Use grep and replace.") from None
        raise Refusal("invalid_params", f"{name} declined: {declined}") from None


def _members(name: str, body: bytes, owner: str, offsets: list[int]) -> list[int]:
    """Those offsets that can be a field of the class `owner`: in its own body, or after a dot in its methods."""
    listed = outline.outline(name, body)
    definitions, outer = listed.definitions, symbols.choose(name, listed, owner)
    methods = [one for one in definitions if outer.start < one.start and one.end <= outer.end]
    inside = [at for at in offsets if outer.start <= at < outer.end]
    declared = [at for at in inside if not any(method.start <= at < method.end for method in methods)]
    dotted = [at for at in inside if body[at - 1 : at] == b"."]
    return declared + dotted


def _real(place: Place) -> Place:
    return place._replace(real=paths.real(place.real))
