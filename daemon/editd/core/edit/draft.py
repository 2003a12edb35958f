"""A file on its way from what was found to what is to be saved. Every method makes its change in drafts."""

import stat
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from editd.core.diff import diff
from editd.core.edit.sight import Sight, is_expected
from editd.core.text import splice
from editd.core.text.spans import Shifts
from editd.core.text.splice import Splice
from editd.core.text.text import Text, comparable, is_binary, is_plain, shown
from editd.core.text.version import Claim, State, Version, hash_in
from editd.protocol import advice
from editd.protocol.errors import Refusal

MAX_MISSED_DIFF_BYTES = 20_000  # Bytes of what a caller missed that a reply carries.
_FOR_A_SECRET = "Edit it by a text that is in it, append to it, or ask the user."


class Basis(NamedTuple):
    """The claim that came with one change, and the version that it names."""

    claim: Claim | None = None
    claimed: Version | None = None  # The version that a stale claim names, if it is held.


@dataclass(eq=False)
class Draft:
    """One file during one attempt at a change: `found` is what it was, and `state` what it is to become.

    The rules in this package change `state`, and note beside it what the caller knows, from which the reply and the
    caller's next `Sight` are made. Nothing here touches the disk.
    """

    real: str
    name: str
    found: State | None
    size_limit: int
    is_writable: bool = True
    configured: Callable[[], str | None] = lambda: None
    sight: Sight = field(default_factory=Sight)  # What the caller had been shown before this request.
    known: Version | None = None  # The text that it last read, or else had listed, if that is old and held.
    is_secret: bool = False  # The caller is an agent, and no refusal may show it this file or tell it to read it.

    state: State | None = field(init=False)
    encoding: str | None = None
    moved_from: "Draft | None" = None
    may_create_parents: bool = True
    wants_format: bool = False
    is_touched: bool = False
    was_not_found: bool = False  # It was to be deleted, and was not there.
    eol_adapted: bool = False
    caller_holds_all: bool = False
    caller_text: Text | None = None  # After a rebase: the text that the caller would have expected.
    caller_is_behind: bool = field(init=False)  # Someone else has made changes that the caller has not been shown.
    numbers_are_old: bool = field(init=False)  # The caller's line numbers come from another version.
    is_edited: bool = False  # The caller named places in the text, rather than all of it or its end.
    is_discarded: bool = False  # What was found is replaced or deleted whole, and the caller may not have seen it.
    may_overwrite: bool = False  # The caller has said that others' changes may be lost in that.
    trail: list[Shifts] | None = field(default_factory=list)  # The splices so far. None once the text was replaced.
    slips: list[str] = field(default_factory=list)  # The caller's likely mistakes, each as a clause.
    hint: str | None = None  # That of the outline in which a symbol was looked up.

    def __post_init__(self) -> None:
        self.state = self.found
        self.caller_is_behind = self.sight.is_behind(hash_in(self.found))
        self.numbers_are_old = self.sight.has_old_numbers(hash_in(self.found))

    @property
    def origin(self) -> State | None:
        """The file as the request found it, under whichever name it had then."""
        return (self.moved_from or self).found

    @property
    def is_changed(self) -> bool:
        if self.found and self.state:
            is_moved_folder = self.moved_from is not None and stat.S_ISDIR(self.state.mode)
            return (
                self.found.version.hash != self.state.version.hash
                or self.found.mode != self.state.mode
                or is_moved_folder
            )
        return self.found is not self.state

    @property
    def only_passed_through(self) -> bool:
        """One op of a change created it, and another removed it."""
        return not (self.found or self.state or self.was_not_found)

    def text(self) -> Text:
        """The current text, for a change. It refuses a file that cannot be changed."""
        state = self.changeable()
        if stat.S_ISLNK(state.mode):
            raise Refusal("not_a_file", f"{self.name} is a symlink that leads to no file here. Name its target.")
        if stat.S_ISDIR(state.mode):
            raise Refusal("not_a_file", f"{self.name} is a folder, not a file. Name a file.", path=self.name)
        if self.is_binary(state.version):
            raise binary(self.name)
        return self.text_of(state.version)

    def is_binary(self, version: Version) -> bool:
        return not is_plain(version) and is_binary(version.data, self.encoding, self.configured)

    def text_of(self, version: Version) -> Text:
        return Text.of(version, self.encoding, self.configured)

    def body_of(self, state: State | None) -> bytes | None:
        if state is None:
            return None
        return state.version.data if is_plain(state.version) and not self.encoding else self.text_of(state.version).body

    def body_for_comparing(self, version: Version) -> bytes:
        return version.data if is_expected(version) else self.text_of(version).body

    def changeable(self) -> State:
        if self.state is None:
            raise not_found(self.name)
        if self.found and not self.is_writable:
            raise Refusal(
                "permission", f"{self.name} is read-only. If it is meant to change, make it writable.", path=self.name
            )
        return self.state

    def put(self, data: bytes) -> None:
        self._store(data)
        self.trail = None

    def splice(self, text: Text, splices: Sequence[Splice]) -> None:
        self._check_size(len(text.version.data) + splice.growth(splices))
        self._store(text.spliced(splices))
        if self.trail is not None:
            self.trail.append(Shifts.of(splices))
        assert self.state is not None
        text.hand_down(self.state.version, splices)

    def is_stale(self, basis: Basis) -> bool:
        """A claim is about the file as the request found it, under whichever name it had then."""
        return basis.claim is not None and basis.claim.hash not in (hash_in(self.found), hash_in(self.origin))

    def require_current(self, basis: Basis) -> None:
        """Refuses a stale claim."""
        if self.is_stale(basis):
            raise self.stale(basis)

    def require_fresh(self, basis: Basis) -> None:
        """Refuses to replace or delete the whole file for a caller that has not been shown others' changes to it."""
        if self.is_stale(basis):
            raise self.stale(basis, may_overwrite=True)
        if self.is_unseen(basis) and not (self.is_secret and self.found):  # The agents' guard refuses that, once.
            raise self.stale(Basis(), "since you last read it", may_overwrite=True)

    def require_numbers(self, basis: Basis) -> None:
        """Refuses line numbers that come from an older version, unless the claim names that version."""
        if not self.sight.has_numbers_of(basis.claim) and (self.numbers_are_old or self.is_stale(basis)):
            was_read = self.sight.read_numbers not in (None, hash_in(self.found)) or self.is_stale(basis)
            raise self.stale(Basis(), "since you last read it" if was_read else "since you got those line numbers")

    def is_unseen(self, basis: Basis) -> bool:
        """Whether the caller is behind, and its claim does not show that it has seen the version that it names."""
        return self.caller_is_behind and not (basis.claim and self.sight.has_seen(basis.claim, self.is_stale(basis)))

    def note(self, basis: Basis) -> None:
        """Notes what the claim shows of the caller's knowledge, before one of its changes is made."""
        self.caller_is_behind = self.is_unseen(basis)
        self.numbers_are_old &= not self.sight.has_numbers_of(basis.claim)
        if not self.is_touched:
            self.caller_holds_all = basis.claim is not None and basis.claim.is_whole

    def note_discarded(self, basis: Basis, on_stale: str) -> None:
        """A `content_hash` proves that the caller was shown the text, unless it is known to have forgotten that."""
        origin, claim = self.moved_from or self, basis.claim
        if not (claim and claim.is_whole) or (self.sight.known == claim.hash and self.sight.unread is None):
            origin.is_discarded, origin.may_overwrite = True, on_stale == "overwrite"

    def note_whole(self) -> None:
        """Notes that the caller has given all of the file's text itself."""
        self.caller_holds_all, self.caller_is_behind, self.numbers_are_old = True, False, False

    def stale(
        self, basis: Basis, since: str = advice.SINCE_CLAIM, why: str = "", *, may_overwrite: bool = False
    ) -> Refusal:
        if self.found is None:
            message = f"{self.name} was deleted {since}. Read it to confirm that, before you create it again."
            return Refusal("stale", message, path=self.name, deleted=True)
        if self.is_secret:
            return Refusal("stale", f"{self.name} has changed {since}. {_FOR_A_SECRET}", path=self.name)
        changes = self._changes_since(basis.claimed or self.known, self.found.version)
        is_too_large = any(len(text.encode(errors="replace")) > MAX_MISSED_DIFF_BYTES for text in changes.values())
        shown_here, way = {}, "Read it again, and retry."
        if is_too_large and may_overwrite:
            way = f"The changes are too large to show. {advice.OVERWRITE_STALE}"
        elif changes and not is_too_large and basis.claim and basis.claim.is_whole and basis.claimed:
            shown_here = {**changes, "content_hash": self.found.version.hash}
            way = f"Check the {next(iter(changes))} here, and retry with this content_hash."
        message = f"{self.name} has changed {since}{why and ': '}{why}. {way}"
        return Refusal("stale", message, path=self.name, **shown_here)

    def concealed(self, miss: Refusal) -> Refusal:
        """A `no_match` quotes the closest text, which a secret's must not."""
        if not (self.is_secret and "closest" in miss.data):
            return miss
        data = {name: value for name, value in miss.data.items() if name != "closest"}
        return Refusal(miss.kind, f"That text was not found in {self.name}, which is a secret. {_FOR_A_SECRET}", **data)

    def diff(self) -> str:
        return unified(self.name, self.found, self.state, self.text_of)

    def missed(self) -> str | None:
        """The diff from the text that a rebased caller expects to the real one, unless it is too long or secret."""
        assert self.caller_text is not None
        if self.is_secret:
            return None
        missed = diff.unified(self.name, self.caller_text.body, self.body_of(self.state))
        return missed if len(missed.encode(errors="replace")) <= MAX_MISSED_DIFF_BYTES else None

    def _changes_since(self, earlier: Version | None, now: Version) -> dict[str, str]:
        """The `diff`, or the `content` if that is shorter. Nothing if the earlier text is not held."""
        if earlier is None or (text := self.text_of(now)).is_binary:
            return {}
        changes = diff.unified(self.name, self.body_for_comparing(earlier), text.body)
        is_shorter = len(changes.encode(errors="replace")) <= len(text.body)
        return {"diff": changes} if is_shorter else {"content": shown(text.body)}

    def _store(self, data: bytes) -> None:
        self._check_size(len(data))
        self.state = State(Version(data), self.state.mode if self.state else self._mode_if_recreated())
        self.is_touched = True

    def _mode_if_recreated(self) -> int:
        return self.found.mode if self.found and stat.S_ISREG(self.found.mode) else 0

    def _check_size(self, size: int) -> None:
        if size > self.size_limit:
            raise too_large(f"{self.name} would have", size, self.size_limit)


def unified(name: str, old: State | None, new: State | None, text_of: Callable[[Version], Text]) -> str:
    texts = [text_of(state.version) if state else None for state in (old, new)]
    if any(text and text.is_binary for text in texts):
        return f"Binary files a/{name} and b/{name} differ\n"
    if texts[0] and texts[1]:
        texts = [*comparable(texts[0], texts[1])]
    return diff.unified(name, *(text.body if text else None for text in texts))


def status_of(before: object, after: object) -> str:
    return "created" if before is None else "deleted" if after is None else "updated"


def not_found(name: str) -> Refusal:
    return Refusal("not_found", f"{name} does not exist. Check the path, or create it with write.", path=name)


def binary(name: str) -> Refusal:
    return Refusal(
        "binary",
        f"{name} is binary (a PDF, or it has a NUL byte), so it cannot be edited as text. If it is text, pass its "
        "encoding: utf-16-le or utf-16-be for UTF-16 without a BOM, or utf-8 for a stray NUL.",
        path=name,
    )


def too_large(subject: str, size: int, limit: int) -> Refusal:
    message = f"{subject} {size} bytes, and the limit is {limit}. Use a shell tool, or raise limits.file_bytes."
    return Refusal("too_large", message, size=size, limit=limit)
