"""The daemon is killed before each system call of a change, and of the recovery from that."""

import itertools
import os

import pytest

from faults.rig import scenes
from faults.rig.injection import WRITES, Fault
from faults.rig.scenes import LONGER, OLD, SCENES, snapshot
from faults.rig.sweeps import STEPS, crash, crash_with_all_switched, crashes, recovered


@pytest.mark.parametrize("make", SCENES)
def test_a_crash_leaves_all_files_old_or_all_new(rigged, work, make):
    found = [recovered(rigged, scene) for scene in crashes(rigged, work, make, lambda n: [Fault("crash", n, STEPS)])]
    assert found == sorted(found, reverse=True)
    assert set(found) == {"old", "new"}


@pytest.mark.parametrize("make", [scenes.replace, scenes.grow_linked, scenes.shrink_linked, scenes.apply])
def test_a_crash_in_the_middle_of_a_write_tears_nothing(rigged, work, make):
    played = crashes(rigged, work, make, lambda nth: [Fault("short", nth, WRITES), Fault("crash")])
    assert "old" in [recovered(rigged, scene) for scene in played]


@pytest.mark.parametrize(
    ("make", "handicaps"),
    [
        (scenes.replace, "no_renameat2"),
        (scenes.apply, "no_renameat2"),
        (scenes.replace, "no_renameat2 no_links no_leases"),
        (scenes.undo, "no_renameat2 no_links no_leases"),
    ],
)
def test_a_crash_is_as_safe_on_a_filesystem_that_lacks_calls(rigged, work, make, handicaps):
    rigged.handicaps = handicaps.split()
    steps = tuple(name for name in STEPS if name not in ("open", "rename_with"))
    played = crashes(rigged, work, make, lambda nth: [Fault("crash", nth, steps)])
    assert {recovered(rigged, scene) for scene in played} == {"old", "new"}
    assert rigged.was_handicapped()


@pytest.mark.parametrize("make", [scenes.grow_linked, scenes.apply])
def test_a_crash_while_a_failed_change_is_taken_back_tears_nothing(rigged, work, make):
    last_sync = Fault("EIO", 2, ("fdatasync",))
    played = crashes(rigged, work, make, lambda nth: [last_sync, Fault("crash", nth, STEPS)])
    assert "old" in [recovered(rigged, scene) for scene in played]


@pytest.mark.parametrize("action", ["crash", "EIO"])
def test_a_recovery_that_is_interrupted_is_finished_by_the_next(rigged, work, action):
    rigged.start()
    for nth in itertools.count(1):
        scene = crash_with_all_switched(rigged, work, scenes.apply)
        assert scene.version() not in ("old", "new")
        rigged.arm(Fault(action, nth, STEPS))
        came_up = rigged.launch()
        if not rigged.struck():
            break
        assert came_up == (action != "crash")
        rigged.kill()
        assert recovered(rigged, scene) == "old"
    assert nth > 10


@pytest.mark.parametrize(
    ("make", "nth"), [(scenes.grow_linked, 1), (scenes.shrink_linked, 1), (scenes.shrink_linked, 2)]
)
def test_a_crash_while_recovery_writes_tears_nothing(rigged, work, make, nth):
    scene = crash_with_all_switched(rigged.start(), work, make)
    rigged.arm(Fault("short", nth, WRITES), Fault("crash"))
    assert not rigged.launch()
    assert scene.version() not in ("old", "new")
    assert recovered(rigged, scene) == "old"


@pytest.mark.parametrize("name", ["plain", "a", "doomed", "fresh", "x/moved", "mover"])
def test_recovery_leaves_a_file_that_was_changed_after_the_crash(rigged, work, name):
    scene = crash_with_all_switched(rigged.start(), work, scenes.apply)
    (scene.work.root / name).write_text("a person's work\n")
    rigged.start()
    found = snapshot(scene.work)
    assert found[name] == "a person's work\n"
    related = {"a": {"twin"}, "x/moved": {"x", "mover"}}.get(name, set()) | {name}
    assert {n: text for n, text in found.items() if n not in related} == {
        n: text for n, text in scene.old.items() if n not in related
    }
    rescued = [file.read_text() for file in rigged.state.glob("rescued/*")]
    assert rescued == ([scene.old[name]] if name in scene.old else [])


def test_recovery_does_not_bring_back_a_file_that_was_deleted_after_the_crash(rigged, work):
    scene = crash_with_all_switched(rigged.start(), work, scenes.apply)
    (scene.work.root / "plain").unlink()
    rigged.start()
    assert snapshot(scene.work) == {name: text for name, text in scene.old.items() if name != "plain"}


def test_recovery_leaves_a_file_that_someone_else_created_with_the_same_text(rigged, work):
    scene = crash(rigged.start(), work, scenes.apply, Fault("crash", 1, ("rename_with",)))
    scene.work.put("fresh", scene.new["fresh"])
    rigged.start()
    assert snapshot(scene.work) == {**scene.old, "fresh": scene.new["fresh"]}


def test_recovery_keeps_what_was_appended_to_a_torn_file(rigged, work):
    scene = crash(rigged.start(), work, scenes.grow_linked, Fault("short", 5, ("pwrite",)), Fault("crash"))
    with open(scene.work.root / "a", "a") as file:
        file.write("a later line\n")
    torn = scene.work.text("a")
    assert not torn.startswith((OLD, LONGER))
    rigged.start()
    assert scene.work.text("a") == torn
    assert [file.read_text() for file in rigged.state.glob("rescued/*")] == [OLD]


def test_recovery_tells_lines_deleted_after_the_crash_from_a_torn_write(rigged, work):
    scene = crash_with_all_switched(rigged.start(), work, scenes.grow_linked)
    shortened = "".join(LONGER.splitlines(keepends=True)[:-1])
    scene.work.put("a", shortened)
    rigged.start()
    assert scene.work.text("a") == shortened


def test_recovery_does_not_follow_a_folder_that_became_a_symlink(rigged, work):
    scene = crash_with_all_switched(rigged.start(), work, scenes.apply)
    elsewhere = work.root.parent / "elsewhere"
    (scene.work.root / "x").rename(elsewhere)
    (scene.work.root / "x").symlink_to(elsewhere)
    rigged.start()
    assert os.listdir(elsewhere) == ["moved"]
    assert {name: text for name, text in snapshot(scene.work).items() if name[0] != "x"} == scene.old


@pytest.mark.parametrize("junk", [b"", b"\x01\x01", b"\x01\x01" + b"\xff" * 100, b"\0" * 4096])
def test_a_damaged_journal_does_not_stop_the_daemon(rigged, work, junk):
    (rigged.state / "journal").mkdir(parents=True)
    (rigged.state / "journal/slot").write_bytes(junk)
    assert rigged.start().client(work.root).write(path="a", content="x")["status"] == "created"
    assert not (rigged.state / "journal/slot").exists()
