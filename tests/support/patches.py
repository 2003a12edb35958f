"""Applies patches to files that exist only in memory."""

from editd.core.edit import patch
from editd.core.edit.draft import Basis, Draft
from editd.core.edit.patch import hunks
from editd.core.text.version import State, Version


def envelope(*lines):
    return "\n".join(["*** Begin Patch", *lines, "*** End Patch", ""])


def applied(text, files, *, is_behind=False):
    """The text of each file that exists after the patch, by name."""
    drafts = {}

    def draft_of(name):
        if name not in drafts:
            found = State(Version(files[name].encode()), 0o100644) if name in files else None
            drafts[name] = Draft(name, name, found, 1 << 30)
            drafts[name].caller_is_behind = is_behind
        return drafts[name]

    for file in patch.parse(text.encode()):
        hunks.apply(file, file.old and draft_of(file.old), file.new and draft_of(file.new), Basis())
    states = {name: draft_of(name).state for name in (*files, *drafts)}
    return {name: state.version.data.decode() for name, state in states.items() if state}
