"""Whatever a shell does to files and folders, `changes` and the listing agree with the real tree."""

import os
import random
import shutil
from contextlib import suppress

import pytest

NAMES = "abc"


def on_disk(root):
    """What is in each file, and where each symlink points."""
    paths = (os.path.join(folder, name) for folder, folders, files in os.walk(root) for name in folders + files)
    return {os.path.relpath(path, root): content for path in paths if (content := content_of(path)) is not None}


def content_of(path):
    if os.path.islink(path):
        return os.readlink(path)
    with suppress(IsADirectoryError), open(path) as file:
        return file.read()
    return None


class Shell:
    """Each operation may fail, as a careless script's do."""

    def __init__(self, work, away, chance):
        self.root, self.away, self.chance = work.root, away, chance

    def step(self):
        operations = [self.write] * 3 + [self.remove, self.move, self.copy, self.rebuild, self.away_and_back, self.link]
        path = self.path()
        with suppress(OSError):
            self.chance.choice(operations)(path)

    def path(self):
        path = self.root.joinpath(*self.chance.choices(NAMES, k=self.chance.randint(1, 3)))
        return next((above for above in reversed(path.parents) if above.is_symlink()), path)

    def write(self, path):
        if path.is_symlink():
            path.unlink()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(str(self.chance.random()))

    def remove(self, path):
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()

    def move(self, path):
        path.rename(self.path())

    def copy(self, path):
        if not (target := self.path()).is_relative_to(path) and not path.is_symlink():
            shutil.copytree(path, target, symlinks=True)

    def rebuild(self, path):
        fresh = self.chance.choice([path, self.away, self.root / "new"])
        self.remove(path)
        for name in self.chance.sample(["a", "b", "c/a", "c/b"], 2):
            self.write(fresh / name)
        fresh.rename(path)

    def away_and_back(self, path):
        path.rename(self.away)
        with suppress(OSError):
            if not self.away.is_symlink():
                self.write(self.away / self.chance.choice(NAMES))
        self.away.rename(path)

    def link(self, path):
        self.remove(path)
        path.symlink_to(self.root / self.chance.choice(NAMES))


@pytest.mark.parametrize("seed", range(12))
def test_changes_are_those_of_the_real_tree(daemon, work, tmp_path, seed):
    chance = random.Random(seed)
    shell, client = Shell(work, tmp_path / "away", chance), daemon.client(work.root)
    past = [(client.changes()["clock"], {})]
    for _ in range(25):
        for _ in range(chance.randint(1, 12)):
            shell.step()
            if chance.random() < 0.15:  # The daemon catches up in the middle, and may come to hold the files.
                chance.choice([client.ping, client.clear, lambda: client.warm(paths=["."])])()
        now = on_disk(work.root)
        for clock, then in (past[-1], chance.choice(past)):
            reply = client.changes(since=clock)
            assert "reset" not in reply
            told = {change["path"]: change["kind"] for change in reply["changes"]}
            expected = {
                path: "created" if path not in then else "modified" if path in now else "deleted"
                for path in {*then, *now}
                if then.get(path) != now.get(path) or (path in then and told.get(path) == "modified" and path in now)
            }
            assert told == expected
        files = [path for path in sorted(now) if (work.root / path).is_file()]
        assert [match["path"] for match in client.glob(pattern="**")["matches"]] == files
        past.append((reply["clock"], now))
