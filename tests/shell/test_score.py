"""Each command is read, and then really run, and what changed is compared with what was read.

`pytest -s tests/shell/test_score.py` prints the score.
"""

import os
import random
import re
import shutil
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from editd.core.shell.reading import Relation

_SAVE = SimpleNamespace(existed=True, exists=True, is_mode_only=False, is_formatting=bool, is_gits_version=bool)
_REMOVAL = SimpleNamespace(**{**vars(_SAVE), "exists": False})


def _change(scratch, path, old, new):
    def is_formatting():
        return len({re.sub(rb"""[\s'",;()]""", b"", state[0]) for state in (old, new)}) == 1

    def is_gits_version():
        if new is None:
            return scratch.run(f"git cat-file -e 'HEAD:{os.path.relpath(path, scratch.root)}'").returncode != 0
        return scratch.run("git cat-file -e $(git hash-object --stdin)", input=new[0].decode()).returncode == 0

    is_mode_only = bool(old and new and old[0] == new[0])
    return SimpleNamespace(
        existed=bool(old),
        exists=bool(new),
        is_mode_only=is_mode_only,
        is_formatting=is_formatting,
        is_gits_version=is_gits_version,
    )


def _git_state(scratch):
    """Commands that only read may refresh the index's file, and store objects."""
    files = scratch.files(scratch.root / ".git")
    return {path: state[0] for path, state in files.items() if not re.search("/index$|/objects/", path)}, scratch.run(
        "git ls-files -s"
    ).stdout


def _try(scratch, command, score):
    """Gives the kind of the reading, and what is wrong with it."""
    reading, before = scratch.read(command), scratch.files()
    state = None if reading.may_write else _git_state(scratch)
    scratch.run(command)
    after, faults, relations = scratch.files(), [], Counter()
    if state and state != _git_state(scratch):
        faults.append("git's state changed")
    for path in before.keys() | after.keys():
        old, new = before.get(path), after.get(path)
        if old == new:  # Had a person saved or removed this file meanwhile, that must not be taken for the command's.
            if Relation.NAMES in (reading.relation(path, _SAVE), reading.relation(path, _REMOVAL)):
                faults.append(f"names {path}")
                score["files named but left alone"] += 1
        elif (old and old[:2]) != (new and new[:2]) and "/.ruff_cache/" not in path:
            relations[relation := reading.relation(path, _change(scratch, path, old, new))] += 1
            faults += [f"misses {path}"] if relation is Relation.CANNOT else []
        elif reading.relation(path, _SAVE) is Relation.CANNOT:
            faults.append(f"misses {path}")
    score.update({f"changed files, {relation.name}": count for relation, count in relations.items()})
    score.update({"commands": 1, "commands that are opaque": reading.is_opaque, "commands with a fault": bool(faults)})
    if not reading.may_write:
        return "reads", faults
    if relations[Relation.COULD] or (reading.is_opaque and not relations):
        return "vague", faults
    return "names" if reading.is_opaque else "exact", faults


@pytest.mark.parametrize("batch", sorted(path.name for path in Path(__file__).parent.glob("commands*.txt")))
def test_no_change_is_missed_and_no_other_file_is_named(new_scratch, batch):
    path = new_scratch().environment["PATH"]
    if missing := [name for name in ("ruff", "prettier", "gofmt", "npm", "perl") if not shutil.which(name, path=path)]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{missing} are missing: run .ci/run")
    score, wrong = Counter(), []
    for line in (Path(__file__).parent / batch).read_text().splitlines():
        if not line.startswith("#"):
            expected, command = line.split(" ", 1)
            kind, faults = _try(new_scratch(), command.replace("⏎", "\n"), score)
            wrong += [f"{kind} {command} {faults or ''}"] if faults or kind != expected else []
    print(f"\n{batch}", *(f"{count:6} {name}" for name, count in sorted(score.items())), sep="\n")
    assert not wrong, "\n".join(wrong)


_WORDS = (
    "a.txt",
    "docs",
    "src/",
    "new",
    "link.txt",
    "*.txt",
    "'a b'",
    "$v",
    '"$v"/x',
    "$v/$v.md",
    "{new,c.txt}",
    "docs/*",
    "deep",
)
_SIMPLE = (
    "cd docs", "cd src", "cd new", "cd $top", "v=docs", "v=new", "true", "false", "cat @", "echo x > @",
    "echo x >> @ @", "rm -r @",
    "cp -r @ @", "cp @ @", "mv @ @", "mkdir -p @", "touch @", "sed -i s/o/0/ @",
    "ln -sf @ @", "> @ echo", "echo # > @\ntrue",
)  # fmt: skip
_COMPOUND = (
    "% && %", "% || %", "%; %", "%\n%", "% | %", "( % )", "{ %; } > @", "! { %; }", "if %; then %; else %; fi",
    "for v in @ @; do %; done", 'echo "$( % )"', "cat <<E > @\n$v\nE\n%", "for v in 1 2; do % && break; %; done",
)  # fmt: skip


def _random_command(chance, depth):
    form = chance.choice(_COMPOUND if depth and chance.random() < 0.85 else _SIMPLE)
    return re.sub(
        "[%@]", lambda mark: _random_command(chance, depth - 1) if mark[0] == "%" else chance.choice(_WORDS), form
    )


def test_no_change_of_a_random_script_is_missed(new_scratch):
    chance, score = random.Random(1), Counter()
    for _ in range(100):
        command = f"top=$PWD; v=src; {_random_command(chance, 3)}"
        _, faults = _try(new_scratch(), command, score)
        assert not [fault for fault in faults if not fault.startswith("names")], command  # A branch may not be taken.
    assert score["commands that are opaque"] < score["commands"] * 0.7
