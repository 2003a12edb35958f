"""Folders in `apply`: moved with all that they hold, deleted only if undo can bring them back."""

import os
import random
import shutil
from pathlib import Path

import pytest

from lsp.raw import RawEditor
from support.trees import described
from support.work import Work


def move(path, to):
    return {"op": "move", "path": path, "to": to}


def delete(path):
    return {"op": "delete", "path": path, "recursive": True}


def write(path, content="new\n"):
    return {"op": "write", "path": path, "content": content}


def edit(path, old, new):
    return {"op": "edit", "path": path, "old_string": old, "new_string": new}


@pytest.fixture
def old(work):
    """A folder with nothing in it that the history cannot keep."""
    work.put(".gitignore", "*.log\n")
    work.put("old/a.py", "a = 1\n")
    work.put("old/deep/run.sh", "run\n").chmod(0o750)
    work.put("old/deep/b.bin", b"\0b")
    (work.root / "old/private").mkdir(0o700)
    (work.root / "old/link").symlink_to("a.py")
    (work.root / "old/deep/up").symlink_to("..")
    return work.root / "old"


@pytest.fixture
def mixed(work, old):
    """The same, with every kind of thing that the history does not keep."""
    work.put("old/build.log", "ignored\n")
    work.put("old/.env", "KEY=1\n")
    work.put("old/frozen.txt", "read-only\n").chmod(0o444)
    os.mkfifo(old / "pipe")
    os.truncate(work.put("old/huge.dat", ""), 65 << 20)
    return old


def test_a_move_takes_everything_along_and_undo_brings_it_back(client, work, mixed):
    before, held, inode = described(work.root), described(mixed), (mixed / "a.py").stat().st_ino
    reply = client.apply(ops=[move("old/", "pkg/new/")])
    assert reply["files"] == [
        {"path": "old", "status": "deleted", "folder": True},
        {"path": "pkg/new", "status": "created", "folder": True},
    ]
    assert (described(work.root / "pkg/new"), mixed.exists()) == (held, False)
    assert (work.root / "pkg/new/a.py").stat().st_ino == inode
    client.undo()
    assert described(work.root) == before


def test_undo_of_a_move_keeps_what_was_done_in_the_folder_since(client, other, work, mixed):
    client.apply(ops=[move("old", "new")])
    other.edit(path="new/a.py", old_string="1", new_string="2")
    other.write(path="new/added.py", content="added\n")
    held = described(work.root / "new")
    client.undo()
    assert (described(mixed), (work.root / "new").exists()) == (held, False)


def test_undo_of_a_move_heeds_and_records_what_was_added_since(client, other, work, old):
    client.apply(ops=[move("old", "new")])
    other.write(path="new/added.py", content="added\n")
    other.reserve(paths=["new/added.py"])
    client.refused("reserved", "undo")
    other.release()
    undone = client.undo()["change_id"]
    assert client.history(path="old/added.py")["entries"][0]["change_id"] == undone


def test_undo_of_a_move_says_so_if_the_old_name_is_in_use(client, work, mixed):
    client.apply(ops=[move("old", "new")])
    work.put("old/other.log", "theirs\n")
    before = described(work.root)
    assert "old/other.log" in client.refused("stale", "undo").message
    assert described(work.root) == before


def test_all_of_a_clients_moves_are_undone_together(client, work, mixed):
    work.put("old/deep/inner.log", "ignored\n")
    before = described(work.root)
    for step in (move("old", "new"), move("new/deep", "top"), move("new", "top/last")):
        client.apply(ops=[step])
    client.undo(client="me")
    assert described(work.root) == before


def test_a_subfolder_can_keep_its_name_while_its_parent_moves(client, work, mixed):
    work.put("old/deep/inner.log", "ignored\n")
    before, deep = described(work.root), described(mixed / "deep")
    client.apply(ops=[move("old", "pkg"), move("pkg/deep", "old/deep")])
    assert (described(mixed / "deep"), (work.root / "pkg/deep").exists()) == (deep, False)
    client.undo()
    assert described(work.root) == before


def test_undo_of_that_undo_moves_it_again(client, work, mixed):
    client.apply(ops=[move("old", "new")])
    moved = described(work.root)
    client.undo(change_id=client.undo()["change_id"])
    assert described(work.root) == moved


def test_later_ops_use_the_new_names_and_may_use_the_old_one_again(client, work, mixed):
    before = described(work.root)
    ops = [move("old", "new"), edit("new/a.py", "1", "2"), edit("new/build.log", "ignored", "seen"), write("old/a.py")]
    reply = client.apply(ops=ops)
    assert {file["path"] for file in reply["files"]} >= {"new", "new/a.py", "new/build.log", "old/a.py"}
    assert "new/deep/run.sh" not in {file["path"] for file in reply["files"]}
    assert [work.text(name) for name in ("new/a.py", "new/build.log", "old/a.py")] == ["a = 2\n", "seen\n", "new\n"]
    assert os.listdir(mixed) == ["a.py"]
    client.undo()
    assert described(work.root) == before


