"""The reads that are found in a command are those that the real programs make."""

import subprocess

import pytest

from editd.core.shell.reader import read_command
from editd.system.shell_disk import ShellDisk

LINES = 30


@pytest.mark.parametrize(
    "command",
    [
        "cat a 'b c'",
        "/bin/cat -n -- a 2>/dev/null",
        "sed -n 5p a",
        "sed -n '28,$p' a",
        "sed -n '9,3p' a",
        "sed -n '1,3p;25,40p' a",
        "head a",
        "head -n 3 a b\\ c",
        "head --lines=4 a\ntail -2 a",
        "tail -n +28 a",
        "tail -n99 a",
        "nl -ba a | sed -n '3,12p' | tail -n 2",
        "cd sub && head -1 ../a; cd ..; tail -1 a",
    ],
)
def test_it_finds_the_lines_that_are_printed(work, command):
    for name in ("a", "b c", "sub/a"):
        work.put(name, "".join(f"@{name}:{index}\n" for index in range(LINES)))
    printed = subprocess.run(command, shell=True, cwd=work.root, capture_output=True, text=True, check=True).stdout
    found = [
        f"{(work.root / read.path).resolve().relative_to(work.root)}:{index}"
        for read in read_command(command, str(work.root), ShellDisk()).reads
        for index in read.lines(LINES)
    ]
    assert found == [line.partition("@")[2] for line in printed.splitlines() if "@" in line]


@pytest.mark.parametrize(
    "command",
    [
        "cat a > b",
        "cat a | grep x",
        "grep x a | cat",
        "cat <<EOF\ncat a\nEOF",
        "echo 'x; cat a'",
        "echo $(true; cat a; true)",
        "sed -i 1d a",
        "sed -n '/x/p' a",
        "head -c 5 a",
        "tail -f a",
        "cat a b | head",
        "cat 'a",
        "| cat",
        "",
    ],
)
def test_anything_else_is_no_read(command):
    assert read_command(command, "/", ShellDisk()).reads == ()
