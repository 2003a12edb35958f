"""What a method asks of the commit path."""

from collections.abc import Sequence
from typing import NamedTuple

from editd.service.change.failures import Failures
from editd.service.change.plan import Target
from editd.system.history import Undoes


class ChangeRequest(NamedTuple):
    """The files that a change concerns, and how it is to be made and reported."""

    method: str
    targets: Sequence[Target]
    dry_run: bool = False
    show_diff: bool = False
    passes: int = 1  # How often planning goes over the text. With the sizes, it decides whether that needs a thread.
    size: int = 0  # Of the text that the request brings.
    gives_hashes: bool = True
    undoes: Undoes | None = None
    needs_thread: bool = False  # Planning may be slow whatever the sizes are.
    warns: bool = False  # The caller wrote the new text, so its likely slips are looked for.
    call: object = None  # The parameters, if an agent's guard is to judge the change.
    force: bool = False  # It passes other clients' reservations.
    checks_syntax: bool = True
    removes_emptied: bool = False  # Folders that the change leaves empty go too.
    carried: Sequence[Target] = ()  # Names that change only because their folder is renamed. They get no draft.
    swept: Sequence[str] = ()  # Files with no copy that are no loss, and go with their folders. Nor do they get one.
    failures: Failures | None = None  # Of ops that could not even be planned. The change is then only checked.

    @property
    def brings_back(self) -> bool:
        """Whether the new text comes from the record, and not from the caller."""
        return self.method in ("undo", "restore")
