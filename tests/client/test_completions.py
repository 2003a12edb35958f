import os
import pty
import subprocess

import pytest

from support.daemon import EDITD
from support.waiting import PATIENCE

CASES = {
    "editd commit --bra": "--branch",
    "editd overv": "overview",
    "editd comp": "completions",
    "editd edit a.txt --kno": "--known-hash",
    "editd edit a.txt --on-stale rej": "reject",
    "editd service unin": "uninstall",
    "editd read uniq": "unique.txt",
}
SHELLS = {
    "bash": (["--norc", "-i"], "source <({} completions bash)"),
    "zsh": (["-f", "-i"], "autoload -U compinit; compinit -u -D; source <({} completions zsh)"),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_in_a_real_shell(needs, shell, work):
    work.put("unique.txt", "")
    options, load = SHELLS[shell]
    typed = [load.format(EDITD), 'editd() { echo "$*" >> ran; }', *(line + "\t" for line in CASES), "exit"]
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    env = {**os.environ, "TERM": "xterm", "PS1": "ready> "}
    with subprocess.Popen([needs(shell), *options], cwd=work.root, env=env, start_new_session=True, **streams) as run:
        os.close(theirs)
        with open(ours, "r+b", buffering=0) as terminal:
            for line in typed:
                shown = b""
                while b"ready> " not in shown:
                    shown += terminal.read(4096)
                terminal.write(line.encode() + b"\n")
            run.wait(PATIENCE)
    assert [line.split()[-1] for line in work.text("ran").splitlines()] == list(CASES.values())


def test_fish_completes(needs, work):
    work.put("unique.txt", "")
    script = f"{EDITD} completions fish | source\n" + "".join(f"complete -C '{line}'\n" for line in CASES)
    done = subprocess.run([needs("fish"), "--no-config", "-c", script], cwd=work.root, capture_output=True, text=True)
    assert ([line.split("\t")[0] for line in done.stdout.splitlines()], done.stderr) == (list(CASES.values()), "")
