"""The changes that faults are injected into. Each sets up a folder, and says what it holds before and after."""

import contextlib
import itertools
import os
import subprocess
from typing import NamedTuple

from support.work import Work, numbered

# The log is searched for this word, which every file has.
MARK = "Zanzibar"
OLD, LONGER, SHORTER = (numbered(count, f"{MARK} {word}") for count, word in ((200, "a"), (300, "bb"), (90, "ccc")))
FOLDER = None

_numbers = itertools.count()


class Scene(NamedTuple):
    work: Work
    method: str
    params: dict
    old: dict
    new: dict

    def send(self, client):
        return client.send(self.method, self.params)

    def version(self):
        """ "old" or "new", or else a summary of what is there."""
        found = snapshot(self.work)
        if found in (self.old, self.new):
            return "old" if found == self.old else "new"
        return {
            name: "old" if text == self.old.get(name, 0) else "new" if text == self.new.get(name, 0) else "other"
            for name, text in found.items()
        }


def snapshot(work):
    """Every name, temporary files and folders included."""

    def content(path):
        return f"-> {path.readlink()}" if path.is_symlink() else FOLDER if path.is_dir() else path.read_text()

    return {str(path.relative_to(work.root)): content(path) for path in work.root.rglob("*")}


def stage(make, client, parent):
    """Sets a scene up in a new folder, with the client connected to `parent`."""
    work = Work(parent.root / f"scene{next(_numbers)}")
    method, params, changes = make(work, client, lambda name: f"{work.root.name}/{name}")
    old = snapshot(work)
    new = {name: text for name, text in {**old, **changes}.items() if text is not False}
    return Scene(work, method, params, old, new)


def replace(work, client, at):
    file = work.put("a", OLD)
    file.chmod(0o640)
    with contextlib.suppress(OSError):  # Not every filesystem has attributes, and only root can give a file away.
        os.setxattr(file, "user.note", b"kept")
        os.chown(file, 1234, 1234)
    return "write", {"path": at("a"), "content": LONGER}, {"a": LONGER}


def create(work, client, at):
    return "write", {"path": at("x/y/a"), "content": LONGER}, {"x": FOLDER, "x/y": FOLDER, "x/y/a": LONGER}


def delete(work, client, at):
    work.put("a", OLD)
    return "delete", {"path": at("a")}, {"a": False}


def _linked(work, at, text):
    os.link(work.put("a", OLD), work.root / "twin")
    return "write", {"path": at("a"), "content": text}, {"a": text, "twin": text}


def grow_linked(work, client, at):
    return _linked(work, at, LONGER)


def shrink_linked(work, client, at):
    return _linked(work, at, SHORTER)


def apply(work, client, at):
    _, linked, changes = _linked(work, at, SHORTER)
    for name in ("plain", "doomed", "mover"):
        work.put(name, OLD + name)
    (work.root / "pointer").symlink_to("plain")
    ops = [
        {"op": "write", "path": at("plain"), "content": LONGER},
        {"op": "write", **linked},
        {"op": "move", "path": at("mover"), "to": at("x/moved")},
        {"op": "delete", "path": at("doomed")},
        {"op": "delete", "path": at("pointer")},
        {"op": "write", "path": at("fresh"), "content": SHORTER},
    ]
    changes |= {"plain": LONGER, "mover": False, "x": FOLDER, "x/moved": OLD + "mover"}
    return "apply", {"ops": ops}, changes | {"doomed": False, "pointer": False, "fresh": SHORTER}


def undo(work, client, at):
    _, linked, _ = _linked(work, at, SHORTER)
    work.put("mover", OLD + "mover")
    ops = [{"op": "write", **linked}, {"op": "move", "path": at("mover"), "to": at("moved")}]
    changes = {"a": OLD, "twin": OLD, "mover": OLD + "mover", "moved": False}
    return "undo", {"change_id": client.apply(ops=ops)["change_id"]}, changes


SCENES = (replace, create, delete, grow_linked, shrink_linked, apply, undo)


def _put(work, *names):
    for name in names:
        work.put(name, OLD + name)


def _renamed(work, **moves):
    """The changes that give each folder its new name. A `.env` is a secret, so only its folder's rename moves it."""
    held = [(name, text, name.partition("/")[0]) for name, text in snapshot(work).items()]
    held = [(name, text, moves[top] + name.removeprefix(top)) for name, text, top in held if top in moves]
    return {name: False for name, _, _ in held} | {new: text for _, text, new in held}


def move_folder(work, client, at):
    _put(work, "old/a", "old/.env", "old/sub/b")
    (work.root / "old/empty").mkdir()
    ops = [
        {"op": "move", "path": at("old"), "to": at("x/new")},
        {"op": "write", "path": at("x/new/a"), "content": LONGER},
        {"op": "write", "path": at("old/a"), "content": SHORTER},
    ]
    changes = _renamed(work, old="x/new") | {"x": FOLDER, "x/new/a": LONGER, "old": FOLDER, "old/a": SHORTER}
    return "apply", {"ops": ops}, changes


def swap_folders(work, client, at):
    _put(work, "one/a", "one/.env", "two/a", "two/b")
    ops = [{"op": "move", "path": at(a), "to": at(b)} for a, b in (("one", "t"), ("two", "one"), ("t", "two"))]
    return "apply", {"ops": ops}, _renamed(work, one="two", two="one")


def delete_folder(work, client, at):
    _put(work, "old/a", "old/sub/b")
    (work.root / "old/empty").mkdir()
    return "delete", {"path": at("old"), "recursive": True}, dict.fromkeys(snapshot(work), False)


def change_types(work, client, at):
    _put(work, "file", "folder/sub/a", "plain")
    (work.root / "pointer").symlink_to("nowhere")
    ops = [{"op": "delete", "path": at(name), "recursive": True} for name in ("file", "folder", "plain")]
    ops += [{"op": "write", "path": at(name), "content": LONGER} for name in ("file/a", "folder")]
    ops += [{"op": "move", "path": at("pointer"), "to": at("plain")}]
    changes = {"file": FOLDER, "file/a": LONGER, "folder": LONGER, "folder/sub": False, "folder/sub/a": False}
    return "apply", {"ops": ops}, changes | {"plain": "-> nowhere", "pointer": False}


def _undone(make):
    def undone(work, client, at):
        method, params, _ = make(work, client, at)
        before = snapshot(work)
        change_id = getattr(client, method)(**params)["change_id"]
        return "undo", {"change_id": change_id}, dict.fromkeys(snapshot(work), False) | before

    undone.__name__ = f"undo_{make.__name__}"
    return undone


def restore(work, client, at):
    _put(work, "gone/a", "file")
    before = snapshot(work)
    client.checkpoint(name=work.root.name)
    subprocess.run("rm -r gone file; mkdir -p file new/sub; echo x | tee file/a > new/sub/a", shell=True, cwd=work.root)
    client.history()  # The accident is recorded now, and not while the faults are armed.
    return "restore", {"to": work.root.name, "paths": [at("")]}, dict.fromkeys(snapshot(work), False) | before


FOLDER_SCENES = (move_folder, swap_folders, delete_folder, change_types, _undone(delete_folder), restore)
