"""What to do next, in the words of each front end.

A message or a hint is facts, followed by advice. Facts read the same everywhere. Advice that names a parameter or a
method does not, since a person types flags and commands, or has neither. So it is declared here, and used as text:
`f"{name} is in the way. {advice.SKIP_CONFLICTS}"`. The protocol carries the first wording. The command line and
the editors' dialect put in their own with `worded`, however the message has been wrapped or joined on its way.
"""

from __future__ import annotations

TYPE_CHECKING = False  # The command line loads this module, and `typing` would slow its start.
if TYPE_CHECKING:
    from typing import Literal

_WORDINGS: dict[str, dict[str, str]] = {"shell": {}, "editor": {}}


def worded(message: str, front_end: Literal["shell", "editor"]) -> str:
    for declared, own in _WORDINGS[front_end].items():
        message = message.replace(declared, own)
    return message


def _advice(protocol: str, shell: str, editor: str | None = None) -> str:
    """An editor needs a wording only if one of its commands can end in this advice."""
    _WORDINGS["shell"][protocol], _WORDINGS["editor"][protocol] = shell, editor or shell
    return protocol


ADD_CONTEXT = _advice(
    "Add surrounding text, give start_line and end_line, or set replace_all.",
    "Add surrounding text, give --start-line and --end-line, or pass --replace-all.",
)
GIVE_ANCHOR = _advice("Give old_string.", "Give --old.")
GIVE_ANCHOR_OR_LINES = _advice(
    "Give old_string to replace text, or both start_line and end_line to replace lines.",
    "Give --old to replace text, or both --start-line and --end-line to replace lines.",
)
READ_LINES = _advice(
    "Read them, and give start_line and end_line, or old_string.",
    "Read them, and give --start-line and --end-line, or --old.",
)
WIDEN_SCOPE = _advice(
    "Widen start_line and end_line, or leave them out.", "Widen --start-line and --end-line, or leave them out."
)
OVERWRITE = _advice("Set overwrite to replace it, or edit it.", "Leave out --no-overwrite to replace it, or edit it.")
OVERWRITE_STALE = _advice(
    'Read it again, or discard them with on_stale "overwrite".',
    "Read it again, or discard them with --on-stale overwrite.",
)
RECURSIVE = _advice(
    "To delete it and all that it holds, set recursive.", "To delete it and all that it holds, pass --recursive."
)
HASH_FILES = _advice("Put its files' hashes in known_hashes.", "Put its files' hashes in --known-hashes.")
SINCE_CLAIM = _advice("since your known_hash", "since your --known-hash")
OTHER_MATCHES = _advice("replace_all would now find other matches", "--replace-all would now find other matches")
NO_NEW_TEXT = _advice("new_string was missing", "--new was missing")
GIVE_ENCODING = _advice("Read them with an encoding.", "Read them with --encoding.")
ESCAPE = _advice("Escape special characters, or set fixed_string.", "Escape special characters, or pass -F.")
ESCAPE_IN_REPLACE = _advice(
    "Escape special characters, or leave out regex.", "Escape special characters, or leave out -E."
)
REGEX = _advice("If it is one, set regex.", "If it is one, pass -E.")
MULTILINE = _advice("Set multiline, or look for one of the lines.", "Pass -U, or look for one of the lines.")
FOLDERS = _advice("Set folders to list them.", "Pass --folders to list them.")
UNCACHED = _advice("Leave out cached_only.", "Leave out --cached-only.")
MORE_NAMES = _advice("Narrow the pattern, or raise limit.", "Narrow the pattern, or raise --limit.")
MORE_FILES = _advice(
    "Narrow path or the pattern, or raise max_files.", "Narrow the path or the pattern, or raise --max-files."
)
MORE_LINES = _advice(
    "Narrow path or the pattern, or raise max_matches.", "Narrow the path or the pattern, or raise --max-matches."
)
SEE_MATCHES = _advice(
    "See them with dry_run and show_diff, then narrow the pattern or path, or correct expect.",
    "See them with --dry-run and --show-diff, then narrow the pattern or path, or correct --expect.",
)
LIST_CHANGES = _advice(
    "List the changes with history.", "List the changes with `editd log`.", editor="Look at the history again."
)
NAME_CHANGE = _advice(
    "Undo another change by its change_id.",
    "Undo another change with `editd undo CHANGE`.",
    editor="Choose another change from the history.",
)
UNDO_OTHERS = _advice(
    "To undo someone else's change, pass its change_id.", "To undo someone else's change, use `editd undo CHANGE`."
)
UNDO_FILES_ONLY = _advice(
    "To take back only the files, undo it by its change_id.", "To take back only the files, use `editd undo CHANGE`."
)
SKIP_CONFLICTS = _advice(
    "Undo that first, edit the file, or set skip_conflicts to take back the rest.",
    "Undo that first, edit the file, or pass --skip-conflicts to take back the rest.",
    editor="Undo that first, or edit the file.",
)
NAME_CHANGE_OR_PATHS = _advice("Give a change_id, paths, or both.", "Name a change, paths, or both.")
CREATE_PARENTS = _advice("Set create_parents.", "Leave out --no-create-parents.")
INCLUDE_MAYBE = _advice(
    "If those changes are its own, set maybe to include them.",
    "If those changes are its own, pass --maybe to include them.",
    editor="If those changes are its own, assign them to it first.",
)
STAGE_THE_REST = _advice(
    "Name the other paths, and stage these with git add -p.",
    "Name the other paths, and stage these with git add -p.",
    editor="Stage its other files one by one, and these with git add -p.",
)
UNSTAGE_THE_REST = _advice(
    "Name the other paths, or use git restore --staged -p.",
    "Name the other paths, or use git restore --staged -p.",
    editor="Unstage its other files one by one, and this one with git restore --staged -p.",
)
