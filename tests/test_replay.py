"""The replay script, on a history that is small enough to count by hand."""

import os
import subprocess
import sys
from pathlib import Path

from support.work import numbered

SCRIPTS = Path(__file__).resolve().parents[1] / "scripts"


def test_each_merge_and_commit_is_counted_by_its_outcome(work):
    def commit(**edits):
        for name, (old, new) in edits.items():
            work.put(name, numbered(20).replace(old, new))
        work.git("add", "-A")
        work.git("commit", "-m", "step")

    work.git("init", "-b", "main")
    commit(apart=("", ""), clash=("", ""))
    work.git("branch", "side")
    commit(apart=("0002", "main"), clash=("0010", "main"))
    work.git("checkout", "side")
    commit(apart=("0018", "side"), clash=("0010", "side"))
    work.git("merge", "-X", "ours", "-m", "merge", "main")
    command = [sys.executable, "-P", "-m", "replaying", work.root]
    done = subprocess.run(command, env={**os.environ, "PYTHONPATH": str(SCRIPTS)}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    rows = {cells[0]: cells[1:5] for line in done.stdout.splitlines() if (cells := line.strip("| ").split(" | "))}
    assert rows["Merges that git makes"] == rows["Undos that git makes"] == ["1", "1", "0 (0.0%)", "0"]
    assert rows["Merges that git refuses"] == rows["Late diffs that git apply refuses"] == ["1", "0", "1 (100.0%)", "0"]
    assert (rows["Commits as git diffs"][:2], rows["Codex patches, context 1"][:2]) == (["2", "2"], ["4", "4"])
