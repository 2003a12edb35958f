"""Careless agents that see and change one file in every way there is, and always pass on the last hash that they got.

The oracle: no line is lost unless its remover was shown it, an edit removes only the lines that it meant, and no line
is doubled or ends up in another function. Every line is unique, and names its function.
"""

import itertools
import random
import re
from collections import Counter

import pytest

from support.wire import Refused

AGENTS, STEPS = 3, 50


def render(lines):
    return "".join(line + "\n" for line in lines)


def in_diff(diff):
    return [line[1:] for line in diff.split("\n") if line[:1] in (" ", "+")]


class World:
    """One file, in a folder that may be moved, and the changes that an outside program makes to it."""

    def __init__(self, work, folder, chance):
        self.work, self.folder, self.chance, self.ids = work, folder, chance, itertools.count()
        work.put(self.path, render([line for _ in range(4) for line in self.new_function()]))

    @property
    def path(self):
        return f"{self.folder}/m.py"

    @property
    def lines(self):
        return self.work.text(self.path).splitlines() if (self.work.root / self.path).exists() else []

    def new_function(self):
        name = f"f{next(self.ids)}"
        return [f"def {name}():", self.new_line(name), self.new_line(name), f"    return {name}"]

    def new_line(self, neighbour):
        return f"    {re.search(r'f[0-9]+', neighbour)[0]}_x{next(self.ids)}()"

    def some_change(self, lines):
        """The lines from `start` up to `end`, and what is to replace them."""
        start = self.chance.randrange(len(lines))
        if lines[start].startswith("def"):
            end = next((n + 1 for n in range(start, len(lines)) if "return" in lines[n]), None)
            if end and len(lines) > 12 and self.chance.random() < 0.5:
                return start, end, []
            return start, start + 1, [*self.new_function(), lines[start]]
        new = [self.new_line(lines[start]) for _ in range(self.chance.randrange(2) + ("return" in lines[start]))]
        return start, start + 1, new + [lines[start]] * ("return" in lines[start] or self.chance.random() < 0.3)

    def change_outside(self):
        lines = self.lines or self.new_function()
        start, end, new = self.some_change(lines)
        self.work.put(f"{self.folder}.new", render(lines[:start] + new + lines[end:])).rename(
            self.work.root / self.path
        )

    def rebuild_folder(self):
        text, away = render(self.lines), self.work.root / f"{self.folder}.old{next(self.ids)}"
        (self.work.root / self.folder).rename(away)
        self.work.put(self.path, text)


