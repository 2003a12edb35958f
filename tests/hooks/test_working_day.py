"""A working day of three agents and a person, in which every statement's author is known from its name.

After each step, every author's diff and each file's blame are compared with the model, which reads only the files and
git. EDITD_TEST_DAYS=40 makes a long run.
"""

import itertools
import os
import random
import re
import shlex
import sys
from collections import Counter
from pathlib import Path

import pytest

from hooks.fakes import Claude, Codex, Gemini
from lsp.raw import RawEditor
from support.shell import shell
from support.wire import Refused

DAYS = int(os.environ.get("EDITD_TEST_DAYS", 0))
RUFF = Path(sys.executable).with_name("ruff")
GIT = "git -c user.name=t -c user.email=t@example.com"
STATEMENT = re.compile(r"^([A-Za-z]+\d+) ?= ?f\(.*?\)\n", re.M | re.S)
FOOTER = "# The end.\n# What comes from upstream goes below.\n"


def words(text):
    return [found[1] for found in STATEMENT.finditer(text)]


def kind(word):
    """A, B and C are agents, S a script, E an editor, P a plain editor, mA a script of A's, and o is older."""
    return word.rstrip("0123456789")


class Day:
    def __init__(self, seed, daemon, work, start):
        self.chance, self.ids, self.work, self.log = random.Random(seed), itertools.count(1), work, []
        work.put(".gitignore", ".ruff_cache\n")
        for number in range(3):
            older = "".join(self.statement(self.word("o")) for _ in range(8))
            work.put(f"f{number}.py", f"# File {number}.\n{older}{FOOTER}")
        shell(work, f"git add -A && {GIT} commit -qm start && git branch old")
        self.reader, self.script = daemon.client(work.root, "reader"), daemon.client(work.root, "script")
        self.reader.checkpoint()
        self.editor = RawEditor(daemon).start(work.root, "plugged", experimental={"editd": {}})
        self.agents = {"A": start(Claude), "B": start(Codex), "C": start(Gemini)}
        for agent in self.agents.values():
            agent.prompt()
            agent.ignores_notices = True  # It is told when its work is stashed.
        self.relay = self.agents["A"].relay()
        clients = self.reader.status()["clients"]
        self.names = {by: self.name_of(clients, agent.name) for by, agent in self.agents.items()}
        self.names |= {"S": self.script.name, "E": self.name_of(clients, "plugged"), "P": "disk"}
        self.removers = {}
        self.alone = set()  # Statements that were added by themselves, which another can remove without a tangle.
        self.hidden = {}  # Those that another has removed before they were committed, each with HEAD at that time.

    def name_of(self, clients, start):
        return max(one["name"] for one in clients if one["name"].startswith(start) and self.is_here(one))

    def is_here(self, client):
        return client["root"] == str(self.work.root)

    def word(self, by):
        return f"{by}{next(self.ids)}"

    def statement(self, word):
        return word + self.chance.choice(["=f('x')\n", ' = f("x")\n', "=f('x',)\n"])

    # What there is

    def files(self):
        return {name: self.work.text(name) for name in self.work.names() if name.endswith(".py")}

    def now(self):
        return {word for text in self.files().values() for word in words(text)}

    def in_git(self, where):
        found = self.work.git("grep", "-hoEe", r"^[A-Za-z]+[0-9]+", where).decode().split()
        assert len(found) == len(set(found))
        return {word for word in found if kind(word) != "up"}

    def head(self):
        return self.work.git("rev-parse", "HEAD")

    def work_of(self, by, base):
        """What it adds to those statements, and what it removes."""
        now, owner = self.now(), lambda who: "P" if who.startswith("m") else who
        added = {word for word in now - base if owner(kind(word)) == by}
        return added, {word for word in base - now if owner(self.removers[word]) == by}

    # Steps

    def run(self, command, by=None):
        by = by or self.chance.choice("ABCP")
        self.log.append(f"{by}: {command}")
        shell(self.work, command) if by == "P" else self.agents[by].insist(command)
        self.reader.history(limit=1)  # This ends the burst, as a pause would.

    def planned_edit(self, by, name, text):
        """The old and new text of a stretch, chosen so that it entangles nobody."""
        base, found = self.in_git("HEAD"), list(STATEMENT.finditer(text))
        for _ in range(100):
            at = self.chance.randrange(1, len(found) - 1)
            above, here, below = (one[1] for one in found[at - 1 : at + 2])
            is_inside = [kind(word) != by and word not in base and kind(word) == kind(here) for word in (above, below)]
            count, removes = self.chance.randrange(3), self.chance.random() < 0.5 and len(found) > 5
            is_others = here not in base and kind(here) != by
            if removes and is_others and (count or here not in self.alone):
                continue
            if (
                (count or removes)
                and not (any(is_inside) and here not in base)
                and not self.is_between(found, at, by, base)
            ):
                break
        else:
            return None
        new = [self.word(by) for _ in range(count)]
        self.alone.update(new if count == 1 and not removes else ())
        if removes:
            self.removers[here] = by
            self.hidden |= {here: self.head()} if is_others else {}
        old = found[at][0]
        self.log.append(f"{by} in {name}: {'-' if removes else ' '}{here} +{new}")
        return old, ("" if removes else old) + "".join(map(self.statement, new))

    def is_between(self, found, at, by, base):
        above, below = found[at - 1][1], found[at + 1][1]
        return kind(above) == kind(below) != by and above not in base and below not in base

    def edit(self):
        by, (name, text) = self.chance.choice("AABBCCP"), self.chance.choice(sorted(self.files().items()))
        way = "plain" if by == "P" else self.chance.choice(["built-in", "shell", "tool", "script"])
        if not (edit := self.planned_edit("m" + by if way == "script" else by, name, text)):
            return
        (old, new), agent = edit, self.agents.get(by)
        self.log.append(way)
        if way == "plain":
            self.work.put(name, text.replace(old, new))
        elif way == "script":
            program = (
                f"import pathlib; p = pathlib.Path({name!r}); p.write_text(p.read_text().replace({old!r}, {new!r}))"
            )
            agent.insist(shlex.join([sys.executable, "-Sc", program]))
        elif way == "shell":
            first = text[: text.index(old)].count("\n") + 1
            action = "c\\" + new.removesuffix("\n").replace("\n", "\\n") if new else "d"
            agent.insist(shlex.join(["sed", "-i", f"{first},{first + old.count(chr(10)) - 1}{action}", name]))
        elif way == "tool" and by == "A":
            agent.use(self.relay, "edit", path=name, old_string=old, new_string=new)
        else:
            agent.read(name)
            agent.edit(name, old, new)

    def edit_in_buffer(self):
        """The person types, a script edits the unsaved text, and the person saves."""
        name, saved = self.chance.choice(sorted(self.files().items()))
        if not (typed := self.planned_edit("E", name, saved)):
            return
        file, text = self.work.root / name, saved.replace(*typed)
        self.editor.open(file, saved, modified=False)
        self.editor.type(file, text, modified=True)
        if edit := self.planned_edit("S", name, text):
            sent = self.script.send("edit", {"path": name, "old_string": edit[0], "new_string": edit[1]})
            text = self.editor.take_edit(file, text)
            self.script.result(sent)
        self.work.put(name, text)
        self.editor.did("Save", file)
        self.editor.did("Close", file)

    def edit_during_a_command(self):
        """An agent waits for something while the person saves."""
        name, text = self.chance.choice(sorted(self.files().items()))
        if edit := self.planned_edit("P", name, text):
            agent = self.agents[self.chance.choice("ABC")]
            call = agent.before_shell("sleep 5")
            self.work.put(name, text.replace(*edit))
            agent.after(call, agent.printed(""))

    def format(self):
        self.run(f"{RUFF} format --isolated --no-cache {self.chance.choice(['.', *self.files()])}")

    def rename(self):
        name = self.chance.choice(sorted(self.files()))
        if self.work.git("ls-tree", "HEAD", name):  # Two authors' renames of one file are entangled.
            self.run(f"{'git mv' if self.chance.random() < 0.5 else 'mv'} {name} {self.word('r')}.py")

    def stashed(self, meanwhile):
        if self.work.git("status", "--porcelain"):
            by = self.chance.choice("ABCP")
            self.run(f"{GIT} stash -qu", by)
            meanwhile()
            self.run("git stash pop -q", by)

    def stash(self):
        self.stashed(lambda: None)

    def switch(self):
        self.stashed(lambda: (self.run("git switch -q old"), self.run("git switch -q -")))

    def rebase(self):
        staying = sorted(self.files().keys() & set(self.work.git("ls-tree", "--name-only", "HEAD").decode().split()))
        if staying:
            name = self.chance.choice(staying)
            text = self.work.git("show", f"HEAD:{name}") + f'{self.word("up")} = "upstream"\n'.encode()
            blob = self.work.git("hash-object", "-w", "--stdin", stdin=text).decode().strip()
            listed = re.sub(rf"\w+(?=\t{name}$)", blob, self.work.git("ls-tree", "HEAD").decode(), flags=re.M)
            tree = self.work.git("mktree", stdin=listed.encode()).decode().strip()
            commit = self.work.git("commit-tree", tree, "-p", "HEAD", "-m", "upstream").decode().strip()
            self.stashed(lambda: self.run(f"{GIT} rebase -q {commit}"))

    def accident(self):
        """It is undone, or the files are restored."""
        before, point = self.files(), self.reader.checkpoint(name=self.word("point"))["checkpoint"]
        self.run(
            self.chance.choice(["git reset -q --hard", "git checkout -q .", f"rm {self.chance.choice(list(before))}"])
        )
        changes = self.reader.history(since=point)["entries"]
        if len(changes) == 1 and self.chance.random() < 0.5:
            self.reader.undo(change_id=changes[0]["change_id"])
        else:
            self.reader.restore(to=point)
        assert self.files() == before

    def commit(self):
        by = self.chance.choice("ABC")
        self.log.append(f"commit {by}")
        self.work.git("reset", "-q")
        base = self.in_git("HEAD")
        added, removed = self.work_of(by, base)
        self.reader.stage(client=self.names[by])
        assert self.in_git("--cached") == base - removed | added
        self.work.git("commit", "-qm", by, "--allow-empty")

    def commit_all(self):
        self.run(f"git add -A && {GIT} commit -qm all --allow-empty")

    def undo(self):
        """One agent's uncommitted work is staged and undone, and the undo is undone."""
        by, before, head = self.chance.choice("ABC"), self.files(), self.head()
        self.log.append(f"undo {by}")
        self.work.git("reset", "-q")
        now, base = self.now(), self.in_git("HEAD")
        added, removed = self.work_of(by, base)
        hidden = {word: then for word, then in self.hidden.items() if self.removers[word] == by}
        self.reader.stage(client=self.names[by])
        try:
            reply = self.reader.undo(client=self.names[by], since="commit")
        except Refused as refusal:
            assert (refusal.data["kind"], added, removed) == ("not_found", set(), set()), refusal.message
            return
        doubtful = {word for word, then in hidden.items() if then != head}  # Its removal may have been committed.
        assert self.now() - doubtful == (now - added | removed | hidden.keys()) - doubtful
        assert (self.work.git("diff", "--cached"), reply.get("committed")) == (b"", None)
        self.reader.undo(change_id=reply["change_id"])
        assert self.files() == before

    # The oracle

    def check(self):
        base, now = self.in_git("HEAD"), self.now()
        for by, name in self.names.items():
            reply = self.reader.diff(client=name)
            rows = re.findall(r"^([-+])([A-Za-z]+\d+) ?= ?f", reply["diff"], re.M)
            added, removed = (Counter(word for sign, word in rows if sign == wanted) for wanted in "+-")
            assert (set(added - removed), set(removed - added)) == self.work_of(by, base), (by, reply)
            assert (reply["entangled"], reply.get("skipped")) == ([], None), by
            guessed = {
                path
                for path, text in self.files().items()
                for w in words(text)
                if w not in base and kind(w) == f"m{by}"
            }
            assert guessed <= {one["path"] for one in reply.get("maybe", ())}, by
            if reply["diff"]:
                self.applies_to_head(reply["diff"])
        for name, text in self.files().items():
            runs = self.reader.blame(path=name)["lines"]
            blamed = {number: run["by"] for run in runs for number in range(run["start"], run["end"] + 1)}
            for found in STATEMENT.finditer(text):
                if found[1] in now - base:
                    assert blamed.get(text[: found.start()].count("\n") + 1) == self.names.get(kind(found[1]), "disk")

    def applies_to_head(self, patch):
        (file := self.work.root / ".git/patch").write_text(patch)
        index = "GIT_INDEX_FILE=.git/private"
        shell(self.work, f"{index} git read-tree HEAD && {index} git apply --cached {file}")


@pytest.mark.parametrize("seed", range(DAYS or 1))
def test_every_line_keeps_its_author_through_a_working_day(seed, daemon, work, start):
    day = Day(seed, daemon, work, start)
    others = [day.format, day.rename, day.stash, day.switch, day.rebase, day.accident, day.commit, day.undo]
    steps = [day.edit] * 10 + [day.edit_in_buffer, day.edit_during_a_command, *others]
    steps += [day.commit_all, *others, *[day.edit] * 6] if DAYS else []
    day.chance.shuffle(steps)
    try:
        for step in (day.edit, day.edit, *steps):
            day.log.append(f"== {step.__name__}")
            step()
            day.check()
    except BaseException as error:
        error.add_note("\n".join(day.log))
        raise
