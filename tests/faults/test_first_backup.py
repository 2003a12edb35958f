"""A client's change at any moment of a workspace's first backup is on record once, as that client's."""

import contextlib
import os

import pytest

from faults.rig.daemon import outcome
from faults.rig.injection import Fault
from hooks.fakes import Claude
from support.shell import backup_of, changed, repository, shell, tree
from support.waiting import until

CHANGES = {
    "edit": ({"op": "edit", "path": "a", "old_string": "old", "new_string": "new"}, {"a": "updated"}),
    "create": ({"op": "write", "path": "c", "content": "new\n"}, {"c": "created"}),
    "delete": ({"op": "delete", "path": "a"}, {"a": "deleted"}),
    "move": ({"op": "move", "path": "a", "to": "c"}, {"a": "deleted", "c": "created"}),
}

each_change = pytest.mark.parametrize(("op", "files"), CHANGES.values(), ids=CHANGES)
each_step = pytest.mark.parametrize("step", ["survey", "copy", "write", "fill"])


class Gate:
    """Holds up one step in the daemon, from now until `open`."""

    def __init__(self, rigged, name):
        self._file = rigged.home / f"gate-{name}"
        self._file.touch(0o600)

    def wait(self):
        until(lambda: self._file.stat().st_mode & 0o100)

    def open(self):
        self._file.unlink()


@pytest.fixture(autouse=True)
def _gated(rigged, work):
    rigged.handicaps = ["gates"]
    rigged.start()
    work.put("a", "old\n")
    work.put("b", "other\n")


def log(client):
    return [(entry["by"], changed(entry)) for entry in client.history()["entries"]]


def wait_for_backup(rigged, work):
    watcher = rigged.client(work.root, "watcher")
    until(lambda: backup_of(watcher, work)["ready"])


def assert_only_change(client, work, files):
    """And that every file has a copy by now."""
    assert log(client) == [(client.name, files)]
    assert client.checkpoint(name="after") == {"checkpoint": "after", "files": len(work.names()), "skipped": 0}
    assert log(client) == [(client.name, files)]


@each_change
@each_step
@pytest.mark.parametrize("is_recorded_late", [False, True])
def test_a_change_during_the_backup(rigged, work, op, files, step, is_recorded_late):
    repository(work, {})
    backup = Gate(rigged, step)
    client = rigged.client(work.root)
    backup.wait()
    record = Gate(rigged, "record")
    sent = client.send("apply", {"ops": [op]})
    record.wait()
    if is_recorded_late:
        backup.open()
        wait_for_backup(rigged, work)
    record.open()
    client.result(sent)
    if not is_recorded_late:
        backup.open()
    assert_only_change(client, work, files)
    assert {file["path"]: file["status"] for file in client.diff(client="me")["files"]} == files


@each_change
@each_step
@pytest.mark.parametrize("held_at", ["save", "record"])
def test_a_change_that_began_before_the_backup(rigged, work, op, files, step, held_at):
    client, other = rigged.client(work.root), rigged.client(work.root, "beta")
    change, backup = Gate(rigged, held_at), Gate(rigged, step)
    sent = client.send("apply", {"ops": [op]})
    change.wait()
    checkpoint = other.send("checkpoint", {})
    backup.wait()
    change.open()
    client.result(sent)
    backup.open()
    other.result(checkpoint)
    assert_only_change(client, work, files)


def test_a_save_that_fails_during_the_backup_leaves_no_record_and_the_file_gets_its_copy(rigged, work):
    repository(work, {})
    backup = Gate(rigged, "survey")
    client = rigged.client(work.root)
    backup.wait()
    save = Gate(rigged, "save")
    rigged.arm(Fault("ENOSPC", among=("write", "pwrite"), lasts=True))
    sent = client.send("apply", {"ops": [CHANGES["edit"][0]]})
    save.wait()
    backup.open()
    wait_for_backup(rigged, work)
    save.open()
    assert outcome(client, sent) != "done"
    assert (client.checkpoint()["skipped"], log(client)) == (0, [])


@each_step
def test_another_programs_delete_during_the_backup_is_on_record(rigged, work, step):
    repository(work, {})
    backup = Gate(rigged, step)
    client = rigged.client(work.root)
    backup.wait()
    os.unlink(work.root / "a")
    backup.open()
    assert log(client) == [("disk", {"a": "deleted"})]


