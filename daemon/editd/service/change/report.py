"""What a change's reply says of each file."""

from editd.core.edit import learning, reporting
from editd.core.edit.draft import Draft
from editd.core.edit.sight import Learned
from editd.core.text.version import is_folder
from editd.protocol.replies import Changed
from editd.service.change.plan import ChangeRequest, Plan

_MAX_DIFF_BYTES = 8 << 20


class Report:
    """What the reply says of each draft, and what the caller then knows. `make` works it out once, in any thread."""

    def __init__(self, plan: Plan, request: ChangeRequest) -> None:
        self._plan, self._request = plan, request
        self._room = _MAX_DIFF_BYTES
        self.drafts = [draft for draft in plan.drafts.values() if draft.is_touched and not draft.only_passed_through]
        self.files: dict[str, Changed] = {}
        self.learned: dict[str, Learned] = {}
        self.missed: dict[str, Learned] = {}  # What it knows once it has read a file's `missed` too.
        self._is_made = False

    def make(self) -> None:
        for draft in () if self._is_made else self.drafts:
            is_only_folder = is_folder(draft.state or draft.found)
            if draft.real not in self._plan.unlisted:
                self.files[draft.real] = self._of_folder(draft) if is_only_folder else self._of_file(draft)
            if not is_only_folder:
                self.learned[draft.real] = learning.after_change(draft, is_missed_shown=False)
                if "missed" in self.files.get(draft.real, ()):
                    self.missed[draft.real] = learning.after_change(draft, is_missed_shown=True)
        self._is_made = True

    def _of_folder(self, draft: Draft) -> Changed:
        return {**reporting.status(draft, self._request.dry_run), "folder": True}

    def _of_file(self, draft: Draft) -> Changed:
        request = self._request
        checks_syntax = request.checks_syntax and not self._plan.is_large
        shows_diff = request.show_diff and self._room > 0
        said = reporting.report(draft, request.dry_run, shows_diff, request.warns, checks_syntax)
        if request.show_diff and not shows_diff:
            said["diff_state"] = "omitted"
        self._room -= len(said.get("diff", ""))
        return said
