"""Turns a server's rename into splices of known versions, and refuses one that cannot be right."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from editd.core.text import splice
from editd.core.text.splice import Splice
from editd.protocol.errors import Refusal
from editd.service.language.lookup import MAX_FILES, Lookup
from editd.service.tasks.threads import in_thread
from editd.system.language.document import Document, path_of
from editd.system.language.messages import TextEdit
from editd.system.language.session import Place


class FileRename(NamedTuple):
    """A server's edits to one file, with the text that they are for."""

    before: Document
    splices: list[Splice]

    def after(self) -> Document:
        return Document(splice.apply(self.before.body, self.splices))


async def plan_rename(lookup: Lookup, new_name: str) -> dict[str, FileRename]:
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
    edits: Mapping[str, Sequence[TextEdit]], documents: Mapping[str, Document], word: bytes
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
