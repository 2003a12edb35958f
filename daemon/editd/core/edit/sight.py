"""What one client has been shown of one file, and the two guards that follow from it.

A hash proves that the client was told of a version, not that it saw the text. So the daemon keeps track:

- The client is *behind* while the file differs from the text that it is up to date with. It may then not replace or
  delete the whole file. Being shown the differences ends that: as the whole text, a diff, or parts that cover them.
- Its *line numbers are old* while the file differs from the version that they came from. It may then not edit by line
  numbers alone. New numbers end that: from a read, or from a listing such as grep's if no read gave the old ones.
"""

from typing import NamedTuple

from editd.core.diff import diff
from editd.core.text import lines, spans, splice
from editd.core.text.spans import Shifts, Spans
from editd.core.text.splice import Splice
from editd.core.text.version import Claim, Version

MISSING = "missing"  # In place of a hash: there was no file.
NO_VERSION = ""  # In place of a hash: one that no file has.

_MAX_EARLIER, _MAX_BLIND, _MAX_SPANS = 8, 64, 256
_IS_BODY = "is a body"


class Sight(NamedTuple):
    """Each hash is None until the client is first shown something of that kind."""

    known: str | None = None  # The text that the client is up to date with.
    unread: Spans | None = None  # The parts of that text that it never saw. None if none of it counts as shown.
    earlier: tuple[str, ...] = ()  # What `known` was before.
    catching_up: tuple[str, Spans] | None = None  # While it is behind: a newer version, and the parts shown of it.
    read_numbers: str | None = None  # The version whose line numbers its last read or change gave it.
    listed_numbers: str | None = None  # The same for a later grep, search, outline or preview.
    blind: tuple[str, ...] = ()  # Hashes that its changes were answered with while its line numbers were old.

    def is_behind(self, hash: str | None) -> bool:
        return self.known not in (None, hash or MISSING)

    def has_old_numbers(self, hash: str | None) -> bool:
        current = (None, hash or MISSING)
        return self.read_numbers not in current or self.listed_numbers not in current

    def has_seen(self, claim: Claim, is_stale: bool) -> bool:
        """Whether the claim names a version that the client was up to date with. Only `content_hash` proves that."""
        return claim.is_whole or self.known in (None, claim.hash) or (is_stale and claim.hash in self.earlier)

    def has_numbers_of(self, claim: Claim | None) -> bool:
        """Whether the claim can stand for the version that the client's line numbers came from."""
        return claim is not None and (claim.is_whole or claim.hash not in self.blind)

    def knowing(self, hash: str, unread: Spans | None) -> "Sight":
        """Up to date with that text, which ends any catching up."""
        earlier = self.earlier if self.known in (None, hash) else (*self.earlier, str(self.known))[-_MAX_EARLIER:]
        return Sight(hash, unread and unread[:_MAX_SPANS], earlier, None, *self[4:])

    def without_text(self) -> "Sight":
        """The client no longer holds what it was shown. It still falls behind as before."""
        return self._replace(unread=None, catching_up=None)

    def after_fetching(self) -> "Sight":
        """The client had the `known` text put there without typing it, as by an undo, a stash's pop or `mv`.

        That may bring others' lines, so it counts as shown only if it is a version that the client had before.
        """
        return self if self.known in self.earlier else self.without_text()

    def with_numbers(self, hash: str) -> "Sight":
        return Sight(*self[:4], hash, None, self.blind and _without(self.blind, hash))

    def with_blind(self, hash: str) -> "Sight":
        return self._replace(blind=(*_without(self.blind, hash), hash)[-_MAX_BLIND:])

    def after_whole(self, hash: str | None) -> "Sight":
        """The client has all of that version, or has found the file missing."""
        if self.known == self.read_numbers == hash and self.unread == () and not self.listed_numbers and not self.blind:
            return self
        return self.knowing(hash or MISSING, ()).with_numbers(hash or MISSING)

    def after_listing(self, hash: str, *, gives_hash: bool) -> "Sight":
        """The client has line numbers of that version, but not its text."""
        return self._replace(listed_numbers=hash, blind=_without(self.blind, hash) if gives_hash else self.blind)


class Learned(NamedTuple):
    """A new sight. `expected` is its `known` text, if that is no version that the file ever had and must be kept."""

    sight: Sight
    expected: Version | None = None


def after_parts(sight: Sight, hash: str, body: bytes, shown: Spans, known_body: bytes | None) -> Learned:
    """The client has those parts of `body`. `known_body` is its `known` text, if it is behind and that is held."""
    whole = ((0, len(body)),)
    sight = sight.with_numbers(hash)
    if not sight.is_behind(hash):
        return Learned(sight.knowing(hash, spans.without(whole if sight.unread is None else sight.unread, shown)))
    if sight.catching_up and sight.catching_up[0] == hash:
        shown = spans.united((*sight.catching_up[1], *shown))
    if spans.covers(shown, *whole[0]):
        return Learned(sight.after_whole(hash))
    progress = (hash, shown[:_MAX_SPANS])
    if known_body is None:
        return Learned(sight._replace(catching_up=progress))
    changes = diff.splices_between(known_body, body)
    seen = _covered(changes, body, shown)
    unread = Shifts.of(seen).kept(((0, len(known_body)),) if sight.unread is None else sight.unread)
    if len(seen) == len(changes):
        return Learned(sight.knowing(hash, spans.without(unread, shown)))
    # What it has seen must stay seen if the file changes again before it has caught up with the rest.
    expected = as_expected(splice.apply(known_body, seen))
    return Learned(sight.knowing(expected.hash, unread)._replace(catching_up=progress), expected)


def as_expected(body: bytes) -> Version:
    """A text that a client expects. It is only ever compared, so it stays in UTF-8 whatever the file's encoding."""
    expected = Version(body)
    expected.facts[_IS_BODY] = True
    return expected


def is_expected(version: Version) -> bool:
    return _IS_BODY in version.facts


def _covered(changes: list[Splice], body: bytes, shown: Spans) -> list[Splice]:
    """The changes whose lines in `body` were shown. Lines that are gone show by the two lines around the gap."""
    covered = []
    for change, growth in zip(changes, Shifts.of(changes).growth, strict=False):
        start = change.start + growth
        end = start + len(change.new)
        if not change.new:
            start, end = lines.backward(body, start, 1), lines.end_of(body, start)
        if spans.covers(shown, start, end):
            covered.append(change)
    return covered


def _without(hashes: tuple[str, ...], hash: str) -> tuple[str, ...]:
    return tuple(other for other in hashes if other != hash)
