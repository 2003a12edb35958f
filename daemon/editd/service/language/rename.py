"""`rename`: a server's edits as one change, which is made only to the very versions that the server was shown.

The server is asked at each of the symbol's seeds (see `lookup`). It stops at a re-export, and keeps the old name there
with `new as old`. So it is asked at that `old` too, and the two answers together leave just `new`. It also
stops, with `old as new`, at the import of a name that `export { other as old }` has made, and is then asked there.
"""

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple, cast

from editd.core.edit.draft import Basis
from editd.core.text import splice
from editd.core.text.splice import Splice
from editd.core.text.text import given
from editd.core.text.version import hash_in
from editd.protocol import params, replies
from editd.protocol.errors import Refusal
from editd.service.change.commit import Committer
from editd.service.change.plan import ChangeRequest, Plan, Target
from editd.service.clients.client import Client
from editd.service.language import leftovers
from editd.service.language.checker import Checker
from editd.service.language.documents import first_few, has_word
from editd.service.language.lookup import MAX_FILES, Lookup, Symbol, looking_up
from editd.service.language.server import still_loading
from editd.service.language.servers import Servers
from editd.service.tasks.threads import in_thread
from editd.service.view.showing import Shown, show
from editd.service.view.snapshots import Snapshots
from editd.system.language.document import ServerText, path_of
from editd.system.language.messages import TextEdit
from editd.system.language.session import Place

_ATTEMPTS = 3
_EXPORTS_AS = re.compile(rb"\bexport\s*+(?:type\s*+)?\{[^{}]*\bas\s++\Z")


class FileRename(NamedTuple):
    """A server's edits to one file, with the text that they are for."""

    before: ServerText
    splices: list[Splice]

    def after(self) -> ServerText:
        return ServerText(splice.apply(self.before.body, self.splices))


class Renamer:
    """Asks a server for the edits, and makes them. It starts again if a file changes in between."""

    def __init__(self, servers: Servers, snapshots: Snapshots, checker: Checker, committer: Committer) -> None:
        self._servers, self._snapshots, self._checker = servers, snapshots, checker
        self._committer = committer

    async def rename(self, client: Client, asked: params.Rename) -> replies.Renamed:
        symbol = Symbol(client.resolve_to_change(asked.path), asked.symbol, asked.line)
        language = self._servers.language_of(client, symbol.real)
        if language and not language.is_identifier(asked.new_name):
            message = f"{asked.new_name[:100]!a} is not an identifier, or is a keyword. Give only the new name itself."
            raise Refusal("invalid_params", message)
        if asked.new_name == symbol.word:
            raise Refusal("no_change", f"The symbol is called {symbol.word} already. Give another name.")
        for _ in range(_ATTEMPTS - 1):
            try:
                return await self._attempt(client, asked, symbol)
            except Refusal as refusal:
                if refusal.kind != "stale":
                    raise
        return await self._attempt(client, asked, symbol)

    async def _attempt(self, client: Client, asked: params.Rename, symbol: Symbol) -> replies.Renamed:
        async with looking_up(self._servers, self._snapshots, client, symbol) as lookup:
            renames = await _plan_rename(lookup, asked.new_name)
        change = self._commit(asked, lookup, renames)
        return cast(replies.Renamed, await self._checker.with_check(client, change, (symbol.word, asked.new_name)))

    async def _commit(self, asked: params.Rename, lookup: Lookup, renames: Mapping[str, FileRename]) -> replies.Renamed:
        client, targets = lookup.client, [Target(real) for real in renames]
        after = await in_thread(lambda: {real: file.after() for real, file in renames.items()})
        left = await in_thread(leftovers.find, lookup, after, asked.new_name)
        clash = await in_thread(_clash, client, asked.new_name, renames)
        request = ChangeRequest(
            "rename", targets, asked.dry_run, asked.show_diff, gives_hashes=False, needs_thread=True
        )
        committed = await self._committer.commit(client, request, partial(_splice_all, renames))
        counts = {client.name_of(real): len(file.splices) for real, file in renames.items()}
        reply: replies.Renamed = {
            "status": "would_rename" if asked.dry_run else "renamed",
            "replaced": sum(counts.values()),
            "files": [_file(said, counts[said["path"]]) for said in committed.files],
            "leftovers": list(left.files.values()),
        }
        for real in left.files.keys() - (set() if asked.dry_run else renames.keys()):
            show(Shown(real, "listing", lookup.mentions[real].hash))
        if committed.change_id:
            reply["change_id"] = committed.change_id
        if asked.dry_run:
            reply["dry_run"] = True
        if not left.is_all:
            reply["hint"] = f"Only {leftovers.MAX_LINES} leftover lines are listed. Find the rest with grep."
        if warning := f"{left.warning} {clash}".strip():
            reply["warning"] = warning
        return reply


