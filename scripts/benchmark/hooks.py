"""What a hook adds to an agent's tool call, in a tree of 78,000 files that has a backup."""

import itertools
import json
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmark import sources
from benchmark.calls import SIZE
from benchmark.lab import EDITD, Lab
from benchmark.report import Row, compared
from benchmark.sources import Marks
from benchmark.timing import alternate, check, timed

_FILES = 78_000


class _Agent:
    """Sends Claude Code's payloads. Each method makes one hook call, and returns its time."""

    def __init__(self, env: dict[str, str], marks: Marks) -> None:
        self._env, self._marks, self._root = env, marks, marks.file.parent
        self._ids = itertools.count()
        self._call: dict[str, object] = {}

    def prompt(self) -> float:
        return self._hook("UserPromptSubmit", prompt="Go on")

    def after_read(self) -> float:
        self._begin("Read", file_path=str(self._marks.file))
        return self._after(file={"content": self._marks.file.read_text()})

    def before_edit(self) -> float:
        old, new = self._marks.next_edit()
        self._begin("Edit", file_path=str(self._marks.file), old_string=old, new_string=new)
        return self._hook("PreToolUse", **self._call)

    def after_edit(self) -> float:
        original = self._marks.file.read_text()
        self._marks.file.write_text(self._marks.expected())
        return self._after(originalFile=original)

    def before_shell(self) -> float:
        self._begin("Bash", command="date > 00/stamp.txt")
        return self._hook("PreToolUse", **self._call)

    def after_shell(self) -> float:
        (self._root / "00/stamp.txt").write_text(f"{next(self._ids)}\n")
        return self._after(stdout="")

    def run(self, command: list[str], stdin: str = "") -> float:
        seconds, output = timed(partial(subprocess.check_output, command, input=stdin.encode(), env=self._env))
        check(not output, f"the hook has nothing to say, but it said {output[:300]!r}")
        return seconds

    def _begin(self, tool: str, **given: object) -> None:
        self._call = {"tool_name": tool, "tool_input": given, "tool_use_id": str(next(self._ids))}

    def _after(self, **response: object) -> float:
        return self._hook("PostToolUse", **self._call, tool_response=response)

    def _hook(self, event: str, **fields: object) -> float:
        payload = {"session_id": "bench", "cwd": str(self._root), "hook_event_name": event, **fields}
        return self.run([EDITD, "hook", "claude"], json.dumps(payload))


def _fill(root: Path, count: int) -> None:
    for index in range(count):
        file = root / f"{index // 1000:02}/{index // 20:04}/{index:05}.c"
        if index % 20 == 0:
            file.parent.mkdir(parents=True)
        file.write_text(f"int value_{index};\n")


def hook_calls(lab: Lab) -> Iterator[Row]:
    marks, daemon, count = Marks(lab.file(sources.module_of(SIZE)), 9), lab.daemon(), lab.scaled(_FILES)
    _fill(marks.file.parent, count)
    client, agent = daemon.client(marks.file.parent), _Agent(daemon.env, marks)
    # By the command line, because the first backup may take longer than `client` waits for an answer.
    backup = subprocess.check_output([EDITD, "checkpoint", "--json"], cwd=marks.file.parent, env=daemon.env)
    check(json.loads(backup)["files"] > count, "the backup is complete")
    trials = {
        "at a prompt": agent.prompt,
        "after a read of 20 KB": agent.after_read,
        "before an edit": agent.before_edit,
        "after an edit": agent.after_edit,
        "before a shell command": agent.before_shell,
        "after a shell command that changed a file": agent.after_shell,
    }
    rounds = lab.scaled(100)
    *hooks, bare = alternate([*trials.values(), partial(agent.run, [sys.executable, "-c", "pass"])], rounds)
    entries = client.call("history", client="claude", limit=2 * rounds)["entries"]
    check(
        [entry["method"] for entry in entries] == ["shell", "edit"] * rounds, "each change is recorded as the agent's"
    )
    for moment, samples in zip(trials, hooks, strict=True):
        yield compared(f"`editd hook` {moment}, among {count:,} files", samples, "`python -c pass`", bare, 2)
