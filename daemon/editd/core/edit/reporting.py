"""What a reply says of one changed file."""

import stat

from editd.core.code import duplicates, grammars, syntax
from editd.core.edit import slips
from editd.core.edit.draft import Draft, status_of
from editd.core.text.version import PARTIAL
from editd.protocol.replies import Changed, SyntaxProblem

_WOULD = {"created": "would_create", "updated": "would_update", "deleted": "would_delete"}


def status(draft: Draft, dry_run: bool) -> Changed:
    word = "not_found" if draft.was_not_found and draft.state is None else "unchanged"
    word = status_of(draft.found, draft.state) if draft.is_changed else word
    return {"path": draft.name, "status": _WOULD.get(word, word) if dry_run else word}


def report(draft: Draft, dry_run: bool, show_diff: bool, warns: bool = False, checks_syntax: bool = True) -> Changed:
    """`warns` is for a change whose text the caller wrote, and so may have got wrong."""
    reply = status(draft, dry_run)
    holds_all = draft.caller_holds_all and not draft.wants_format
    if draft.caller_text and draft.state:
        reply["rebased"] = True
        if (missed := draft.missed()) is None:
            holds_all = False
        else:
            reply["missed"] = missed
    if draft.state and not dry_run:
        reply.update(
            {"content_hash": draft.state.version.hash}
            if holds_all
            else {"file_hash": PARTIAL + draft.state.version.hash}
        )
    if draft.eol_adapted:
        reply["eol_adapted"] = True
    if draft.hint:
        reply["hint"] = draft.hint
    problem, repeated = code_findings(draft) if checks_syntax else (None, [])
    if problem:
        reply["syntax_error"] = problem
    if draft.is_edited and draft.caller_is_behind and draft.state:
        reply["stale"] = True
    if found := ([*draft.slips, *_slips_in_text(draft)] if warns and draft.is_changed else []) + repeated:
        reply["warning"] = slips.warning(found, dry_run)
    if show_diff:
        reply["diff"] = draft.diff()
    return reply


def _slips_in_text(draft: Draft) -> list[str]:
    if draft.state is None or draft.state is draft.origin or not stat.S_ISREG(draft.state.mode | stat.S_IFREG):
        return []
    return slips.in_change(draft.body_of(draft.origin) or b"", draft.text_of(draft.state.version).body)


def code_findings(draft: Draft) -> tuple[SyntaxProblem | None, list[str]]:
    """How the change broke the file's syntax, and a clause for each import or definition that it repeated."""
    if not (draft.state and draft.is_changed and grammars.language_of(draft.real, draft.state.version.data)):
        return None, []
    states = [state for state in (draft.origin, draft.state) if state]
    if any(stat.S_ISLNK(state.mode) or draft.is_binary(state.version) for state in states):
        return None, []
    before, after = draft.body_of(draft.origin), draft.text_of(draft.state.version).body
    try:
        problem = syntax.broken_by(draft.real, before, after)
        return problem, [] if problem else duplicates.added_by(draft.real, before, after)
    except (ImportError, OSError, MemoryError):  # A grammar cannot be loaded just now. The change may be saved already.
        return None, []