def _splice_all(renames: Mapping[str, FileRename], plan: Plan) -> None:
    for real, (before, splices) in renames.items():
        draft = plan.drafts[real]
        if hash_in(draft.found) != before.hash:
            raise Refusal("stale", f"{draft.name} keeps changing, so nothing was renamed. Try again.", path=draft.name)
        draft.note(Basis())
        text = draft.text()
        text.check_new(b"".join(splice.new for splice in splices))
        draft.splice(text, splices)


def _file(said: replies.Changed, replaced: int) -> replies.RenamedFile:
    """Hashes are left out: the caller has not seen these files."""
    kept = {name: value for name, value in said.items() if name in replies.RenamedFile.__annotations__}
    return cast(replies.RenamedFile, {**kept, "replaced": replaced})


def _clash(client: Client, new_name: str, renames: Mapping[str, FileRename]) -> str:
    """Servers accept a name that is taken, and in Python the later definition then hides the earlier in silence."""
    if not (clashing := [real for real, file in renames.items() if has_word(file.before.body, given(new_name))]):
        return ""
    names = first_few(map(client.name_of, clashing))
    return f"{new_name} already occurs in {names}. If the two clash, undo takes the rename back."


async def _plan_rename(lookup: Lookup, new_name: str) -> dict[str, FileRename]:
    """By real path. Nothing is changed yet."""
    word, server = lookup.word.decode(), lookup.turn.language.name
    named, definition = await lookup.locate()
    # At an import, a server would rename only this file's name for it, with `as`.
    uses = await lookup.uses(definition if lookup.holds_word(definition) else named, definition)
    seeds = uses.seeds
    if not lookup.is_complete:
        files = f"Over {MAX_FILES} files, or ones that cannot be read, may hold {word!r}"
        raise Refusal("too_large", f"{files}, so some uses could be missed. Use replace.")
    if outside := next((seed for seed in seeds if seed.real not in lookup.mentions), None):
        raise Refusal(
            "invalid_params",
            f"{word!r} overrides, or is overridden by, a member in {lookup.client.name_of(outside.real)}, which is "
            "not the project's to change. A new name would cut it off, so nothing was renamed.",
        )
    edits = _Edits(lookup, new_name, uses.places)
    try:
        for seed in seeds:
            await edits.reach(seed)
        if edits.covers(seeds[0]):
            if lookup.is_python(definition):
                edits.add_plain(filter(lookup.holds_word, uses.places))  # ty keeps both names in `import a as a`.
            await edits.reach(named)
        if lookup.turn.session.was_loading:
            raise still_loading(server)
        if missed := next((seed for seed in (named, *seeds) if not edits.covers(seed)), None):
            where = f"{lookup.client.name_of(missed.real)}:{missed.position.line + 1}"
            message = f"{server} will not rename {word!r} at {where}. It may be defined outside the project"
            raise Refusal("invalid_params", f"{message}: see references.")
        return edits.by_file()
    except (KeyError, ValueError):
        raise Refusal("unavailable", f"{server} sent edits that do not fit the files. Use replace.") from None


