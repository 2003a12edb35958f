"""After any sequence of shell operations, restoring each checkpoint gives its tree, byte for byte."""

import contextlib
import itertools
import os
import shutil

from hypothesis import given, settings
from hypothesis import strategies as st

from support.shell import tree
from support.wire import Refused
from support.work import Work

NAMES = st.sampled_from(["a", "b", "d", "d/a", "d/e", "d/e/a", "a/b", "sp ace", "d/\udcff"])
CONTENTS = st.sampled_from([b"", b"x\n", b"x\r\ny", b"\0\xff", b"d"])
OPERATIONS = st.one_of(
    st.tuples(st.sampled_from(["write", "replace", "append"]), NAMES, CONTENTS),
    st.tuples(st.sampled_from(["remove", "read"]), NAMES, st.none()),
    st.tuples(st.sampled_from(["rename", "symlink"]), NAMES, NAMES),
    st.tuples(st.just("chmod"), NAMES, st.sampled_from([0o600, 0o755, 0o444])),
)


def remove(path):
    shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)


def make_room(path, root):
    for folder in reversed(path.relative_to(root).parents[:-1]):
        if (root / folder).is_symlink() or not (root / folder).is_dir():
            remove(root / folder)
            (root / folder).mkdir()


def run(work, client, operation, name, argument):
    path = work.root / name
    if operation == "read":  # A cached file's changes take another way to the record.
        return client.read(path=name)
    if operation == "remove":
        return remove(path)
    if operation == "chmod":
        return path.is_file() and path.chmod(argument)
    if operation == "rename":
        make_room(work.root / argument, work.root)
        return os.rename(path, work.root / argument)
    make_room(path, work.root)
    if operation in ("symlink", "replace") or path.is_dir():
        remove(path)
    if operation == "symlink":
        return path.symlink_to(argument)
    with open(path, "ab" if operation == "append" else "wb") as file:
        return file.write(argument)


def test_every_checkpoint_can_be_restored_and_every_restore_undone(daemon, tmp_path):
    folders = itertools.count()

    @settings(max_examples=int(os.environ.get("EXAMPLES", 25)))
    @given(st.lists(st.lists(OPERATIONS, min_size=1, max_size=6), min_size=2, max_size=5), st.randoms())
    def check(rounds, chance):
        work = Work(tmp_path.resolve() / str(next(folders)))
        for name in ("a", "d/a", "d/e/a"):
            work.put(name, name)
        client = daemon.client(work.root)
        trees = {client.checkpoint(name="start")["checkpoint"]: tree(work)}
        for number, operations in enumerate(rounds):
            for operation in operations:
                with contextlib.suppress(OSError, Refused):
                    run(work, client, *operation)
            trees[client.checkpoint(name=f"round-{number}")["checkpoint"]] = tree(work)
        for name in chance.sample(sorted(trees), len(trees)):
            before, restored = tree(work), client.restore(to=name)
            assert (tree(work), restored["skipped"]) == (trees[name], [])
            if "change_id" in restored and chance.random() < 0.5:
                client.undo(change_id=restored["change_id"])
                assert tree(work) == before
        client.close()

    check()


def test_undoing_each_burst_in_reverse_gives_each_earlier_tree(daemon, tmp_path):
    folders = itertools.count()

    @settings(max_examples=int(os.environ.get("EXAMPLES", 15)))
    @given(st.lists(st.lists(OPERATIONS, min_size=1, max_size=6), min_size=1, max_size=4))
    def check(rounds):
        work = Work(tmp_path.resolve() / str(next(folders)))
        for name in ("a", "d/a", "d/e/a"):
            work.put(name, name)
        client, earlier = daemon.client(work.root), []
        for operations in rounds:
            before, point = tree(work), client.checkpoint()["checkpoint"]
            for operation in operations:
                with contextlib.suppress(OSError, Refused):
                    run(work, client, *operation)
            earlier.append((before, client.history(since=point)["entries"]))
        for before, entries in reversed(earlier):
            for entry in entries:
                client.undo(change_id=entry["change_id"])
            assert tree(work) == before
        client.close()

    check()
