"""Each system call of a change fails in turn."""

import os

import pytest

from faults.rig import scenes
from faults.rig.daemon import outcome
from faults.rig.injection import CHANGING, EVERY, SYNCS, WRITES, Fault
from faults.rig.scenes import SCENES, stage
from faults.rig.sweeps import require_whole, sweep

each_scene = pytest.mark.parametrize("make", SCENES)


@each_scene
@pytest.mark.parametrize(("error", "among"), [("ENOSPC", CHANGING), ("EIO", EVERY), ("EACCES", CHANGING)])
def test_a_failed_call_leaves_the_old_files_or_is_overcome(rigged, work, make, error, among):
    played = []
    for _, scene, ended in sweep(rigged, work, make, lambda nth: [Fault(error, nth, among)]):
        require_whole(rigged, scene, ended)
        played.append((scene, ended))
    assert {ended for _, ended in played} > {"done"}
    rigged.restart()
    for scene, ended in played:
        require_whole(rigged, scene, ended)


@each_scene
def test_a_short_write_is_continued(rigged, work, make):
    for _, scene, ended in sweep(rigged, work, make, lambda nth: [Fault("short", nth, WRITES)]):
        assert (ended, scene.version()) == ("done", "new")


@each_scene
def test_a_disk_that_fills_in_the_middle_of_a_write_tears_nothing(rigged, work, make):
    for _, scene, ended in sweep(rigged, work, make, lambda n: [Fault("short", n, WRITES), Fault("ENOSPC", 1, WRITES)]):
        require_whole(rigged, scene, ended)


@pytest.mark.parametrize("make", [scenes.replace, scenes.grow_linked, scenes.apply])
@pytest.mark.parametrize("handicaps", ["no_renameat2", "no_leases", "no_renameat2 no_links no_leases"])
def test_a_filesystem_that_lacks_calls_is_as_safe(rigged, work, make, handicaps):
    rigged.handicaps = handicaps.split()
    was_handicapped = False
    for _, scene, ended in sweep(rigged, work, make, lambda nth: [Fault("EIO", nth, CHANGING)]):
        require_whole(rigged, scene, ended)
        was_handicapped |= rigged.was_handicapped()
    assert was_handicapped == ((make, handicaps) != (scenes.grow_linked, "no_renameat2"))


@pytest.mark.parametrize("make", [scenes.replace, scenes.shrink_linked, scenes.apply])
def test_a_disk_that_stays_broken_is_cleaned_up_by_the_retry_which_then_stands(rigged, work, make):
    played = []
    for client, scene, ended in sweep(rigged, work, make, lambda nth: [Fault("EIO", nth, CHANGING, lasts=True)]):
        rigged.arm()
        if ended != "done":
            client.write(path=f"{scene.work.root.name}.txt", content="any save\n")
            assert scene.version() in ("old", "new")
            assert scene.version() == "new" or outcome(client, scene.send(client)) == "done"
        played.append(scene)
    rigged.restart()
    assert [scene.version() for scene in played] == ["new"] * len(played)


def test_a_change_that_cannot_be_taken_back_is_not_reported_as_harmless(rigged, work):
    client = rigged.start().client(work.root)
    scene = stage(scenes.shrink_linked, client, work)
    rigged.arm(Fault("EIO", 1, ("ftruncate",)), Fault("EIO", 1, WRITES, lasts=True))
    refusal = client.refused("io", scene.method, **scene.params)
    assert scene.version() != "old"
    assert "Nothing was changed" not in refusal.message
    client.read(path=scene.params["path"])
    assert "earlier save" in client.refused("io", scene.method, **scene.params).message
    rigged.arm()
    rigged.restart()
    assert scene.version() == "old"


def test_failed_saves_leak_no_descriptor(rigged, work):
    counts = [rigged.descriptors() for _ in sweep(rigged, work, scenes.undo, lambda nth: [Fault("EIO", nth)])]
    assert counts[-1] <= counts[0] + 2


def test_a_failed_save_keeps_the_very_file(rigged, work):
    client = rigged.start().client(work.root)
    scene = stage(scenes.replace, client, work)
    before = os.stat(scene.work.root / "a")
    rigged.arm(Fault("EIO", 3, ("fsync",)))
    assert outcome(client, scene.send(client)) == "io"
    names = [name for name, _ in rigged.trace()]
    after = os.stat(scene.work.root / "a")
    assert names.count("rename_with") == 2
    assert (after.st_ino, after.st_mode, after.st_mtime_ns) == (before.st_ino, before.st_mode, before.st_mtime_ns)


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (scenes.replace, "pwrite pwrite fsync rename_with fsync"),
        (scenes.grow_linked, "pwrite pwrite pwrite pwrite fdatasync write pwrite fsync fsync pwrite fdatasync"),
    ],
)
def test_text_is_synced_before_it_counts_and_before_the_reply(rigged, work, make, expected):
    client = rigged.start().client(work.root)
    client.write(path="first", content="The first save also makes the journal.\n")
    scene = stage(make, client, work)
    rigged.arm()
    assert outcome(client, scene.send(client)) == "done"
    steps = [name for name, _ in rigged.trace() if name in (*WRITES, *SYNCS, "rename_with")]
    assert " ".join(steps).startswith(expected)
