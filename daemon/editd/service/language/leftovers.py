"""What still holds the old name after a rename, and how to mend it.

In Python or JavaScript, a server cannot follow `ctx.invoke` unless it knows the type of `ctx`. A reader usually can
tell from that name. So such uses are grouped by it, and the warning has a `replace` call that changes just those.
"""

import json
import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from editd.core.code import prose
from editd.core.find import globs
from editd.core.text import lines
from editd.protocol.replies import GrepFile
from editd.service.language.documents import first_few, listing, occurrences
from editd.service.language.lookup import Lookup
from editd.system.language.document import ServerText

MAX_LINES = 100
_MAX_RECEIVERS = 10
_MAX_GLOB = 1000
_RECEIVER = re.compile(rb"(\b\w++|[)\]])\.\Z")
_LONGEST_NAME = 100


class Leftovers(NamedTuple):
    """The lines that hold the old name, by real path, and whether those are all."""

    files: dict[str, GrepFile]
    is_all: bool
    warning: str


def find(lookup: Lookup, renamed: Mapping[str, ServerText], new_name: str) -> Leftovers:
    """`renamed` has the new texts of the files that change. It blocks."""
    documents = {real: renamed.get(real, document) for real, document in sorted(lookup.mentions.items())}
    found = {real: list(occurrences(document.body, lookup.word)) for real, document in documents.items()}
    in_code = {real: some for real in found if (some := prose.in_code(real, documents[real].body, found[real]))}
    unresolved = {place.real for place in lookup.unresolved}
    order = sorted(found, key=lambda real: (real not in unresolved, real not in in_code, real not in lookup.open))
    files, is_all = listing(lookup.client, ((real, documents[real], found[real]) for real in order), MAX_LINES)
    if not in_code:
        return Leftovers(files, is_all, "")
    where = first_few(
        f"{lookup.client.name_of(real)}:{number}"
        for real, offsets in in_code.items()
        for number in lines.numbers(documents[real].body, offsets)
    )
    warning = (
        f"{lookup.word.decode()} remains in code at {where}. Each is another symbol, or a use that "
        f"{lookup.turn.language.name} could not follow and that is now broken. Read them in leftovers."
    )
    if unresolved:
        warning += f" Start with {lookup.unresolved_lines()}, where the type is unknown."
        warning += _how_to_mend(lookup, documents, new_name)
    return Leftovers(files, is_all, warning)


def _how_to_mend(lookup: Lookup, documents: Mapping[str, ServerText], new_name: str) -> str:
    """The call leaves out any file in which it would change something else too."""
    uses = []
    for real, position in lookup.unresolved:
        at = lookup.open[real].offset(position)
        if receiver := _RECEIVER.search(lookup.open[real].body[max(at - _LONGEST_NAME, 0) : at]):
            uses.append((real, receiver[1].decode()))
    receivers = dict(Counter(receiver for _, receiver in uses).most_common(_MAX_RECEIVERS))
    choices = "|".join(r"\b" * (name not in ")]") + re.escape(name) for name in receivers)
    word = lookup.word.decode()
    pattern = rf"({choices})\.{re.escape(word)}\b"
    counts = Counter(real for real, receiver in uses if receiver in receivers)
    exact = [real for real, count in counts.items() if len(re.findall(pattern, documents[real].text())) == count]
    path = ",".join(globs.escape(lookup.client.name_of(real)).replace(",", r"\,") for real in exact)
    if not exact or len(path) > _MAX_GLOB:
        return ""
    replacement = "${1}." + new_name.replace("$", "$$")
    call = {"pattern": pattern, "replacement": replacement, "regex": True, "path": f"{{{path}}}"}
    if len(exact) == 1:
        call["path"] = lookup.client.name_of(exact[0])
    listed = ", ".join(f"{name}.{word} ({count})" for name, count in receivers.items())
    missed = Counter(real for real, _ in lookup.unresolved) - Counter({real: counts[real] for real in exact})
    rest = f" That leaves some to edit in {first_few(map(lookup.client.name_of, missed))}." if missed else ""
    advice = f"Take any that is another symbol out of the pattern, and call replace {json.dumps(call)}"
    return f" They are {listed}. {advice}.{rest}"
