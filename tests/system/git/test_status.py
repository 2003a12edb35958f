"""A status that is kept up to date, against one that is made anew."""

import random
import subprocess

from editd.protocol import worktrees
from editd.system.git import status
from support.shell import repository

NAMES = "a", "b", "d/c", "new", "ignored"
COMMANDS = (
    "add {}", "add -f {}", "add -N {}", "add -A", "reset -q", "reset -q other -- {}", "rm -qf --cached {}", "status",
    "read-tree other", "update-index --chmod=+x {}", "update-index --assume-unchanged b",
    "update-index --no-assume-unchanged b",
)  # fmt: skip


def test_after_any_change_of_the_index_it_has_what_a_look_at_the_whole_tree_finds(work, monkeypatch):
    repository(work, {"a": "1", "b": "1", "d/c": "other", ".gitignore": "ignored"})
    work.git("branch", "other"), work.put("d/c", "1"), work.git("commit", "-qam", "later")
    top, chance, whole, looks = str(work.root), random.Random(1), status.of, []
    worktree = worktrees.at(top)
    kept = whole(worktree, top)
    monkeypatch.setattr(status, "of", lambda *given: looks.append(given) or whole(*given))
    for step in range(40):
        changed = [work.put(chance.choice(NAMES), f"step {step}")] if chance.random() < 0.4 else []
        command = chance.choice(COMMANDS[: -2 if step < 30 else None]).format(chance.choice(NAMES))
        subprocess.run(["git", *command.split()], cwd=top, capture_output=True)
        kept, wanted = kept.renewed(worktree).including(list(map(str, changed))), whole(worktree, top).files
        assert {real: kept.files.get(real) for real in wanted} == wanted, (step, command)
        assert all(one.in_head == one.in_index is not None for r, one in kept.files.items() if r not in wanted)
        assert step >= 30 or not looks
