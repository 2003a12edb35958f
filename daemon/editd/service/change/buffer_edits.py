"""The part of a change that goes into editors' unsaved text."""

from editd.core.diff import rebase
from editd.core.edit.draft import Draft
from editd.core.text.version import State, Version, hash_in
from editd.protocol.errors import Refusal
from editd.service.change.plan import Plan
from editd.service.tasks.threads import in_thread
from editd.service.view.current import View
from editd.system.saving import Interference, Step

_REVERT_ATTEMPTS = 10


class Typing(Interference):
    """The person has changed the lines that the plan changes."""


class BufferEdits:
    """Edits the buffers of a plan's files that have unsaved text, and reverts those edits if the change fails."""

    def __init__(self, plan: Plan, changed: list[Draft], view: View) -> None:
        self._plan, self._view = plan, view
        self.drafts = [draft for draft in changed if plan.found[draft.real].is_buffer]
        self._edited: list[Draft] = []

    async def copies_for_disk(self) -> list[Step]:
        """The same changes, made to the text on disk, where they fit it and the editor can accept that."""
        steps = []
        for draft in self.drafts:
            on_disk, overlay = self._plan.found[draft.real]
            may_copy = on_disk and overlay and overlay.takes_disk_changes
            if may_copy and (state := await in_thread(_carry, draft, draft.found, draft.state, on_disk)):
                steps.append(Step(draft.real, on_disk, state))
        return steps

    async def make(self) -> None:
        """It raises Typing if the plan no longer fits a buffer."""
        for draft in self.drafts:
            assert draft.found and draft.state
            if not await self._edit(draft, draft.found, draft.state):
                raise Typing(draft.real)
            self._edited.append(draft)

    async def revert(self) -> None:
        if stuck := [draft.name for draft in reversed(self._edited) if not await self._revert(draft)]:
            message = f"The change failed, and could not be taken out of the editor again. Read {', '.join(stuck)}."
            raise Refusal("editor_timeout", message, path=stuck[0])

    async def _edit(self, draft: Draft, before: State, after: State) -> bool:
        return await self._view.buffers.edit(draft.real, before.version, after.version, self._plan.client.name)

    async def _revert(self, draft: Draft) -> bool:
        for _ in range(_REVERT_ATTEMPTS):
            found = await self._view.current(self._plan.client, draft.real)
            now = found.state if found.is_buffer else None
            if not (now and (back := await in_thread(_carry, draft, draft.state, draft.found, now))):
                return False
            if await self._edit(draft, now, back):
                return True
        return False


def _carry(draft: Draft, before: State, after: State, onto: State) -> State | None:
    """`onto` with the change from `before` to `after`, if it has the very lines that the change touches."""
    if draft.is_binary(onto.version):
        return None
    old, new, text = (draft.text_of(state.version) for state in (before, after, onto))
    try:
        splices = rebase.merge(old.body, new.body, text.body)
        text.check_new(b"".join(splice.new for splice in splices))
        carried = State(Version(text.spliced(splices)), onto.mode)
    except (rebase.Conflict, Refusal):
        return None
    return carried if hash_in(carried) != hash_in(onto) else None
