"""Replays runs of commits as the uncommitted work of three agents, with a real formatter between them.

Each commit is the next agent's. Two agents write through editd, and the third with a script in its shell, so that its
work is only `maybe` its own. After each commit the formatter gives the files another style, and then their own again.
gofmt has one style, so there the agents write their lines without indentation. The truth is `git blame` of the same
commits. Only lines with a letter or digit count, since which brace is whose has no one answer. For the same reason a
line on which the two disagree is a *twin* if the file has it more than once.
"""

import json
import re
import subprocess
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from benchmark.lab import EDITD, Daemon, Lab
from replaying.repository import Commit, Repository, git

OUTCOMES = "Right", "Maybe", "Entangled", "Twin", "Wrong", "Missed"
RIGHT, MAYBE, ENTANGLED, TWIN, WRONG, MISSED = OUTCOMES

_RUN = 6  # Commits.
_RUFF = ("ruff", "format", "-q", "--isolated", "--no-cache", "--config", "format.skip-magic-trailing-comma=true")
_PRETTIER = ("prettier", "--write", "--no-config", "--log-level", "silent", "--object-wrap", "collapse")
_COMMIT = ("-c", "user.name=replay", "-c", "user.email=replay@example.com", "commit", "-q", "--allow-empty", "-m")


class Formatter(NamedTuple):
    suffix: str
    own_style: Sequence[str]
    other_style: Sequence[str] | None


FORMATTERS = {
    "ruff": Formatter(".py", _RUFF, (*_RUFF, "--line-length", "60", "--config", "format.quote-style='single'")),
    "prettier": Formatter(".js", _PRETTIER, (*_PRETTIER, "--print-width", "60", "--single-quote", "--no-semi")),
    "gofmt": Formatter(".go", ("gofmt", "-w"), None),
}


def outcomes(lab: Lab, repository: Repository, formatter: Formatter, most: int) -> Iterator[tuple[str, str]]:
    """For each line that is an agent's, or that editd says is, the outcome and the line."""
    daemon, run = lab.daemon(), list[Commit]()
    for commit in repository.commits(most, is_linear=True):
        if any(name.endswith(formatter.suffix) for name in commit.after):
            run.insert(0, commit)
        if len(run) == _RUN:
            yield from _Run(lab, daemon, formatter, run).outcomes()
            run = []


