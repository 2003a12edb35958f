"""The rules of `write`, `delete` and `move`."""

import codecs

from editd.core.diff import rebase
from editd.core.diff.rebase import Conflict
from editd.core.edit import slips
from editd.core.edit.draft import Basis, Draft
from editd.core.edit.editing import as_text, seen_text
from editd.core.text import encodings, lines
from editd.core.text.splice import Splice
from editd.core.text.text import Text, given
from editd.protocol import advice
from editd.protocol.errors import Refusal
from editd.protocol.params import Write

_REPLACEMENT = "\ufffd".encode()


def write(draft: Draft, basis: Basis, params: Write) -> None:
    draft.encoding = encodings.named(params.encoding) or draft.encoding
    if not params.overwrite:
        require_absent(draft, advice.OVERWRITE)
    if not params.append:
        draft.note_discarded(basis, params.on_stale)
    if params.append:
        _append(draft, basis, params)
    elif params.on_stale == "overwrite":
        _replace(draft, params)
    elif seen := seen_text(draft, basis, params.on_stale, may_overwrite=True):
        _merge(draft, basis, params, seen)
    else:
        draft.require_fresh(basis)
        replaced = draft.state
        _replace(draft, params)
        if replaced is draft.found and replaced and draft.sight.unread and not (basis.claim and basis.claim.is_whole):
            draft.slips += slips.unread_removed(
                draft.sight.unread, draft.text_of(replaced.version).body, given(params.content)
            )
    draft.may_create_parents = params.create_parents
    draft.wants_format |= params.auto_format


def delete(draft: Draft, basis: Basis, on_stale: str = "reject", *, knows_all: bool = False) -> None:
    if not knows_all:
        draft.note_discarded(basis, on_stale)
    if on_stale != "overwrite":
        draft.require_fresh(basis)
    draft.is_touched, draft.caller_is_behind = True, False
    draft.was_not_found = draft.state is None
    if draft.state is not None:
        draft.changeable()
    draft.state = draft.moved_from = draft.caller_text = draft.trail = None


def move(source: Draft, target: Draft, basis: Basis) -> None:
    require_absent(target, "Delete it first, or choose another name.")
    source.require_current(basis)  # Without a claim it goes ahead: a move loses nothing, and the guards move along.
    source.note(basis)
    target.state, target.moved_from = source.changeable(), source.moved_from or source
    target.encoding, target.caller_text = source.encoding, source.caller_text
    target.caller_holds_all, target.wants_format = source.caller_holds_all, source.wants_format
    target.caller_is_behind, source.caller_is_behind = source.caller_is_behind, False
    target.sight, target.known, target.numbers_are_old = source.sight, source.known, source.numbers_are_old
    target.trail, target.is_edited = source.trail, source.is_edited
    target.slips += source.slips
    source.slips = []
    source.state = source.moved_from = source.caller_text = source.trail = None
    source.is_touched = target.is_touched = True


def require_absent(draft: Draft, way: str) -> None:
    if draft.state is not None:
        raise Refusal("exists", f"{draft.name} already exists. {way}", path=draft.name)


def text_or_blank(draft: Draft) -> Text:
    return draft.text() if draft.state else Text.blank(draft.encoding, draft.configured)


def _to_write(text: Text, params: Write) -> Text:
    return text.as_stored() if params.exact else text


def _replace(draft: Draft, params: Write) -> None:
    text = _to_write(text_or_blank(draft), params)
    draft.put(text.encode(_whole(draft, text, params)))
    draft.note_whole()


def _append(draft: Draft, basis: Basis, params: Write) -> None:
    if draft.is_stale(basis):  # It goes ahead, and the reply shows nothing of what the caller has missed.
        if draft.sight.known is None:
            draft.caller_is_behind = draft.numbers_are_old = True
        basis = Basis()
    is_new, text, content = draft.state is None, _to_write(text_or_blank(draft), params), given(params.content)
    text.check_new(content)
    end = len(text.body)
    new = content if params.exact else lines.with_breaks(content, lines.break_at(text.body, end))
    draft.note(basis)
    draft.splice(text, [Splice(end, end, new)])
    draft.eol_adapted |= new != content or (text.eol == "cr" and b"\n" in content)
    if is_new:
        draft.note_whole()


def _merge(draft: Draft, basis: Basis, params: Write, seen: Text) -> None:
    if draft.is_unseen(basis):  # The merge would take what the caller never saw for something that it removed.
        raise draft.stale(Basis(), "since you last read it", may_overwrite=True)
    seen = _to_write(seen, params)
    text, mine = _to_write(draft.text(), params), _whole(draft, seen, params)
    try:
        splices = rebase.merge(seen.body, mine, text.body, allow_alike=True)
    except Conflict as conflict:
        raise draft.stale(basis, why=str(conflict), may_overwrite=True) from None
    text.check_new(b"".join(new for _, _, new in splices))
    if text.eol == "crlf" and not params.exact:
        splices = [change._replace(new=lines.with_breaks(change.new, b"\r\n")) for change in splices]
    draft.note(basis)
    draft.splice(text, splices)
    draft.caller_text = as_text(mine, seen)
    if basis.claim and not basis.claim.is_whole and basis.claim.hash == draft.sight.known and draft.sight.unread:
        draft.slips += slips.unread_removed(draft.sight.unread, seen.body, given(params.content))


def _whole(draft: Draft, text: Text, params: Write) -> bytes:
    """The content of a `write`, as the new body of `text`."""
    content = given(params.content)
    if text.bom and not text.body.startswith(codecs.BOM_UTF8):
        content = content.removeprefix(codecs.BOM_UTF8)  # The file's own BOM is kept, and one is enough.
    text.check_new(content)
    if _REPLACEMENT in content and not encodings.is_utf8(text.body):
        raise Refusal(
            "encoding",
            f"{draft.name} has bytes that do not decode, and this would store U+FFFD in their place. Use edit.",
        )
    body = content if params.exact else text.with_own_breaks(content)
    draft.eol_adapted |= b"\n" in content if text.eol == "cr" else body != content
    return body
