"""A random day in several workspaces, with no pause in it. BACKUP_STEPS and BACKUP_SEED make it longer or another.

The oracle: every checkpoint restores byte for byte, or the reply names each file that differs, apart from what lies
inside ignored folders. Where there is room, no ordinary file is among those named. No secret's text is ever stored.
"""

import contextlib
import os
import random
import shlex
import shutil
import threading

import pytest

from e2e.test_history_store import store, stored_bytes
from hooks.fakes import Claude
from support.shell import repository, tree
from support.wire import Refused
from support.work import Work

FILES = ["a", "b", "c", "d/a", "d/b", "d/e/a", "f/a", "sp ace"]
FOLDERS = ["d", "d/e", "f", "g"]
UNCOPIED = ["dev.db", "d/dev.db", ".env", "f/site.pem", "local/ledger"]
LOG = "requests.txt"
TIGHT = "[history]\nbackup_bytes = 60000\nbackup_file_bytes = 30000\nmax_bytes = 1500000\n"


class Place:
    """One workspace, with its client, its agent, and what it held at each checkpoint."""

    def __init__(self, daemon, root, chance):
        self.daemon, self.work, self.chance, self.trees = daemon, Work(root), chance, {}
        repository(self.work, {".gitignore": "*.db\n.env\nlocal/\n", **{name: name for name in FILES[::2]}})
        self.agent = Claude(daemon, root)
        self.agent.ignores_notices = True  # It is told when a command has removed its work.
        self.connect()
        self.checkpoint()

    def connect(self):
        self.client = self.daemon.client(self.work.root)

    def tree(self):
        return {name: file for name, file in tree(self.work, besides=LOG).items() if "local/" not in name}

    def text(self):
        return self.chance.randbytes(self.chance.choice([0, 5, 5, 200, 200, 9000, 20_000])).hex()

    def write(self):
        with contextlib.suppress(OSError):
            self.work.put(self.chance.choice(FILES), self.text())

    def write_uncopied(self):
        with contextlib.suppress(OSError):
            self.work.put(self.chance.choice(UNCOPIED), f"SECRET {self.chance.random()}")

    def write_many(self):
        for n in range(self.chance.choice([5, 40, 350])):
            self.work.put(f"g/{n}", f"{n} {self.chance.random()}")

    def remove(self):
        path = self.work.root / self.chance.choice([*FILES, *FOLDERS, *UNCOPIED, "local"])
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)

    def rename(self):
        with contextlib.suppress(OSError):
            os.rename(*(self.work.root / name for name in self.chance.sample(self.chance.choice([FILES, FOLDERS]), 2)))

    def chmod(self):
        with contextlib.suppress(OSError):
            (self.work.root / self.chance.choice(FILES)).chmod(self.chance.choice([0o644, 0o755]))

    def read(self):
        with contextlib.suppress(Refused):
            self.client.read(path=self.chance.choice(FILES))

    def edit(self):
        (one, other), (folder, target) = self.chance.sample(FILES, 2), self.chance.sample(FOLDERS, 2)
        ops = [
            {"op": "write", "path": one, "content": self.text(), "on_stale": "overwrite"},
            {"op": "write", "path": one, "content": "more", "append": True},
            {"op": "delete", "path": one, "on_stale": "overwrite"},
            {"op": "move", "path": one, "to": other},
            {"op": "move", "path": folder, "to": target},
        ]
        with contextlib.suppress(Refused):
            self.client.apply(ops=[self.chance.choice(ops)])

    def command(self):
        """An agent's command and a client's edit, at the same moment."""
        one, other = map(shlex.quote, self.chance.sample(FILES, 2))
        commands = [f"echo {self.chance.random()} > {one}", f"mv {one} {other}", f"rm -f {one}", "git checkout -q ."]
        sent = self.client.send("write", {"path": "c", "content": "meanwhile", "append": True})
        self.agent.insist(self.chance.choice([*commands, f"sed -i s/1/2/ {one} {other}", "git clean -qfd d f g"]))
        with contextlib.suppress(Refused):
            self.client.result(sent)

    def checkpoint(self):
        self.trees[self.client.checkpoint(name=f"at-{len(self.trees)}")["checkpoint"]] = self.tree()

    def story(self, name, paths):
        """What is on record of the first of some files that went wrong."""
        with store(self.daemon) as db:
            sql = "SELECT author, method, files.* FROM files JOIN changes ON id = change WHERE path = ? ORDER BY id"
            rows = db.execute(sql, [path := os.fsencode(self.work.root / min(paths))]).fetchall()
            rows += db.execute("SELECT * FROM manifest WHERE path = ?", [path])
            rows += db.execute("SELECT * FROM checkpoints WHERE name = ? AND root = ?", [name, bytes(self.work.root)])
        return "\n".join(map(str, [sorted(paths)[:9], *rows[-12:]])).replace(str(self.work.root), "")

    def restore(self, name, has_room):
        before = self.tree()
        try:
            reply = self.client.restore(to=name)
        except Refused as refusal:
            assert not has_room and refusal.kind == "not_found" and self.tree() == before, refusal
            return
        now, then = self.tree(), self.trees[name]
        named = {file["path"]: file["reason"] for file in reply["skipped"] if file["path"] != LOG}
        differing = {path for path in {*now, *then} if now.get(path) != then.get(path)}
        assert differing <= named.keys(), self.story(name, differing - named.keys())
        if has_room:
            uncopied = ("dev.db", ".env", "site.pem", "local")
            ordinary = [path for path in named if not path.endswith(uncopied)]
            assert not ordinary, self.story(name, ordinary)
            if "change_id" in reply and self.chance.random() < 0.5:
                self.client.undo(change_id=reply["change_id"], skip_conflicts=True)
                assert self.tree() == before


@contextlib.contextmanager
def restless_logs(places):
    is_over = threading.Event()

    def write():
        while not is_over.wait(0.02):
            for place in places:
                with open(place.work.root / LOG, "a") as log:
                    log.write("GET /\n")

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield
    finally:
        is_over.set()
        writer.join()


@pytest.mark.timeout(0 if "BACKUP_STEPS" in os.environ else 180)
@pytest.mark.parametrize("has_room", [True, False], ids=["ample", "tight"])
def test_every_checkpoint_restores_or_the_reply_names_what_differs(own_daemon, tmp_path, has_room):
    chance = random.Random(f"{os.environ.get('BACKUP_SEED', 1)} {has_room}")
    own_daemon.configure("" if has_room else TIGHT).start()
    places = [Place(own_daemon, tmp_path.resolve() / str(n), chance) for n in range(3)]
    weights = {"write": 20, "write_uncopied": 6, "write_many": 2, "remove": 10, "rename": 8, "chmod": 2, "read": 8}
    weights |= {"edit": 18, "command": 5, "checkpoint": 8, "restore": 7, "kill": 0.7}
    with restless_logs(places), contextlib.ExitStack() as stack:
        for place in places:
            stack.callback(place.agent.quit)
        place = places[0]
        for step in chance.choices(list(weights), list(weights.values()), k=int(os.environ.get("BACKUP_STEPS", 250))):
            place = chance.choice(places) if chance.random() < 0.15 else place
            print(place.work.root.name, step)
            if step == "kill":
                own_daemon.kill()
                own_daemon.start()
                for each in places:
                    each.connect()
            elif step == "restore":
                place.restore(chance.choice(list(place.trees)[-6:]), has_room)
            else:
                getattr(place, step)()
        for place in places:
            place.restore("at-0", has_room)
    assert b"SECRET" not in stored_bytes(own_daemon)
    assert "Traceback" not in own_daemon.log.read_text()