class _Run:
    def __init__(self, lab: Lab, daemon: Daemon, formatter: Formatter, commits: list[Commit]) -> None:
        self._daemon, self._formatter, self._id = daemon, formatter, commits[-1].id[:10]
        self._root, self._truth = lab.folder(), lab.folder()
        first = {name: text for commit in reversed(commits) for name, text in commit.before.items()}
        self._versions = [{name: text for name, text in first.items() if name.endswith(formatter.suffix)}]
        for commit in commits:
            self._versions.append({name: commit.after.get(name, text) for name, text in self._versions[-1].items()})
        self._normalize(lab.folder())
        for folder, versions in ((self._root, self._versions[:1]), (self._truth, self._versions)):
            git(folder, "init", "-q")
            for number, files in enumerate(versions):
                _put(folder, files)
                git(folder, "add", "-A")
                git(folder, *_COMMIT, str(number))
        self._clients = [daemon.client(self._root) for _ in range(2)]
        self._clients[0].call("checkpoint")

    def outcomes(self) -> Iterator[tuple[str, str]]:
        for number in range(1, len(self._versions)):
            self._make(number)
            for style in filter(None, (self._formatter.other_style, self._formatter.own_style)):
                subprocess.run([*style, "."], cwd=self._root, capture_output=True)
                self._clients[0].call("history", limit=1)
        call = self._clients[0].call
        guessed = (name for entry in call("history", limit=1000)["entries"] for name in entry.get("maybe", ()))
        diffs = [client.call("diff", client="me", hunks=True) for client in self._clients]
        diffs += [call("diff", client=name, hunks=True, maybe=True) for name in set(guessed)]
        for name, text in self._versions[-1].items():
            if text and (self._root / name).read_text() == text:
                yield from self._judged(name, text.split("\n"), diffs)

    def _judged(self, name: str, lines: list[str], diffs: list[Any]) -> Iterator[tuple[str, str]]:
        said = {
            hunk["line"] + offset: agent
            for agent, diff in enumerate(diffs)
            for file in diff["files"]
            for hunk in (file["hunks"] if file["path"] == name else ())
            for offset in range(hunk["new"].count("\n"))
        }
        tangled = {agent for agent, diff in enumerate(diffs) if any(one["path"] == name for one in diff["entangled"])}
        for number, commit in enumerate(self._true_commits(name, lines), 1):
            agent = (commit - 1) % 3 if commit else None
            if re.search(r"\w", lines[number - 1]) and (agent is not None or number in said):
                if number in said:
                    outcome = WRONG if said[number] != agent else MAYBE if agent == 2 else RIGHT
                else:
                    outcome = ENTANGLED if agent in tangled else MISSED
                if outcome in (WRONG, MISSED) and lines.count(lines[number - 1]) > 1:
                    outcome = TWIN
                yield outcome, f"{self._id}:{name}:{number}: {agent}, not {said.get(number)}: {lines[number - 1]}"

    def _true_commits(self, name: str, lines: list[str]) -> list[int]:
        """Which commit wrote each line. In Go, white space is gofmt's work, except inside a raw string."""

        def blame(*options: str) -> list[int]:
            blamed = git(self._truth, "blame", "--line-porcelain", *options, name).stdout
            return list(map(int, re.findall(rb"^summary (\d+)$", blamed, re.M)))

        if self._formatter.other_style:
            return blame()
        both = zip(blame(), blame("-w"), _in_raw_string(lines), strict=False)
        return [exact if is_raw else loose for exact, loose, is_raw in both]

    def _make(self, number: int) -> None:
        before, after = self._versions[number - 1 : number + 1]
        changed = {name: self._as_written(before[name], text) for name, text in after.items() if text != before[name]}
        if (agent := (number - 1) % 3) == 2:
            self._hook("PreToolUse", number)
            _put(self._root, changed)
            self._hook("PostToolUse", number)
        for name, text in changed.items() if agent < 2 else ():
            method, content = ("delete", {}) if text is None else ("write", {"content": text})
            self._clients[agent].call(method, path=name, on_stale="overwrite", **content)

    def _as_written(self, before: str | None, after: str | None) -> str | None:
        if self._formatter.other_style or after is None:
            return after
        old, new = (text.splitlines(keepends=True) for text in (before or "", after))
        written = [line.lstrip("\t") for line in new]
        a, b = (["".join(line.split()) for line in side] for side in (old, new))
        for i, k, size in SequenceMatcher(None, a, b, autojunk=False).get_matching_blocks():
            written[k : k + size] = old[i : i + size]
        # gofmt would not mend a raw string, and the next agent to write the file would get this one's change.
        lines = zip(new, written, _in_raw_string(new), strict=False)
        return "".join(exact if is_raw else loose for exact, loose, is_raw in lines)

    def _hook(self, event: str, number: int) -> None:
        call = {"tool_name": "Bash", "tool_input": {"command": "./generate"}, "tool_use_id": str(number)}
        payload = json.dumps({"session_id": self._id, "cwd": str(self._root), "hook_event_name": event, **call})
        command, env = [EDITD, "hook", "claude"], self._daemon.env
        subprocess.run(command, input=payload.encode(), env=env, cwd=self._root, check=True, capture_output=True)

    def _normalize(self, scratch: Path) -> None:
        """Gives each version the formatter's own style, in one run of it."""
        for number, files in enumerate(self._versions):
            _put(scratch / str(number), files)
        subprocess.run([*self._formatter.own_style, "."], cwd=scratch, capture_output=True)
        for number, files in enumerate(self._versions):
            files.update({name: (scratch / str(number) / name).read_text() for name, text in files.items() if text})


def _in_raw_string(lines: list[str]) -> Iterator[bool]:
    """For each line of Go, whether it starts between backquotes."""
    return (quotes % 2 == 1 for quotes in accumulate((line.count("`") for line in lines), initial=0))


def _put(folder: Path, files: dict[str, str | None]) -> None:
    for name, text in files.items():
        if text is None:
            (folder / name).unlink(missing_ok=True)
        else:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
