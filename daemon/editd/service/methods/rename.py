"""`rename`: a server's edits as one change, which is made only to the very versions that the server was shown."""

from collections.abc import Mapping
from functools import partial
from typing import cast

from editd.core.edit.draft import Basis
from editd.core.text.text import given
from editd.core.text.version import hash_in
from editd.protocol import methods, params, replies
from editd.protocol.errors import Refusal
from editd.service.change.plan import Plan, Target
from editd.service.change.request import ChangeRequest
from editd.service.clients.client import Client
from editd.service.hub import Hub
from editd.service.language import words
from editd.service.language.lookup import Lookup, Symbol, looking_up
from editd.service.language.renaming import FileRename, plan_rename
from editd.service.methods.check import with_check
from editd.service.methods.registry import handles
from editd.service.tasks.threads import in_thread

_MAX_LEFTOVERS = 100
_ATTEMPTS = 3


@handles(methods.RENAME)
async def rename(hub: Hub, client: Client, asked: params.Rename) -> replies.Renamed:
    symbol = Symbol(client.resolve_to_change(asked.path), asked.symbol, asked.line)
    language = hub.servers.language_of(client, symbol.real)
    if language and not language.is_identifier(asked.new_name):
        message = f"{asked.new_name[:100]!a} is not an identifier, or is a keyword. Give only the new name itself."
        raise Refusal("invalid_params", message)
    if asked.new_name == symbol.word:
        raise Refusal("no_change", f"The symbol is called {symbol.word} already. Give another new_name.")
    for _ in range(_ATTEMPTS - 1):
        try:
            return await _attempt(hub, client, asked, symbol)
        except Refusal as refusal:
            if refusal.kind != "stale":
                raise
    return await _attempt(hub, client, asked, symbol)


async def _attempt(hub: Hub, client: Client, asked: params.Rename, symbol: Symbol) -> replies.Renamed:
    async with looking_up(hub.servers, hub.snapshots, client, symbol) as lookup:
        renames = await plan_rename(lookup, asked.new_name)
    change = _commit(hub, asked, lookup, renames)
    return cast(replies.Renamed, await with_check(hub, client, change, (symbol.word, asked.new_name)))


async def _commit(hub: Hub, asked: params.Rename, lookup: Lookup, renames: Mapping[str, FileRename]) -> replies.Renamed:
    client, targets = lookup.client, [Target(real) for real in renames]
    leftovers, is_all = await in_thread(_leftovers, lookup, renames)
    clashing = await in_thread(_clashing, given(asked.new_name), renames)
    request = ChangeRequest("rename", targets, asked.dry_run, asked.show_diff, gives_hashes=False, needs_thread=True)
    committed = await hub.committer.commit(client, request, partial(_splice_all, renames))
    counts = {client.name_of(real): len(file.splices) for real, file in renames.items()}
    reply: replies.Renamed = {
        "status": "would_rename" if asked.dry_run else "renamed",
        "replaced": sum(counts.values()),
        "files": [_file(said, counts[said["path"]]) for said in committed.files],
        "leftovers": list(leftovers.values()),
    }
    for real in leftovers.keys() - (set() if asked.dry_run else renames.keys()):
        client.sights.listed(real, lookup.mentions[real].hash)
    if committed.change_id:
        reply["change_id"] = committed.change_id
    if asked.dry_run:
        reply["dry_run"] = True
    if not is_all:
        reply["hint"] = f"Only {_MAX_LEFTOVERS} leftover lines are listed. Find the rest with grep."
    if clashing:
        names = ", ".join(map(client.name_of, clashing[:5]))
        reply["warning"] = f"{asked.new_name} already occurs in {names}. If the two clash, undo takes the rename back."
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
    found = ((real, document, words.occurrences(document.body, lookup.word)) for real, document in documents)
    return words.listing(lookup.client, found, _MAX_LEFTOVERS)


def _clashing(new_name: bytes, renames: Mapping[str, FileRename]) -> list[str]:
    """Servers accept a name that is taken, and in Python the later definition then hides the earlier in silence."""
    return [real for real, file in renames.items() if words.has_word(file.before.body, new_name)]
