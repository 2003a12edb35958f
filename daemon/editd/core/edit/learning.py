"""What a caller knows of a file once it has the reply to its own change."""

from editd.core.diff import rebase
from editd.core.edit.draft import Draft
from editd.core.edit.sight import NO_VERSION, Learned, Sight, as_expected
from editd.core.text import splice
from editd.core.text.spans import Shifts, Spans
from editd.core.text.version import hash_in


def after_change(draft: Draft, is_missed_shown: bool) -> Learned:
    """A rebased caller catches up through the reply's `missed`. Without that, the reply's hash lifts neither guard."""
    if draft.state is None:
        return Learned(draft.sight.after_whole(None))
    hash, is_missed_hidden = draft.state.version.hash, draft.caller_text is not None and not is_missed_shown
    if draft.caller_is_behind:
        sight, expected = _with_own_change(draft)
    elif is_missed_hidden and draft.caller_text:
        expected = as_expected(draft.caller_text.body)
        sight = draft.sight.knowing(expected.hash, () if draft.caller_holds_all else None)
    else:
        sight, expected = draft.sight.knowing(hash, _unread(draft)), None
    if not (draft.numbers_are_old or is_missed_hidden):
        return Learned(sight.with_numbers(hash), expected)
    return Learned(_with_old_numbers(draft, sight, hash).with_blind(hash), expected)


def _unread(draft: Draft) -> Spans | None:
    """The parts of the new text that a caller who is up to date has still never seen."""
    unread = () if draft.caller_holds_all else draft.sight.unread
    for shifts in draft.trail or ():
        unread = unread and shifts.kept(unread)
    return unread


def _with_own_change(draft: Draft) -> Learned:
    """A caller that stays behind knows the text that it knew, with its own change if that fits there."""
    sight, before, after = draft.sight, draft.body_of(draft.origin), draft.body_of(draft.state)
    if sight.known is None:
        return Learned(sight.knowing(NO_VERSION, None))
    if draft.known is None or before is None or after is None:
        return Learned(sight)
    known = draft.body_for_comparing(draft.known)
    own = rebase.merge_hunks(before, after, known).splices
    if not own:
        return Learned(sight, draft.known)
    expected = as_expected(splice.apply(known, own))
    return Learned(sight.knowing(expected.hash, sight.unread and Shifts.of(own).kept(sight.unread)), expected)


def _with_old_numbers(draft: Draft, sight: Sight, hash: str) -> Sight:
    """Old numbers fit the file again only if it becomes the very text that the caller expects."""
    was = draft.sight
    if sight.known == hash and was.read_numbers in (None, hash_in(draft.origin)):  # Only a listing's numbers are old.
        return sight._replace(read_numbers=hash, listed_numbers=NO_VERSION)
    are_of_known = was.read_numbers == was.known and was.listed_numbers in (None, was.known) and sight.known != hash
    return sight._replace(read_numbers=sight.known if are_of_known else NO_VERSION, listed_numbers=None)
