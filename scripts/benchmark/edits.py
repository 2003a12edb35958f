"""A small edit over MCP beside the peer's, in each kind of file: the syntax check costs more in some than in others."""

import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmark import sources
from benchmark.agents import Agent
from benchmark.calls import SIZE
from benchmark.lab import Lab
from benchmark.report import Row, compared
from benchmark.timing import alternate, check, timed

# Each edit counts this number up. It is in no source file of the library.
_FIRST = 7_100_000
_STATEMENT = f"mark = {_FIRST}"


class Case(NamedTuple):
    """A file that holds `_FIRST` once."""

    kind: str
    extension: str
    text: str
    target: float = 1


def _filled(entry: str, marked: str = _STATEMENT, plain: str = "size = 1") -> str:
    """Numbered entries up to the usual size. The one in the middle is marked."""
    count = SIZE // len(entry.format(n=100, text=plain))
    return "".join(entry.format(n=n, text=marked if n == count // 2 else plain) for n in range(count))


def cases() -> Iterator[Case]:
    module = sources.module_of(SIZE)
    python = sources.with_marks(module, 1).replace(sources.mark(0, 0), _STATEMENT)
    entries = [{"line": line} for line in _filled("entry {n} of the list: {text}\n").split("\n")]
    yield Case("text", "txt", python)
    yield Case("JSON", "json", json.dumps(entries[len(entries) // 5 : -len(entries) // 5], indent=1))
    yield Case("TOML, a value", "toml", _filled('[table{n}]\nname = "entry {n}"\n{text}\n\n'))
    yield Case("TOML, a table's name", "toml", _filled('[{text}{n}]\nname = "entry {n}"\n\n', f"t{_FIRST}_", "table"))
    yield Case("YAML", "yaml", _filled("job{n}:\n  name: entry {n}\n  steps:\n    - run: {text}\n"))
    yield Case("C", "c", _filled("int f{n}(int size) {{\n  if (size > {n})\n    {text};\n  return size;\n}}\n\n"))
    yield Case("Python, in a function", "py", python)
    yield Case("Python, at the top level", "py", module.replace("\nclass ", f"\n{_STATEMENT}\n\nclass ", 1))
    yield Case(
        "Python, in the module's docstring", "py", f'"""A module.\n\nIt says {_FIRST}, and\nmore.\n"""\n{module}'
    )
    yield Case("Python, broken elsewhere", "py", python + "x = = 1\n")
    yield Case("Python, broken in that function", "py", python.replace(_STATEMENT, f"{_STATEMENT} = = 1"), 1.5)


class _Editing:
    """One agent's edits to its own copy of a case."""

    def __init__(self, agent: Agent, folder: Path, case: Case) -> None:
        self._agent, self._file, self._text = agent, folder / f"sample.{case.extension}", case.text
        self._numbers = itertools.count(_FIRST)
        self._file.write_text(case.text, encoding="utf-8")
        agent.read(self._file)

    def trial(self) -> float:
        number = next(self._numbers)
        seconds, reply = timed(lambda: self._agent.edit(self._file, str(number), str(number + 1)))
        check("syntax_error" not in reply, "the edit breaks nothing")
        return seconds

    def finish(self) -> None:
        expected = self._text.replace(str(_FIRST), str(next(self._numbers)))
        check(self._file.read_text(encoding="utf-8") == expected != self._text, "the file holds the last edit")
        self._file.unlink()


def mcp_edits(lab: Lab) -> Iterator[Row]:
    folders = [lab.folder() for _ in range(1 + len(lab.peers))]
    agents = [lab.daemon().agent(folders[0]), *map(lab.agent, lab.peers, folders[1:])]
    for case in cases():
        editings = [_Editing(agent, folder, case) for agent, folder in zip(agents, folders, strict=True)]
        own, *theirs = alternate([editing.trial for editing in editings], lab.scaled(400))
        for editing in editings:
            editing.finish()
        for peer, samples in zip(lab.peers, theirs, strict=True):
            yield compared(f"Edit 20 KB over MCP: {case.kind}", own, peer.name, samples, peer.target(case.target))
