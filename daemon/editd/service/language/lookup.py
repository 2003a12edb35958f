"""Asks a server about one symbol, with every file that mentions its name open.

A server searches only the files that it has loaded, and does not say so: tsc misses all those of a second tsconfig. An
open file is always loaded. Its text is also the very one to which the server's positions refer.

Even then, one question may not reach all uses. So a symbol has `seeds`: places at each of which the server is asked.
They are the place that was named, a method's overrides, and uses in code for another system, such as a_windows.go.
Since servers also leave out uses that they do understand, they are asked what the word
means wherever else it stands in code.
"""

import contextlib
import itertools
import os
import re
from collections.abc import AsyncIterator, Callable, Iterable
from typing import NamedTuple

from editd.core.code import outline, prose, symbols
from editd.core.edit.draft import binary
from editd.core.text import lines
from editd.core.text.text import given
from editd.core.text.version import Version
from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.service.finding import selection
from editd.service.finding.scan import Scan, each
from editd.service.language.documents import as_document, document_of, first_few, has_word, occurrences
from editd.service.language.python_links import SEVERAL_BASES, Hierarchy, in_all
from editd.service.language.server import Server, still_loading
from editd.service.language.servers import Servers
from editd.service.language.turn import ServerTurn
from editd.service.tasks.threads import in_thread
from editd.service.view.snapshots import Snapshot, Snapshots
from editd.system import paths
from editd.system.language.connection import ServerDeclined
from editd.system.language.document import ServerText
from editd.system.language.messages import Position
from editd.system.language.session import Place

MAX_FILES = 3000
_MAX_BYTES = 64 << 20
_MAX_OCCURRENCES, _MAX_CANDIDATES = 1000, 50
_MAX_SYMBOL = 500
_MAX_PROBES = 2000
_SEPARATOR = re.compile(r"::|->|\.|(?<=\w)#")


class Symbol(NamedTuple):
    """As a client names it: `Login.check`, in a file, perhaps on a line."""

    real: str
    name: str
    line: int | None

    @property
    def word(self) -> str:
        return _SEPARATOR.split(self.name.removesuffix("()"))[-1].strip()


class Uses(NamedTuple):
    """What the server knows of a symbol."""

    seeds: list[Place]
    places: set[Place]


