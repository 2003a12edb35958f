"""What a hook adds to an agent's tool call: in a large tree that has a backup, and in a repository full of work."""

import itertools
import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmark import sources
from benchmark.calls import SIZE
from benchmark.lab import EDITD, Lab
from benchmark.report import Row, compared
from benchmark.sources import Marks
from benchmark.timing import alternate, check, timed

_FILES, _FILES_IN_GIT, _CHANGED_FILES, _EDITS = 78_000, 20_000, 150, 1500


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

    def before_shell(self, command: str = "date > 00/stamp.txt") -> float:
        self._begin("Bash", command=command)
        return self._hook("PreToolUse", **self._call)

    def edit_and_run(self, command: str, *, is_run: bool = False) -> float:
        """Only the hook before the command is timed."""
        self.before_edit()
        self.after_edit()
        seconds = self.before_shell(command)
        if is_run:
            subprocess.run(command, shell=True, cwd=self._root, env=self._env, check=True)
        self._after(stdout="")
        return seconds

    def edit_and_be_stopped(self) -> float:
        self.before_edit()
        self.after_edit()
        self._begin("Bash", command=f"git commit -am {next(self._ids)}")
        payload = json.dumps(self._payload("PreToolUse", **self._call))
        seconds, output = timed(
            partial(subprocess.check_output, [EDITD, "hook", "claude"], input=payload, env=self._env, text=True)
        )
        check('"deny"' in output, "the guard stops a commit of the others' work")
        return seconds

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
        return self.run([EDITD, "hook", "claude"], json.dumps(self._payload(event, **fields)))

    def _payload(self, event: str, **fields: object) -> dict[str, object]:
        return {"session_id": "bench", "cwd": str(self._root), "hook_event_name": event, **fields}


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


def guarded_commands(lab: Lab) -> Iterator[Row]:
    """Two other agents are running, and have made a day's edits."""
    marks, daemon, count = Marks(lab.file(sources.module_of(SIZE)), 9), lab.daemon(), lab.scaled(_FILES_IN_GIT)
    root = marks.file.parent
    _fill(root, count)
    files = sorted(root.glob("*/*/*.c"))[:: _FILES_IN_GIT // _CHANGED_FILES]
    setup = "git init -q && git add -A && git -c gc.auto=0 -c user.name=a -c user.email=a@example.com commit -qm start"
    subprocess.run(f"{setup} && {EDITD} checkpoint --json >/dev/null", shell=True, cwd=root, env=daemon.env, check=True)
    others, agent = [daemon.agent(root) for _ in range(2)], _Agent(daemon.env, marks)
    for number in range(lab.scaled(_EDITS)):
        file, other = files[number % len(files)], others[number % len(files) % 2]
        other.edit(file, "int value", f"int more_{number};\nint value")
    trials: dict[str, tuple[Callable[[], float], int]] = {
        "an ordinary command": (partial(agent.edit_and_run, "rm -f out.txt && make test > out.txt"), 2),
        "`git commit -a`, which it stops": (agent.edit_and_be_stopped, 4),
        "`git add` of its own file": (partial(agent.edit_and_run, f"git add {marks.file.name}", is_run=True), 4),
        "`git commit`, one edit after git has run": (partial(agent.edit_and_run, "git commit -m work"), 4),
    }
    python = partial(agent.run, [sys.executable, "-c", "pass"])
    *hooks, bare = alternate([*(trial for trial, _ in trials.values()), python], lab.scaled(40))
    for (moment, (_, most)), samples in zip(trials.items(), hooks, strict=True):
        title = f"`editd hook` before {moment}, among {count:,} files with a day's work"
        yield compared(title, samples, "`python -c pass`", bare, most)