class _Edits:
    """The server's edits for several places, put together. Those that do not fit raise ValueError."""

    def __init__(self, lookup: Lookup, new_name: str, uses: Iterable[Place]) -> None:
        self._lookup, self._new, self._uses = lookup, new_name, uses
        self._splices: dict[str, dict[tuple[int, int], bytes]] = {}  # For each file, the new text of each range.

    def covers(self, place: Place) -> bool:
        at = self._lookup.open[place.real].offset(place.position)
        return any(
            start <= at + len(self._lookup.word) and at <= end for start, end in self._splices.get(place.real, ())
        )

    async def reach(self, place: Place) -> None:
        """Adds the edits for a place unless it has one, and goes on through the re-exports at which they stop."""
        waiting = [] if self.covers(place) else [place]
        for seed in waiting:
            edits = await _edits(self._lookup, seed, self._new)
            if unopened := edits.keys() - self._lookup.open.keys():
                await self._lookup.open_too(unopened)
                edits = await _edits(self._lookup, seed, self._new)
            for real, some in edits.items():
                waiting += (stop for stop in await in_thread(self._add, real, some) if stop not in waiting)

    def add_plain(self, places: Iterable[Place]) -> None:
        """Replaces the word at those of the places that have no edit yet."""
        for place in itertools.filterfalse(self.covers, places):
            start = self._lookup.open[place.real].offset(place.position)
            self._splices.setdefault(place.real, {})[start, start + len(self._lookup.word)] = self._new.encode()

    def by_file(self) -> dict[str, FileRename]:
        renames = {}
        for real, ranges in sorted(self._splices.items()):
            splices = [Splice(start, end, new) for (start, end), new in sorted(ranges.items())]
            if any(first.end > second.start for first, second in itertools.pairwise(splices)):
                raise ValueError
            renames[real] = FileRename(self._lookup.open[real], splices)
        return renames

    def _add(self, real: str, edits: Sequence[TextEdit]) -> list[Place]:
        """Returns where the old name would be kept as an alias."""
        document, word, new = self._lookup.open[real], self._lookup.word, self._new.encode()
        ranges, stops = self._splices.setdefault(real, {}), list[Place]()
        for edit in edits:
            start, end, text = (
                document.offset(edit.range.start),
                document.offset(edit.range.end),
                edit.new_text.encode(),
            )
            if not _is_at(document.body, word, start, end):
                raise ValueError
            if text == b"%s as %s" % (new, word):
                text = new
                stops.append(Place(real, document.position(start)))
            elif text == b"%s as %s" % (word, new) and (exports := self._exported_aliases()):
                text = new
                stops += exports
            # A file that is in two projects, or has two names, may get each edit twice.
            if ranges.setdefault((start, end), text) != text:
                if not (new in text and new in ranges[start, end]):
                    raise ValueError
                ranges[start, end] = new  # One answer renames what it refers to, and the other what it declares.
        return stops

    def _exported_aliases(self) -> list[Place]:
        texts = ((place, self._lookup.open[place.real]) for place in filter(self._lookup.holds_word, self._uses))
        return [place for place, text in texts if _EXPORTS_AS.search(text.body, 0, text.offset(place.position))]


async def _edits(lookup: Lookup, place: Place, new_name: str) -> dict[str, list[TextEdit]]:
    edits: dict[str, list[TextEdit]] = {}
    for uri, some in (await lookup.turn.session.rename(place, new_name)).items():
        path = path_of(uri)
        if path is None or lookup.client.root_of(lookup.client.entry_of(path)) is None:
            message = f"The rename would also change {path or uri[:200]}, which lies outside the workspace."
            raise Refusal("outside_root", f"{message} Nothing was renamed. Use replace for a part of it.", path=path)
        if some:
            edits.setdefault(lookup.client.resolve_to_change(path), []).extend(some)
    return edits


def _is_at(body: bytes, word: bytes, start: int, end: int) -> bool:
    """Whether a range holds the word, lies within it, or is the empty one at either of its ends."""
    return start <= end and (word in body[start:end] or word in body[max(end - len(word), 0) : start + len(word)])
