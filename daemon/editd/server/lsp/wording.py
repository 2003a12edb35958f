"""Names, counts and outcomes in a person's words. Both plugins show these as they are."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from editd.protocol import advice
from editd.protocol.authors import PERSON, YOU
from editd.system.history import DISK, Author

_MAX_NAMED = 3
_PERSON = re.compile(rf"\b(?:{PERSON}|(?:vscode|neovim)-[0-9a-f]{{6}})\b")


def is_person(name: str) -> bool:
    """The command line and the editors with a plugin are all the one user whom the daemon serves."""
    return bool(_PERSON.fullmatch(name))


def who(name: str) -> str:
    return YOU if is_person(name) else "another program" if name == DISK.name else name


def whose(name: str) -> str:
    return "your" if who(name) == YOU else f"{who(name)}'s"


def author(of: Author) -> str:
    if of.method == "git":
        return "git"
    return f"maybe {' or '.join(of.maybe)}" if of.maybe else who(of.name)


def sentence(message: str) -> str:
    """One of the daemon's messages."""
    message = re.sub(rf"\b(by|with) {_PERSON.pattern}", rf"\1 {YOU}", advice.worded(message, "editor"))
    return message.replace(f" by {DISK.name} ", f" by {who(DISK.name)} ")


def counted(count: int, noun: str = "file") -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def listed(names: Collection[str], most: int = _MAX_NAMED) -> str:
    named = list(names)[:most]
    if len(names) > most:
        return f"{', '.join(named)} and {len(names) - most} more"
    return " and ".join(filter(None, [", ".join(named[:-1]), *named[-1:]]))


def phrase(*parts: object) -> str:
    return " · ".join(str(part) for part in parts if part)


def paths_in(files: Iterable[Mapping[str, Any]]) -> list[str]:
    return [file["path"] for file in files]


def with_message(reply: dict[str, Any], done: str) -> dict[str, Any]:
    """Adds to a method's reply what was done, and all that the reply says was not."""
    skipped = [one for one in reply.get("skipped", ()) if isinstance(one, dict)]
    more = [f"Left out {one['path']}: {one['reason'].rstrip('.')}." for one in skipped[:_MAX_NAMED]]
    if len(skipped) > _MAX_NAMED:
        more.append(f"So were {len(skipped) - _MAX_NAMED} more.")
    if conflicts := reply.get("conflicts"):
        more.append(f"A later change is in the way in {listed(dict.fromkeys(paths_in(conflicts)))}.")
    if maybe := reply.get("maybe"):
        more.append(f"What only may be its work is left out, in {listed(dict.fromkeys(paths_in(maybe)))}.")
    if "hint" in reply:
        more.append(sentence(reply["hint"]))
    elif reply.get("incomplete") and not skipped:
        more.append("Some changes are not on record, so this may not be all.")
    return {**reply, "message": " ".join([done, *more])}
