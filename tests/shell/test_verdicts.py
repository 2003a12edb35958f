"""The guard's verdict on git's commands, against what git then does to several authors' work."""

import os
import random
import re

import pytest

from editd.service.guard import accidents, denials
from editd.service.guard.accidents import FileWork, Harm, Owner

OWNERS = [Owner("me"), Owner("me"), Owner("other"), Owner("gone"), Owner("disk"), Owner("disk", ("me",))]
RUNNING = {"me", "other"}
TRACKED = ["a.txt", "b.txt", "src/c.py", "src/deep/d.py", "docs/e.md"]
NEW = ["n.txt", "src/o.py", "fresh/p.txt"]
CALLS = """
    reset --hard; reset; reset -- src; checkout .; checkout HEAD .; checkout -- a.txt; checkout -f; restore src
    restore -S .; restore -SW docs; restore '*.py'; restore . ':!src'; -C src restore .; clean -fd; clean -f; clean -n
    -C src clean -f; rm -rf docs; stash; stash -u; stash push -- src; stash pop; switch -c topic; switch main; add -A
    add -u; add src; add a.txt; commit -m x; commit -am x; commit -m x b.txt; status; diff
""".strip().replace("\n    ", "; ").split("; ")  # fmt: skip
_WHERE = """
    grep -rhs '^work ' --exclude-dir=.git .; echo =; git grep -h --cached '^work '; echo =; git grep -h '^work ' HEAD
    echo =; git branch --show-current"""


class Checkout:
    """Each piece of work is one line, which names its file and owner."""

    def __init__(self, scratch, chance):
        self.scratch, self.lines, self.work = scratch, {}, {}
        scratch.root = scratch.base / "generated"
        for name in TRACKED:
            self._append(name, "start\n")
        scratch.run("git init -qb main --template= && git config user.name A && git config user.email a@example.com")
        scratch.run("git add -A && git commit -qm start", check=True)
        staged = {name: self._add_work(name, chance, 0.3) for name in TRACKED + NEW}
        scratch.run("git add -A", check=True)
        for name in TRACKED + NEW:
            if (unstaged := self._add_work(name, chance, 0.5)) or staged[name]:
                file = FileWork(staged[name], unstaged, name in TRACKED or bool(staged[name]), name in TRACKED)
                self.work[str(scratch.root / name)] = file

    def verdict(self, command):
        calls = self.scratch.read(command).git
        work = {real: file for real, file in self.work.items() if accidents.needed_by(calls)(real, bool(file.staged))}
        return accidents.find(calls, {str(self.scratch.root): work}, "me", RUNNING)

    def harms(self, commands):
        """Runs them one by one, and gives each harm with the file and the owner."""
        found, staged, before = set(), set(), self._places()
        for command in commands:
            self.scratch.run(command)
            (files, index, head, branch), after = before, self._places()
            gone = (files | index) - after[0] - after[1]
            staged = (staged | (after[1] - index if " add " in command else set())) & after[1] - after[2]
            found |= {(Harm.TAKES_AWAY if "stash" in command else Harm.DISCARDS, line) for line in gone}
            found |= {(Harm.COMMITS, line) for line in after[2] - head}
            found |= {(Harm.TAKES_ALONG, line) for line in (files | index) - head if branch != after[3]}
            before = after
        found |= {(Harm.STAGES, line) for line in staged}
        pieces = ((harm, *self.lines[line]) for harm, line in found)
        return {
            (harm, real, owner.name)
            for harm, real, owner in pieces
            if not owner.may_be("me") and (harm is Harm.DISCARDS or owner.name in RUNNING)
        }

    def _places(self):
        return [set(part.split("\n")) - {""} for part in self.scratch.run(_WHERE).stdout.split("=\n")]

    def _add_work(self, name, chance, odds):
        if chance.random() > odds:
            return frozenset()
        line, owner = f"work {len(self.lines)}", chance.choice(OWNERS)
        self.lines[line] = str(self.scratch.root / name), owner
        self._append(name, f"{line}\n")
        return frozenset([owner])

    def _append(self, name, text):
        (self.scratch.root / name).parent.mkdir(parents=True, exist_ok=True)
        with open(self.scratch.root / name, "a") as file:
            file.write(text)


@pytest.mark.parametrize("seed", range(int(os.environ.get("ACCIDENT_SEEDS", 2 * len(CALLS)))))
def test_the_guard_names_exactly_the_work_that_git_harms(scratch, seed):
    chance = random.Random(seed)
    checkout, earlier = (
        Checkout(scratch, chance),
        chance.sample(CALLS, min(seed // len(CALLS), 1) * chance.randint(1, 2)),
    )
    commands = [f"git {call}" for call in (*earlier, CALLS[seed % len(CALLS)])]
    found = checkout.verdict("; ".join(commands))
    said = {(one.harm, real, name) for one in found for real, names in one.theirs.items() for name in names}
    assert said == checkout.harms(commands), commands


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "call",
    ["reset --hard", "checkout :/", "clean -fd :/", "stash -u", "switch -c x", "add -A", "add -A && git commit -m x"],
)
def test_the_command_that_a_denial_gives_works_and_harms_nobody(scratch, call, seed):
    checkout = Checkout(scratch, random.Random(seed + 5))
    checkout.work[str(scratch.root / "theirs.txt")] = FileWork(
        frozenset(), frozenset([Owner("other")]), "clean" not in call
    )
    place = denials.Place("me", str(scratch.root / "docs"), str(scratch.root), [], os.path.basename)
    (told,) = denials.of_accidents(checkout.verdict(f"cd src && git {call}"), place)
    advice = f"cd docs && {re.findall('`(.*?)`', told)[1]}"
    if "editd commit" not in advice:
        assert not checkout.verdict(advice) and not checkout.harms([f"{advice} && touch {scratch.base}/done"])
        assert (scratch.base / "done").exists(), advice


def test_a_fallback_finds_the_work_that_the_call_before_it_has_failed_to_save(scratch):
    work = {str(scratch.root): {str(scratch.root / "a.txt"): FileWork(frozenset(), frozenset([Owner("disk")]))}}
    for joint, is_stopped in (("&&", False), ("||", True)):
        calls = scratch.read(f"git commit -am x {joint} git reset --hard").git
        assert bool(accidents.find(calls, work, "me", RUNNING)) == is_stopped
