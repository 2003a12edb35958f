"""A file on its way from what was found to what is to be saved. Every method makes its change in drafts."""

import stat
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from editd.core.diff import diff
from editd.core.text import splice
from editd.core.text.splice import Splice
from editd.core.text.text import Text, is_binary, shown
from editd.core.text.version import Claim, State, Version, hash_in
from editd.protocol.errors import Refusal

MAX_MISSED_DIFF_BYTES = 20_000  # Bytes of what a caller missed that a reply carries.


class Basis(NamedTuple):
    """What the caller's request rests on."""

    claim: Claim | None = None
    claimed: Version | None = None  # The version that a stale claim names, if it is held.


@dataclass(eq=False)
class Draft:
    real: str
    name: str
    found: State | None
    size_limit: int
    is_writable: bool = True
    configured: Callable[[], str | None] = lambda: None
    caller_is_behind: bool = False  # Someone else has changed the file since the caller last saw it.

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

    def __post_init__(self) -> None:
        self.state = self.found

    @property
    def is_changed(self) -> bool:
        if self.found and self.state:
            return self.found.version.hash != self.state.version.hash or self.found.mode != self.state.mode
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
        if is_binary(state.version.data, self.encoding):
            raise binary(self.name)
        return self.text_of(state.version)

    def text_of(self, version: Version) -> Text:
        return Text.of(version, self.encoding, self.configured)

    def body_of(self, state: State | None) -> bytes | None:
        return self.text_of(state.version).body if state else None

    def changeable(self) -> State:
        if self.state is None:
            raise not_found(self.name)
        if self.found and not self.is_writable:
            raise Refusal(
                "permission", f"{self.name} is read-only. If it is meant to change, make it writable.", path=self.name
            )
        return self.state

    def put(self, data: bytes) -> None:
        self._check_size(len(data))
        self.state = State(Version(data), self.state.mode if self.state else self._mode_if_recreated())
        self.is_touched = True

    def splice(self, text: Text, splices: Sequence[Splice]) -> None:
        self._check_size(len(text.version.data) + splice.growth(splices))
        self.put(text.spliced(splices))
        assert self.state is not None
        text.hand_down(self.state.version, splices)

    def is_stale(self, basis: Basis) -> bool:
        """A claim is about the file as the request found it, under whichever name it had then."""
        origin = self.moved_from or self
        return basis.claim is not None and basis.claim.hash not in (hash_in(self.found), hash_in(origin.found))

    def require_fresh(self, basis: Basis) -> None:
        """Refuses a change that assumes a version which is no longer there."""
        if self.is_stale(basis):
            raise self.stale(basis)
        if basis.claim is None and self.caller_is_behind:
            raise self.stale(basis, "since you last read it")

    def note(self, basis: Basis) -> None:
        """Notes what the caller knows, before one of its changes is made."""
        self.caller_is_behind &= basis.claim is None
        if not self.is_touched:
            self.caller_holds_all = basis.claim is not None and basis.claim.is_whole

    def stale(self, basis: Basis, since: str = "since your known_hash", why: str = "") -> Refusal:
        if self.found is None:
            message = f"{self.name} was deleted {since}. Read it to confirm that, before you create it again."
            return Refusal("stale", message, path=self.name, deleted=True)
        news = self._news(basis, self.found.version)
        form = "diff" if "diff" in news else "content"
        way = f"Check the {form} here, and retry with this content_hash." if news else "Read it again, and retry."
        return Refusal("stale", f"{self.name} has changed {since}{why and ': '}{why}. {way}", path=self.name, **news)

    def diff(self) -> str:
        return unified(self.name, self.found, self.state, self.text_of)

    def missed(self) -> str | None:
        """The diff from the text that a rebased caller expects to the real one, unless it is too long."""
        assert self.caller_text is not None
        missed = diff.unified(self.name, self.caller_text.body, self.body_of(self.state))
        return missed if len(missed.encode(errors="replace")) <= MAX_MISSED_DIFF_BYTES else None

    def _news(self, basis: Basis, now: Version) -> dict[str, Any]:
        if not (basis.claim and basis.claim.is_whole and basis.claimed) or is_binary(now.data, self.encoding):
            return {}
        body = self.text_of(now).body
        form, news = "diff", diff.unified(self.name, self.text_of(basis.claimed).body, body)
        if len(body) < len(news.encode(errors="replace")):
            form, news = "content", shown(body)
        return (
            {form: news, "content_hash": now.hash}
            if len(news.encode(errors="replace")) <= MAX_MISSED_DIFF_BYTES
            else {}
        )

    def _mode_if_recreated(self) -> int:
        return self.found.mode if self.found and stat.S_ISREG(self.found.mode) else 0

    def _check_size(self, size: int) -> None:
        if size > self.size_limit:
            raise too_large(f"{self.name} would have", size, self.size_limit)


def unified(name: str, old: State | None, new: State | None, text_of: Callable[[Version], Text]) -> str:
    texts = [text_of(state.version) if state else None for state in (old, new)]
    if any(text and text.is_binary for text in texts):
        return f"Binary files a/{name} and b/{name} differ\n"
    return diff.unified(name, *(text.body if text else None for text in texts))


def status_of(before: object, after: object) -> str:
    return "created" if before is None else "deleted" if after is None else "updated"


def not_found(name: str) -> Refusal:
    return Refusal("not_found", f"{name} does not exist. Check the path, or create it with write.", path=name)


def binary(name: str) -> Refusal:
    return Refusal(
        "binary",
        f"{name} is binary (it has a NUL byte), so it cannot be edited as text. "
        "If it is UTF-16 without a BOM, pass encoding utf-16-le or utf-16-be.",
        path=name,
    )


def too_large(subject: str, size: int, limit: int) -> Refusal:
    message = f"{subject} {size} bytes, and the limit is {limit}. Use a shell tool, or raise limits.file_bytes."
    return Refusal("too_large", message, size=size, limit=limit)
