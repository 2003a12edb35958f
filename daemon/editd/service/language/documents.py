"""Files' versions as the texts that a server is shown, and the lines of those in which a name stands as a word."""

import stat
from collections.abc import Iterable, Iterator
from itertools import islice

from editd.core.find.grep import excerpt
from editd.core.text import lines
from editd.core.text.version import State, Version
from editd.protocol.replies import GrepFile
from editd.service.clients.client import Client
from editd.service.finding.scan import body_of
from editd.service.tasks.threads import offload
from editd.system.language.document import ServerText

_MAX_NAMED = 10


def as_document(real: str, version: Version) -> ServerText | None:
    """None for a binary file."""
    body = body_of(real, version)
    return None if body is None else ServerText(body, version.hash)


async def document_of(real: str, state: State | None) -> ServerText | None:
    """None unless the path holds a text file."""
    if state is None or stat.S_ISLNK(state.mode) or stat.S_ISDIR(state.mode):
        return None
    return await offload(state.version.size, as_document, real, state.version)


def occurrences(body: bytes, word: bytes) -> Iterator[int]:
    """Where `word` stands with no letter, digit or `_` next to it."""
    at = lines.find(body, word)
    while at >= 0:
        end = at + len(word)
        before, after = body[max(at - 4, 0) : at].decode(errors="replace"), body[end : end + 4].decode(errors="replace")
        if not any(character.isalnum() or character == "_" for character in before[-1:] + after[:1]):
            yield at
        at = lines.find(body, word, end)


def has_word(body: bytes, word: bytes) -> bool:
    return next(occurrences(body, word), None) is not None


def listing(
    client: Client, found: Iterable[tuple[str, ServerText, Iterable[int]]], most: int
) -> tuple[dict[str, GrepFile], bool]:
    """The lines at those offsets of each file, by real path, and whether all are among the first `most`."""
    files: dict[str, GrepFile] = {}
    for real, document, offsets in found:
        numbered = list(islice(_numbered_lines(document.body, offsets), most + 1))
        if shown := numbered[:most]:
            files[real] = {"path": client.name_of(real), "lines": shown}
        if (most := most - len(numbered)) < 0:
            break
    return dict(sorted(files.items())), most >= 0


def _numbered_lines(body: bytes, offsets: Iterable[int]) -> Iterator[str]:
    """`12:text` for each line that holds one of the offsets."""
    ascending, last = sorted(offsets), 0
    for number, offset in zip(lines.numbers(body, ascending), ascending, strict=True):
        if number > last:
            last = number
            yield f"{number}:" + excerpt(body, offset).removesuffix("\r")


def first_few(names: Iterable[str]) -> str:
    """For a sentence: the first of the distinct names, and how many more there are."""
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - _MAX_NAMED} more" if distinct[_MAX_NAMED:] else ""
    return ", ".join(distinct[:_MAX_NAMED]) + more
