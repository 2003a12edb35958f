"""`rename`: a server's edits as one change, which is made only to the very versions that the server was shown."""

import itertools
from collections.abc import Mapping, Sequence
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
from editd.service.change.plan import Plan, Target
from editd.service.change.request import ChangeRequest
from editd.service.clients.client import Client
from editd.service.language.checker import Checker
from editd.service.language.documents import has_word, listing, occurrences
from editd.service.language.lookup import MAX_FILES, Lookup, Symbol, looking_up
from editd.service.language.servers import Servers
from editd.service.tasks.threads import in_thread
from editd.service.view.showing import Shown, show
from editd.service.view.snapshots import Snapshots
from editd.system.language.document import ServerText, path_of
from editd.system.language.messages import TextEdit
from editd.system.language.session import Place

_MAX_LEFTOVERS = 100
_ATTEMPTS = 3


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
        leftovers, is_all = await in_thread(_leftovers, lookup, renames)
        clashing = await in_thread(_clashing, given(asked.new_name), renames)
        request = ChangeRequest(
            "rename", targets, asked.dry_run, asked.show_diff, gives_hashes=False, needs_thread=True
        )
        committed = await self._committer.commit(client, request, partial(_splice_all, renames))
        counts = {client.name_of(real): len(file.splices) for real, file in renames.items()}
        reply: replies.Renamed = {
            "status": "would_rename" if asked.dry_run else "renamed",
            "replaced": sum(counts.values()),
            "files": [_file(said, counts[said["path"]]) for said in committed.files],
            "leftovers": list(leftovers.values()),
        }
        for real in leftovers.keys() - (set() if asked.dry_run else renames.keys()):
            show(Shown(real, "listing", lookup.mentions[real].hash))
        if committed.change_id:
            reply["change_id"] = committed.change_id
        if asked.dry_run:
            reply["dry_run"] = True
        if not is_all:
            reply["hint"] = f"Only {_MAX_LEFTOVERS} leftover lines are listed. Find the rest with grep."
        if clashing:
            names = ", ".join(map(client.name_of, clashing[:5]))
            reply["warning"] = (
                f"{asked.new_name} already occurs in {names}. If the two clash, undo takes the rename back."
            )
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


def _leftovers(lookup: Lookup, renames: Mapping[str, FileRename]) -> tuple[dict[str, replies.GrepFile], bool]:
    """If not all fit, those in code come before those in other files."""
    reals = sorted(lookup.mentions, key=lambda real: (real not in lookup.open, real))
    documents = ((real, renames[real].after() if real in renames else lookup.mentions[real]) for real in reals)
    found = ((real, document, occurrences(document.body, lookup.word)) for real, document in documents)
    return listing(lookup.client, found, _MAX_LEFTOVERS)


def _clashing(new_name: bytes, renames: Mapping[str, FileRename]) -> list[str]:
    """Servers accept a name that is taken, and in Python the later definition then hides the earlier in silence."""
    return [real for real, file in renames.items() if has_word(file.before.body, new_name)]


async def _plan_rename(lookup: Lookup, new_name: str) -> dict[str, FileRename]:
    """By real path. Nothing is changed yet."""
    word, server = lookup.word.decode(), lookup.turn.language.name
    if not lookup.is_complete:
        files = f"Over {MAX_FILES} files, or ones that cannot be read, may hold {word!r}"
        raise Refusal("too_large", f"{files}, so some uses could be missed. Use replace.")
    place, definition = await lookup.locate()
    # At an import, a server would rename only this file's name for it, with `as`.
    if (defining := lookup.open.get(definition.real)) and defining.body.startswith(
        lookup.word, defining.offset(definition.position)
    ):
        place = definition
    edits = await _edits(lookup, place, new_name)
    if unopened := edits.keys() - lookup.open.keys():
        await lookup.open_too(unopened)
        edits = await _edits(lookup, place, new_name)
    if not edits:
        message = f"{server} will not rename {word!r} there. It may be defined outside the project: see references."
        raise Refusal("invalid_params", message)
    try:
        return await in_thread(_as_splices, edits, lookup.open, lookup.word)
    except (KeyError, ValueError):
        raise Refusal("unavailable", f"{server} sent edits that do not fit the files. Use replace.") from None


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


def _as_splices(
    edits: Mapping[str, Sequence[TextEdit]], documents: Mapping[str, ServerText], word: bytes
) -> dict[str, FileRename]:
    """It raises ValueError for edits that overlap, or that are not at the old name."""
    renames = {}
    for real in sorted(edits):
        document = documents[real]
        # A file that is in two projects, or has two names, may get each edit twice.
        splices = sorted(
            {
                Splice(document.offset(edit.range.start), document.offset(edit.range.end), edit.new_text.encode())
                for edit in edits[real]
            }
        )
        overlaps = any(first.end > second.start for first, second in itertools.pairwise(splices))
        if overlaps or not all(_is_at(document.body, word, start, end) for start, end, _ in splices):
            raise ValueError
        renames[real] = FileRename(document, splices)
    return renames


def _is_at(body: bytes, word: bytes, start: int, end: int) -> bool:
    """Whether a range holds the word, lies within it, or is the empty one at either of its ends."""
    return start <= end and (word in body[start:end] or word in body[max(end - len(word), 0) : start + len(word)])