class Agent:
    """`picture` is the whole file as it believes it to be, and `numbers` the lines of its latest reply by number."""

    def __init__(self, client, world):
        self.client, self.world, self.chance = client, world, world.chance
        self.shown, self.numbers, self.picture, self.hash = set(), {}, [], None
        self.read_whole()

    def call(self, method, *, claims=True, **params):
        claim = {"known_hash": self.hash} if claims and self.chance.random() < 0.7 else {}
        if method == "apply":
            reply = self.client.apply(**params)["files"][0]
        else:
            reply = getattr(self.client, method)(path=self.world.path, **params, **claim)
        self.hash = reply.get("content_hash") or reply.get("coverage_token") or reply.get("file_hash")
        self.shown.update(in_diff(reply.get("missed", "")))
        return reply

    def read_whole(self):
        reply = self.call("read")
        self.shown.update(reply["content"].splitlines() if "content" in reply else in_diff(reply.get("diff", "")))
        self.picture = self.world.lines
        self.numbers = dict(enumerate(self.picture, 1))

    def read_part(self):
        reply = self.call("read", claims=False, offset=self.chance.randint(1, 12), limit=self.chance.randint(1, 12))
        self.numbers = dict(enumerate(reply["content"].splitlines(), reply["lines"]["start"]))
        self.shown.update(self.numbers.values())

    def grep(self):
        if files := self.client.grep(pattern="_x[0-9]*[02468]\\(", path=self.world.path)["files"]:
            self.numbers = {int(number): text for number, text in (line.split(":", 1) for line in files[0]["lines"])}
            self.shown.update(self.numbers.values())

    def outline(self):
        found = self.call("read", claims=False, outline=True)["outline"]
        self.numbers = {entry["line"]: f"def {entry['name']}():" for entry in found}
        self.shown.update(self.numbers.values())

    def edit_by_number(self):
        if self.numbers:
            number, line = self.chance.choice(sorted(self.numbers.items()))
            _, _, new = self.world.some_change([line])
            self.call("edit", start_line=number, end_line=number, new_string=render(new))
            return self.made([line], new, keeps_numbers=False)
        return None

    def edit_by_anchor(self):
        start, end, new = self.world.some_change(self.picture)
        old = self.picture[start:end]
        reply = self.call("edit", old_string=render(old), new_string=render(new))
        return self.made(old, new, keeps_numbers=len(old) == len(new) and "missed" not in reply)

    def patch(self):
        start, end, new = self.world.some_change(self.picture)
        old, path = self.picture[start:end], self.world.path
        rows = render([*("-" + line for line in old), *("+" + line for line in new)])
        unified = f"--- {path}\n+++ {path}\n@@ -{start + 1},{len(old)} +{start + 1},{len(new)} @@\n{rows}"
        envelope = f"*** Begin Patch\n*** Update File: {path}\n@@\n{rows}*** End Patch\n"
        self.call("apply", patch=self.chance.choice([unified, envelope]))
        return self.made(old, new, keeps_numbers=len(old) == len(new))

    def write(self, **how):
        start, end, new = self.world.some_change(self.picture)
        picture = self.picture[:start] + new + self.picture[end:]
        self.call("write", content=render(picture), **how)
        self.picture, self.numbers = picture, {}
        self.shown.update(new)

    def merge(self):
        self.write(on_stale="rebase")

    def delete(self):
        if self.chance.random() < 0.3:
            self.call("delete")

    def undo(self):
        reply = self.client.undo()
        self.numbers, self.hash = {}, reply["files"][0].get("file_hash") if reply["files"] else None

    def made(self, old, new, *, keeps_numbers):
        """Notes an edit of its own, and returns the lines that it meant to remove."""
        self.shown.update(new)
        self.picture = render(self.picture).replace(render(old), render(new)).splitlines() or self.picture
        self.numbers = {n: line for n, line in self.numbers.items() if keeps_numbers and line not in old}
        return set(old) - set(new)


SEEING = ("read_whole", "read_part", "grep", "outline")
CHANGING = ("edit_by_number", "edit_by_anchor", "patch", "write", "merge", "delete", "undo")


def require_well_formed(lines):
    assert len(set(lines)) == len(lines), "a line was doubled"
    function = None
    for line in lines:
        name = re.search(r"f[0-9]+", line)[0]
        assert function == (None if line.startswith("def") else name), f"{line} is in another function"
        function = None if "return" in line else name


def play(daemon, work, seed, outcomes):
    world = World(work, f"round{seed}", chance := random.Random(seed))
    agents = [Agent(daemon.client(work.root), world) for _ in range(AGENTS)]
    for step in range(STEPS):
        if not world.lines or chance.random() < 0.12:
            (world.rebuild_folder if world.lines and chance.random() < 0.2 else world.change_outside)()
        agent, action, before = chance.choice(agents), chance.choice(SEEING + CHANGING), world.lines
        try:
            meant = getattr(agent, action)()
        except Refused as refusal:
            assert refusal.kind in ("stale", "no_match", "not_found", "out_of_range", "no_change"), refusal
            assert world.lines == before
            outcomes[action, "refused"] += 1
            continue
        removed, place = set(before) - set(world.lines), f"seed {seed}, step {step}: {action}"
        assert removed <= agent.shown, f"{place} removed lines that it was never shown"
        assert meant is None or removed == meant, f"{place} landed in the wrong place"
        require_well_formed(world.lines)
        outcomes[action, "made"] += 1
    daemon.disconnect()


@pytest.mark.parametrize("first_seed", [0, 240])
def test_no_line_is_lost_unseen_and_none_moves(daemon, work, first_seed):
    outcomes = Counter()
    for seed in range(first_seed, first_seed + 20):
        play(daemon, work, seed, outcomes)
    assert min(outcomes[action, outcome] for action in CHANGING for outcome in ("made", "refused")) >= 3, outcomes
