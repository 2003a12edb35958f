"""The refusals of a request's ops."""

import contextlib
from collections.abc import Iterator
from typing import Any

from editd.protocol.errors import Refusal

_BULKY = ("diff", "content")


class Failures:
    """Collects the first refusal of each op, and makes one refusal of them all: the earliest, with `failures`."""

    def __init__(self, earlier: "Failures | None" = None) -> None:
        self._by_op: dict[int, Refusal] = dict(earlier._by_op) if earlier else {}

    def __len__(self) -> int:
        return len(self._by_op)

    def __contains__(self, index: object) -> bool:
        return index in self._by_op

    def add(self, index: int | None, name: str, refusal: Refusal) -> None:
        """A refusal that belongs to no op is raised at once."""
        if index is None:
            raise refusal from None
        if index not in self._by_op:
            self._by_op[index] = Refusal(
                refusal.kind, refusal.message, **{"path": name, **refusal.data, "index": index}
            )

    @contextlib.contextmanager
    def of(self, index: int | None, name: str) -> Iterator[None]:
        """A refusal ends the block, and is added."""
        try:
            yield
        except Refusal as refusal:
            self.add(index, name, refusal)

    def refusal(self) -> Refusal:
        first, others = next(iter(self._by_op.values())), len(self._by_op) - 1
        listed = [_listed(refusal, refusal is first) for _, refusal in sorted(self._by_op.items())]
        more = f" {others} other {'op fails' if others == 1 else 'ops fail'} too." if others else ""
        return Refusal(first.kind, first.message + more, **{**first.data, "failures": listed})


def _listed(refusal: Refusal, is_first: bool) -> dict[str, Any]:
    """The first one's diff is in the refusal itself, and is not sent twice."""
    data = {name: value for name, value in refusal.data.items() if not (is_first and name in _BULKY)}
    return {"index": data["index"], "kind": refusal.kind, "message": refusal.message, **data}