def test_two_folders_swap_names(client, work, mixed):
    work.put("two/a.py", "a = 1\n")
    work.put("two/two.log", "ignored\n")
    before, first, second = described(work.root), described(mixed), described(work.root / "two")
    client.apply(ops=[move("old", "aside"), move("two", "old"), move("aside", "two")])
    assert (described(mixed), described(work.root / "two")) == (second, first)
    client.undo()
    assert described(work.root) == before


def test_a_move_is_in_the_history_and_the_feed_by_its_author(client, work, mixed):
    clock = client.changes()["clock"]
    client.apply(ops=[move("old", "new")])
    (entry,) = client.history(path="new/a.py")["entries"]
    names = {file["path"] for file in entry["files"]}
    assert entry["by"] == client.name
    assert {"old/a.py", "new/a.py"} <= names
    assert not names & {"new/.env", "new/build.log"}
    changed = {file["path"]: (file["kind"], file["by"]) for file in client.changes(since=clock)["changes"]}
    assert (changed["old/a.py"], changed["new/a.py"]) == (("deleted", client.name), ("created", client.name))
    assert [file["path"] for file in client.grep(pattern="a = 1")["files"]] == ["new/a.py"]


def test_a_recursive_delete_is_undone_with_modes_and_empty_folders(client, work, old):
    before = described(work.root)
    reply = client.delete(path="old", recursive=True)
    assert (reply["status"], reply["folder"], os.listdir(work.root)) == ("deleted", True, [".gitignore"])
    client.undo()
    assert described(work.root) == before


@pytest.mark.parametrize(
    ("name", "kind"),
    [(".env", "protected"), ("pipe", "protected"), ("huge.dat", "too_large")],
)
def test_a_delete_is_refused_for_what_undo_could_not_bring_back(client, work, mixed, name, kind):
    for other in {"build.log", ".env", "pipe", "huge.dat", "frozen.txt"} - {name}:
        (mixed / other).unlink()
    before = described(work.root)
    assert f"old/{name}" in client.refused(kind, "apply", ops=[delete("old")]).message
    assert described(work.root) == before


def test_a_delete_is_refused_while_the_history_is_off(own_daemon, work, old):
    client = own_daemon.configure("[history]\nenabled = false\n").start().client(work.root)
    client.refused("protected", "apply", ops=[delete("old")])
    client.apply(ops=[move("old", "new")])
    assert work.text("new/a.py") == "a = 1\n"


def test_an_ignored_file_that_an_earlier_op_moves_out_is_not_in_the_way(client, work, old):
    work.put("old/build.log", "kept\n")
    client.apply(ops=[move("old/build.log", "build.log"), delete("old")])
    assert work.names() == [".gitignore", "build.log"]


def test_a_name_changes_between_file_symlink_and_folder(client, work, old):
    work.put("file", "was a file\n")
    (work.root / "pointer").symlink_to("old/deep")
    before = described(work.root)
    removals = [delete("pointer"), delete("file"), delete("old")]
    client.apply(ops=[*removals, write("pointer/run.sh"), write("file/inner/a"), write("old")])
    assert work.names() == [".gitignore", "file/inner/a", "old", "pointer/run.sh"]
    client.undo()
    assert described(work.root) == before


@pytest.mark.parametrize(
    ("op", "kind"),
    [
        ({"op": "delete", "path": "old"}, "not_a_file"),
        (move("old", "old/deep/inner"), "invalid_params"),
        (move("old", "old"), "invalid_params"),
        (move("old", ".gitignore"), "exists"),
        (move("old/deep", "old/private"), "exists"),
        (move("old", ".gitignore/inner"), "not_a_file"),
        (move("old/a.py", "old/deep"), "not_a_file"),
        (move("old", "../outside"), "outside_root"),
        (move("old", ".git/old"), "protected"),
        (move(".", "inner"), "protected"),
        (delete("."), "protected"),
        ({**move("old", "new"), "known_hash": "0" * 16}, "invalid_params"),
    ],
)
def test_what_cannot_be_done_to_a_folder_is_refused(client, work, old, op, kind):
    before = described(work.root)
    client.refused(kind, "apply", ops=[op])
    assert described(work.root) == before


def test_a_recursive_delete_of_a_symlink_removes_only_the_link(client, work, old):
    client.delete(path="old/deep/up", recursive=True)
    assert work.names() == [".gitignore", "old/a.py", "old/deep/b.bin", "old/deep/run.sh", "old/link"]


def test_a_dry_run_changes_nothing(client, work, old):
    before = described(work.root)
    reply = client.apply(ops=[move("old/deep", "new"), delete("old")], dry_run=True)
    assert {file["path"]: file["status"] for file in reply["files"]}.items() >= {
        ("new", "would_create"),
        ("old", "would_delete"),
    }
    assert described(work.root) == before


@pytest.mark.parametrize("reserved", ["old/a.py", "old/build.log", "old", "new/*.log", "new/deep/"])
def test_a_reservation_under_either_name_stops_a_move(client, other, mixed, reserved):
    other.reserve(paths=[reserved])
    assert client.refused("reserved", "apply", ops=[move("old", "new")]).data["holder"] == other.name


