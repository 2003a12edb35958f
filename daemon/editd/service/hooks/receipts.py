"""Takes back a read whose text went to a model's script, and not on to the model.

Codex's model calls tools from a script, and sees only what that prints, cut to a size. Each call's own result is whole,
so a read counts at once: the script may go on to change the file. But it leaves a *receipt*, with the text that was
handed over. When the script's output turns up in the host's transcript, a receipt whose text is not in there is void,
and its files' sights are again what they were. For example, a script prints two files of 30 kB, Codex cuts the middle
out of the 60 kB, and neither counts as shown.

Without hooks there is no transcript. Then a script's receipts are all void once they add up to more than Codex shows.
"""

import json
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakKeyDictionary

from editd.core.edit.sight import Sight
from editd.service.clients.sights import Sights
from editd.service.hooks.events import Transcript

_SCRIPT_SHOWS = 40_000  # Bytes.
_MAX_RECEIPTS = 64


class _Receipt(NamedTuple):
    text: str
    sights: dict[str, tuple[Sight, Sight]]  # What holds for each file if the text did not get through, and if it did.
    place: int | None  # The size of the transcript at the time.


@dataclass
class _Open:
    """One agent's or sub-agent's receipts that are not settled yet."""

    receipts: deque[_Receipt] = field(default_factory=deque)
    place: int | None = None
    script: str | None = None
    script_bytes: int = 0


class Receipts:
    """It keeps nothing for a client whose host gives neither a transcript nor the id of a script."""

    def __init__(self) -> None:
        self._open: WeakKeyDictionary[Sights, _Open] = WeakKeyDictionary()

    def __contains__(self, sights: Sights) -> bool:
        return sights in self._open

    def on_compaction(self, sights: Sights) -> None:
        """No sight may go back to a time when its text counted as shown."""
        if own := self._open.get(sights):
            _void(sights, own.receipts)
            own.receipts.clear()
        sights.forget_text()

    def on_script(self, sights: Sights, script: str) -> None:
        """The client's next call through its relay comes from that script."""
        own = self._open.setdefault(sights, _Open())
        if own.place is None and own.script != script:
            self._open[sights] = _Open(script=script)

    def on_transcript(self, sights: Sights, transcript: Transcript) -> None:
        own = self._open.setdefault(sights, _Open())
        own.place, last = transcript.size, max((place for place, _ in transcript.outputs), default=-1)
        settled = [each for each in own.receipts if each.place is None or each.place <= last]
        own.receipts = deque(each for each in own.receipts if each not in settled)
        _void(sights, [each for each in settled if not _got_through(each, transcript)])

    def add(self, sights: Sights, text: str, before: Mapping[str, Sight]) -> None:
        """`text` has just been noted as shown, and its files had the sights `before`."""
        if (own := self._open.get(sights)) is None:
            return
        if before:
            # An agent falls behind on a file from its first read on, whatever became of the text.
            noted = {
                real: (sight if sight.known else sights[real].without_text(), sights[real])
                for real, sight in before.items()
            }
            own.receipts.append(_Receipt(text, noted, own.place))
        if own.place is None:
            own.script_bytes += len(_quoted(text).encode(errors="replace"))
        if own.script_bytes > _SCRIPT_SHOWS:
            _void(sights, own.receipts)
            own.receipts.clear()
        elif len(own.receipts) > _MAX_RECEIPTS:
            _void(sights, [own.receipts.popleft()])


def _got_through(receipt: _Receipt, transcript: Transcript) -> bool:
    """A script that prints a whole result quotes its text as JSON."""
    outputs = [text for place, text in transcript.outputs if receipt.place is None or place >= receipt.place]
    text = receipt.text.strip()
    return any(form in output for form in (text, _quoted(text)) for output in outputs)


def _void(sights: Sights, receipts: Iterable[_Receipt]) -> None:
    """A sight that has moved on since, as by the agent's own edit, cannot go back. Its text stops counting as shown."""
    for receipt in reversed(list(receipts)):
        for real, (otherwise, noted) in receipt.sights.items():
            if otherwise != noted:
                sights[real] = otherwise if sights[real] == noted else sights[real].without_text()


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]