def test_a_built_in_edit_that_the_backup_copied_before_its_hook_came(rigged, work):
    before = tree(work)
    with contextlib.ExitStack() as stack:
        claude = Claude(rigged, work.root)
        stack.callback(claude.quit)
        call = claude.before_write("a", "new\n")
        work.put("a", "new\n")
        client = rigged.client(work.root)
        client.checkpoint()
        claude.after(call)
        assert [(by.split("-")[0], files) for by, files in log(client)] == [("claude", {"a": "updated"})]
    client.undo(anyone=True)
    assert tree(work) == before


@pytest.mark.parametrize("is_filled_late", [False, True])
def test_a_file_that_a_built_in_write_made_during_the_backup_was_never_deleted(rigged, work, is_filled_late):
    repository(work, {})
    listing, survey = Gate(rigged, "list"), Gate(rigged, "survey")
    with contextlib.closing(Claude(rigged, work.root)) as claude:
        call = claude.before_write("c", "new\n")
        listing.wait()
        work.put("c", "" if is_filled_late else "new\n")
        listing.open()
        survey.wait()
        if is_filled_late:
            work.put("c", "new\n")
        survey.open()
        wait_for_backup(rigged, work)
        claude.after(call)
    assert [(by.split("-")[0], files) for by, files in log(rigged.client(work.root))] == [("claude", {"c": "created"})]


@pytest.mark.parametrize("step", ["survey", "fill"])
@pytest.mark.parametrize("is_lost", [False, True])
def test_a_command_goes_on_if_the_first_backup_is_stuck_and_its_undo_tells_of_a_loss(rigged, work, step, is_lost):
    client, backup = rigged.client(work.root), Gate(rigged, step)
    with contextlib.closing(Claude(rigged, work.root)) as claude:
        claude.shell("echo new > made" + "; rm b" * is_lost)
        backup.open()
        undone = client.undo(client="claude")
    assert work.names() == (["a"] if is_lost else ["a", "b"])
    assert [file["path"] for file in undone.get("skipped", ())] == ["b"] * is_lost
    assert undone.get("incomplete", False) == (is_lost or step == "survey")


@pytest.mark.parametrize("command", ["rm c", "echo over > c"])
def test_a_version_that_a_command_has_outrun_is_named_and_not_mixed_up_with_a_later_one(rigged, work, command):
    client = rigged.client(work.root)
    client.checkpoint(name="start")
    backup = Gate(rigged, "survey")
    work.put("c", "the user's\n")
    with contextlib.closing(Claude(rigged, work.root)) as claude:
        claude.shell(f"echo new > made; {command}")
        backup.open()
        undone = client.undo(client="claude")
    assert ([file["path"] for file in undone["skipped"]], undone["incomplete"]) == (["c"], True)
    assert ("made" in work.names(), "c" in work.names()) == (False, command != "rm c")


def test_the_mark_of_a_command_that_outran_the_backup_outlives_the_daemon(rigged, work):
    rigged.client(work.root).checkpoint()
    backup = Gate(rigged, "survey")
    work.put("c", "the user's\n")
    with contextlib.closing(Claude(rigged, work.root)) as claude:
        claude.before_shell("rm b c")
        shell(work, "rm b c")
        rigged.kill()
    backup.open()
    undone = rigged.start().client(work.root).undo(anyone=True)
    assert (work.names(), undone["incomplete"]) == (["a", "b"], True)


def test_the_mark_of_a_command_that_outran_the_first_listing_outlives_the_daemon(rigged, work):
    backup = Gate(rigged, "survey")
    with contextlib.closing(Claude(rigged, work.root)) as claude:
        claude.before_shell("rm b")
        shell(work, "rm b")
        rigged.kill()
    backup.open()
    assert rigged.start().client(work.root).refused("not_found", "undo", client="claude").data["incomplete"]


def test_a_command_that_began_under_a_killed_daemon_is_maybe_its_agents(rigged, work):
    with contextlib.closing(Claude(rigged, work.root)) as claude:
        call = claude.before_shell("rm b")
        rigged.kill()
        shell(work, "rm b; echo mine > a")
        client = rigged.start().client(work.root)
        claude.after(call)
        assert {(*changed(one), len(one.get("maybe", ()))) for one in client.history()["entries"]} == {
            ("a", 0),
            ("b", 1),
        }