@pytest.mark.parametrize("name", ["a.py", "never_saved.py", "never_saved.log"])
@pytest.mark.parametrize("op", [move("old", "new"), delete("old")])
def test_unsaved_text_in_the_folder_stops_both(daemon, client, work, old, op, name):
    editor = RawEditor(daemon).start(work.root)
    editor.open(old / name, "a = 1\n" if name == "a.py" else "")
    editor.type(old / name, "typed\n")
    assert client.refused("unsaved", "apply", ops=[op]).data["path"] == f"old/{name}"


def test_work_that_the_caller_has_not_seen_stops_a_delete_and_its_guard_moves_along(client, other, work, old):
    client.read(path="old/a.py")
    other.edit(path="old/a.py", old_string="1", new_string="2")
    assert client.refused("stale", "apply", ops=[delete("old")]).data["path"] == "old/a.py"
    client.apply(ops=[move("old", "new")])
    client.refused("stale", "write", path="new/a.py", content="mine\n")
    assert client.write(path="old/a.py", content="mine\n")["status"] == "created"


def test_a_refusal_lists_every_failing_op(client, other, work, old):
    work.put("held", "held\n")
    other.reserve(paths=["held"])
    before = described(work.root)
    ops = [
        write("fine"),
        edit("old/a.py", "absent", "x"),
        write("held"),
        edit("../outside", "a", "b"),
        edit("old/a.py", "a = 1", "a = 2"),
        edit("old/a.py", "also absent", "x"),
        move("missing", "somewhere"),
        {**write("no/folder"), "create_parents": False},
    ]
    refusal = client.refused("outside_root", "apply", ops=ops)
    assert [(failure["index"], failure["kind"], failure["path"]) for failure in refusal.data["failures"]] == [
        (1, "no_match", "old/a.py"),
        (2, "reserved", "held"),
        (3, "outside_root", "../outside"),
        (5, "no_match", "old/a.py"),
        (6, "not_found", "missing"),
        (7, "not_found", "no/folder"),
    ]
    assert (refusal.data["index"], described(work.root)) == (3, before)


def test_each_stale_op_brings_its_own_diff_and_hash(client, work):
    lines = "".join(f"line {number}\n" for number in range(40))
    claims = {name: work.put(name, lines) and client.claim(name) for name in "ab"}
    for name in claims:
        work.put(name, lines + f"more of {name}\n")
    refusal = client.refused("stale", "apply", ops=[{**write(name), "known_hash": claims[name]} for name in claims])
    first, second = refusal.data["failures"]
    assert ("+more of a" in refusal.data["diff"], "+more of b" in second["diff"]) == (True, True)
    client.apply(ops=[{**write(one["path"]), "known_hash": one["content_hash"]} for one in (first, second)])


def random_op(chance, model):
    """Makes an op that is possible in the folder `model`, as a shell would, and returns it. None if there is none."""
    existing = sorted(
        {str(above) for name in model.names() for above in (name, *Path(name).parents)} - {".gitignore", "."}
    )
    fresh = "/".join(chance.choices("abc", k=chance.randint(1, 3)))
    is_free = not os.path.lexists(model.root / fresh) and not any(
        parent.is_file() for parent in (model.root / fresh).parents
    )
    name = chance.choice(existing or [fresh])
    path, kind = model.root / name, chance.choice(["move", "move", "move", "delete", "write"])
    if kind == "write" and (is_free or (model.root / fresh).is_file()):
        model.put(fresh, text := f"{chance.randrange(3)}\n")
        return write(fresh, text)
    if kind == "move" and path.exists() and is_free and not f"{fresh}/".startswith(f"{name}/") and not path.suffix:
        (model.root / fresh).parent.mkdir(parents=True, exist_ok=True)
        path.rename(model.root / fresh)
        return move(name, fresh)
    if kind == "delete" and path.exists() and not path.suffix and not list(path.rglob("*.log")):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
        return delete(name)
    return None


def files_of(root):
    return {name: held for name, held in described(root).items() if not (root / name).is_dir()}


@pytest.mark.parametrize("seed", range(int(os.environ.get("EDITD_TEST_SEEDS", 40))))
def test_any_ops_give_the_files_that_a_shell_gives_and_can_be_undone(client, work, tmp_path, seed):
    chance, model = random.Random(seed), Work(tmp_path / "model")
    for name in (".gitignore", "a/a", "a/b/a", "a/b/x.log", "a/c/c", "b/a/b", "b/y.log", "c"):
        for folder in (work, model):
            folder.put(name, "*.log\n" if name == ".gitignore" else f"{len(name) % 3}\n")
    before = files_of(work.root)
    ops = [op for _ in range(14) if (op := random_op(chance, model))] or [write("c", "1\n")]
    reply = client.apply(ops=ops)
    assert files_of(work.root) == files_of(model.root), ops
    assert not [name for name in described(work.root) if ".editd-" in name]
    if "change_id" in reply:
        client.undo()
        assert files_of(work.root) == before, ops
