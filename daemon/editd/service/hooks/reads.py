"""Notes what an agent has been shown by its host's read tool, by a plain read in its shell, or with a prompt."""

import contextlib
import itertools
import os
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec

from editd.core.edit.sight import Learned, Sight, as_expected
from editd.core.shell.reads import ShellRead
from editd.core.text import lines
from editd.core.text.spans import Spans
from editd.core.text.text import Text
from editd.core.text.version import State, hash_in
from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.service.files.files import text_of
from editd.service.hooks.events import Attached, Read
from editd.service.hooks.receipts import Receipts
from editd.service.hooks.steps import encoded, plain
from editd.service.tasks.threads import offload
from editd.service.view import showing
from editd.service.view.current import View
from editd.system import disk

_COMPARED_BYTES = 1500  # Of each line. Hosts cut longer ones.
_MAX_HOOK_DELAY_S = 30
_MAX_SHELL_READS, _MAX_SHELL_READ_BYTES = 50, 8 << 20


class Planned(NamedTuple):
    """A read in a command, and its file as the command found it."""

    read: ShellRead
    real: str
    state: State | None


class _Printed(NamedTuple):
    """How much of one version a command's output holds."""

    is_complete: bool
    size: int
    text: Text
    spans: Spans


class Reads:
    """A file may change between the host's read and its hook, so the file is checked against what the host showed."""

    def __init__(self, view: View, receipts: Receipts) -> None:
        self._view, self._receipts = view, receipts

    async def after_read(self, client: Client, cwd: str, read: Read, *, has_failed: bool) -> None:
        real = client.resolve(os.path.join(cwd, read.path))
        state = await self._on_disk(client, real)
        if has_failed or state is None:
            if has_failed and state is None:
                client.sights.saw(real, None)
            return
        if not (stamp := disk.look(real)) or time.time() - stamp.ctime_ns / 1e9 > _MAX_HOOK_DELAY_S:
            read = msgspec.structs.replace(read, text=None)  # The file has not changed since, so that is what it read.
        text, spans, other = await offload(len(state.version.data), _compare, real, state, read)
        if other is None:
            await showing.note_parts(self._view, client, real, text, spans)
        else:
            expected = as_expected(other)
            sight = client.sights[real].knowing(expected.hash, None).with_numbers(expected.hash)
            showing.keep(self._view, client, real, Learned(sight, expected))

    async def at_prompt(self, client: Client, cwd: str, attached: Attached) -> None:
        """As after `cat`, only the lines that are in the text count. The agent can fall behind on the file anyway."""
        reads = [ShellRead(os.path.join(cwd, os.path.expanduser(path))) for path in attached.paths]
        planned = [each for each in await self.before_command(client, reads) if each.state]
        await self.after_command(client, planned, attached.text)

    async def before_command(self, client: Client, reads: Sequence[ShellRead]) -> list[Planned]:
        planned = []
        for read in reads[:_MAX_SHELL_READS]:
            with contextlib.suppress(Refusal, OSError):
                real = client.resolve(read.path)
                if (stamp := disk.look(real)) is None or stamp.size <= _MAX_SHELL_READ_BYTES:
                    planned.append(Planned(read, real, await self._on_disk(client, real)))
        return planned

    async def after_command(self, client: Client, planned: Sequence[Planned], output: str | None) -> None:
        """The command may have read the file as it was at its start or as it is now. The output tells which."""
        otherwise: dict[str, Sight] = {}
        for read, real, before in planned:
            with contextlib.suppress(Refusal, OSError):
                states = [state for state in (before, await self._on_disk(client, real)) if state]
                if not states:
                    client.sights.saw(real, None)
                    continue
                printed = await offload(len(states[0].version.data), _best_printed, real, states, read, output)
                if printed.is_complete or printed.size or client.sights[real].known is None:
                    if client.sights[real].known is None:
                        await showing.note_parts(self._view, client, real, printed.text, ())
                    otherwise.setdefault(real, client.sights[real])
                    await showing.note_parts(self._view, client, real, printed.text, printed.spans)
        self._receipts.add(client.sights, output or "", otherwise)

    async def after_own_writes(self, client: Client, reals: Iterable[str]) -> None:
        """The agent has made these files and written them last. So it is not behind, though they have no record."""
        for real in itertools.islice(reals, _MAX_SHELL_READS):
            with contextlib.suppress(Refusal, OSError):
                hash = hash_in(await self._on_disk(client, real))
                if (sight := client.sights[real]).is_behind(hash):
                    client.sights.note_own(real, sight.known, hash, is_fetched=True)

    async def _on_disk(self, client: Client, real: str) -> State | None:
        return (await self._view.current(client, real)).on_disk


def _compare(real: str, state: State, read: Read) -> tuple[Text, Spans, bytes | None]:
    """The text, and the part that was read. If the host showed something else, also the body that the agent expects."""
    text = text_of(real, state.version)
    body, start = text.body, lines.forward(text.body, 0, max(read.first_line - 1, 0))
    if read.text is None or not _is_plain(text):
        end = lines.forward(body, start, read.count) if read.count and not read.to_end else len(body)
        return text, ((start, end),), None
    shown = plain(encoded(read.text))
    end = len(body) if read.to_end else lines.forward(body, start, shown.count(b"\n") + 1)
    if _comparable(shown) == _comparable(plain(body[start:end])):
        return text, ((start, end),), None
    shown = lines.with_breaks(shown if read.to_end else shown + b"\n", lines.break_at(body, start))
    return text, (), body[:start] + shown + body[end:]


def _is_plain(text: Text) -> bool:
    """Each host has its own way to show binary files, other encodings than UTF-8, and a CR without an LF."""
    data = text.version.data
    return not text.is_binary and text.label in (None, "utf-8-sig") and data.count(b"\r") == data.count(b"\r\n")


def _comparable(text: bytes) -> list[bytes]:
    return [line[:_COMPARED_BYTES] for line in text.rstrip(b"\n").split(b"\n")]


def _best_printed(real: str, states: Sequence[State], read: ShellRead, output: str | None) -> _Printed:
    """An output that holds both versions is that of the longer. In doubt it is the earlier, which keeps the guard."""
    each = (_printed(text_of(real, state.version), read, output) for state in states)
    return max(each, key=lambda printed: (printed.is_complete, printed.size if printed.is_complete else 0))


def _printed(text: Text, read: ShellRead, output: str | None) -> _Printed:
    all_lines = lines.split(text.body)
    wanted = read.lines(len(all_lines))
    start = sum(map(len, all_lines[: wanted.start]))
    found = all_lines[wanted.start : wanted.stop]
    if output is not None:
        found = _found_in(encoded(output), found, only_ascii=not _is_plain(text))
    size = sum(map(len, found))
    return _Printed(len(found) == len(wanted), size, text, ((start, start + size),) if size else ())


def _found_in(output: bytes, wanted: list[bytes], *, only_ascii: bool) -> list[bytes]:
    """The lines up to the first that is not in the output. Hosts trim, number and wrap what a command prints."""
    at = 0

    def is_next(line: bytes) -> bool:
        nonlocal at
        if only_ascii and not line.isascii():
            return True
        sought = line.rstrip() if at else line.strip()
        found = output.find(sought, at)
        at = found + len(sought)
        return found >= 0

    return list(itertools.takewhile(is_next, wanted))