class Lookup:
    """Made by `looking_up`. `mentions` are the text files that hold the word, and `open` those that the server has."""

    def __init__(self, server: Server, turn: ServerTurn, snapshot: Snapshot, symbol: Symbol) -> None:
        self._server, self._snapshot, self._symbol = server, snapshot, symbol
        self.turn, self.client = turn, turn.client
        self.word = given(symbol.word)
        self.mentions: dict[str, ServerText] = {}
        self.open: dict[str, ServerText] = {}
        self.is_complete = True  # No file that may mention the word was left out.
        self.unresolved: list[Place] = []  # Where the word is used on a value of unknown type.
        self._libraries: dict[str, ServerText] = {}  # Files beyond the client's reach that the server has open too.

    async def open_mentions(self, own: ServerText) -> None:
        self.mentions = await self._files_where(lambda real, body: has_word(body, self.word))
        self.mentions[self._symbol.real] = own
        self.open = {real: document for real, document in self.mentions.items() if self._server.serves(real)}
        await self.turn.show(self.open)
        if self.turn.language.only_pushes:  # clangd searches the files that it has parsed by then.
            await self.turn.pull(self.open, {})

    async def open_too(self, reals: Iterable[str]) -> None:
        """For files that the server names though no search lists them, such as ignored ones."""
        for real in reals:
            if document := await document_of(real, (await self._snapshot.current(real)).state):
                self.open[real] = document
        await self.turn.show({**self._libraries, **self.open})

    async def locate(self) -> tuple[Place, Place]:
        """Where the symbol's name stands in its file, and where it is defined."""
        real, document = self._symbol.real, self.open[self._symbol.real]
        offsets, is_definition = await in_thread(self._candidates, document.body)
        places = [Place(real, document.position(offset)) for offset in offsets[:_MAX_OCCURRENCES]]
        place = places[0] if is_definition else await self._only_symbol(places)
        definitions = [] if is_definition else list(map(self._at_word, await self.turn.session.definitions(place)))
        return place, definitions[0] if definitions and place not in definitions else place

    async def references(self, place: Place) -> list[Place]:
        return [_real(found) for found in await self.turn.session.references(place)]

    async def uses(self, place: Place, definition: Place) -> Uses:
        """It adds to the turn's `passed_over` the files in which the server cannot tell what the word means."""
        uses, language = Uses([place], set()), self.turn.language
        is_python = self.is_python(definition)
        if is_python:
            await self._add_python_family(definition, uses)
        elif not language.links_overrides and definition.real in self.open:
            uses.seeds.extend(await self._implementations(definition))
        for seed in uses.seeds:
            if seed not in uses.places and self.client.reaches(seed.real):
                uses.places.update(await self.references(seed) or [seed])
        if is_python or language.has_untyped_values or language.resolves_every_name:
            await self._probe_others(uses)
        for real, document in self.open.items() if is_python else ():
            if b"__all__" in document.body:
                is_global = not self._is_indented(definition)
                uses.places.update(await in_thread(in_all, real, document, self.word, uses.places, is_global))
        return uses

    def is_python(self, definition: Place) -> bool:
        """Whether the project's Python code defines the symbol, under this very name."""
        return self.turn.language.id_of(definition.real) == "python" and self.holds_word(definition)

    def holds_word(self, place: Place) -> bool:
        document = self.open.get(place.real)
        return bool(document and document.body.startswith(self.word, document.offset(place.position)))

    def unresolved_lines(self) -> str:
        return first_few(f"{self.client.name_of(real)}:{at.line + 1}" for real, at in self.unresolved)

    def unserved(self) -> list[str]:
        """The files that hold the word and are code, though not for this server."""
        return [real for real in self.mentions if real not in self.open and prose.is_code_file(real)]

    async def _probe_others(self, uses: Uses) -> None:
        own = {*uses.places, *filter(self.holds_word, await self._definitions(uses.seeds[0]))}
        probes, is_static = itertools.count(), self.turn.language.resolves_every_name
        for place in await in_thread(self._places_in_code):
            if place in uses.places:
                continue
            if next(probes) >= _MAX_PROBES:
                self.turn.passed_over.add(place.real)
            elif (meant := await self._definitions(place)) and own.isdisjoint(meant):
                continue
            elif meant and not is_static:
                uses.places.add(place)
            elif not is_static:
                self.unresolved.append(place)
            elif meant and place in (more := await self.references(place)):
                uses.seeds.append(place)
                uses.places.update(more)
                own.update(more)
            else:  # In a branch that is not compiled, clangd only guesses.
                self.turn.passed_over.add(place.real)

    def _is_indented(self, place: Place) -> bool:
        document = self.open[place.real]
        start = document.offset(Position(place.position.line, 0))
        return document.body[start : start + 1].isspace()

    def _places_in_code(self) -> list[Place]:
        return [
            Place(real, document.position(offset))
            for real, document in sorted(self.open.items())
            if real in self.mentions
            for offset in prose.in_code(real, document.body, occurrences(document.body, self.word))
        ]

    async def _definitions(self, place: Place, kind: str = "definition") -> list[Place]:
        try:
            return list(map(self._at_word, await self.turn.session.definitions(place, kind)))
        except ServerDeclined:
            return []

    def _at_word(self, definition: Place) -> Place:
        """ty places the definition of an attribute at the `self` before it."""
        real, position = _real(definition)
        document = self.open.get(real)
        is_on_self = document and document.body.startswith(b"self." + self.word, document.offset(position))
        return Place(real, Position(position.line, position.character + len("self.")) if is_on_self else position)

    async def _implementations(self, definition: Place) -> list[Place]:
        """The methods that override this one, directly or not."""
        found = [definition]
        for one in found:
            more = await self._definitions(one, "implementation")
            found += [place for place in more if place not in found and self.holds_word(place)]
        return found[1:]

    async def _add_python_family(self, definition: Place, uses: Uses) -> None:
        hierarchy, reals = Hierarchy(self.turn.session, self.word, self._show_class_file), list(self.open)
        if not await hierarchy.is_member(definition):
            return
        family = await hierarchy.family(definition, reals)
        if hierarchy.members() - family:  # A class that never mentions the word may join it to those.
            mixing = await self._files_where(
                lambda real, body: self._server.serves(real) and SEVERAL_BASES.search(body)
            )
            family = await hierarchy.family(definition, {*reals, *mixing})
        uses.seeds.extend(sorted(family))
        uses.places.update(hierarchy.supers(family))

    async def _show_class_file(self, real: str) -> ServerText | None:
        """A base class may be anywhere, also in a library."""
        if real not in self.open and self._server.serves(real):
            await self.open_too([real])
        elif real not in self.open and (document := await in_thread(_library_text, real)):
            self._libraries[real] = document
            await self.open_too(())
        return self.open.get(real) or self._libraries.get(real)

    async def _files_where(self, is_wanted: Callable[[str, bytes], object]) -> dict[str, ServerText]:
        def wanted(real: str, version: Version) -> tuple[str, ServerText] | None:
            document = as_document(real, version)
            return (real, document) if document and is_wanted(real, document.body) else None

        chosen = await selection.beneath(self._snapshot, self._server.root)
        scan, size = Scan(self._snapshot, chosen, each(wanted)), 0
        files: dict[str, ServerText] = {}
        async with contextlib.aclosing(scan.steps("grep")) as steps:
            async for found in steps:
                files.update(found)
                size += sum(len(document.body) for _, document in found)
                if len(files) > MAX_FILES or size > _MAX_BYTES:
                    self.is_complete = False
                    break
        unread = (*scan.too_large, *scan.unreadable)
        self.is_complete &= chosen.is_complete and not any(map(self._server.serves, unread))
        return files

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
        if not distinct and self.turn.session.was_loading:
            raise still_loading(self.turn.language.name)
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
                try:
                    yield lookup
                except ServerDeclined as declined:
                    if turn.session.was_loading:
                        raise still_loading(server.name) from None
                    if turn.session.is_about_build(declined):
                        why = await turn.session.why_passed_over()
                        raise Refusal("unavailable", f"{why} Meanwhile use grep and replace.") from None
                    raise
    except ServerDeclined as declined:
        name = server.name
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


def _library_text(real: str) -> ServerText | None:
    with contextlib.suppress(OSError):
        if real.endswith((".py", ".pyi")) and os.path.isfile(real) and os.path.getsize(real) < outline.MAX_BYTES:
            with open(real, "rb") as file:
                return ServerText(file.read())
    return None


def _real(place: Place) -> Place:
    return place._replace(real=paths.real(place.real))
