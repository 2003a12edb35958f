"""Faults at each system call of a change that moves, removes or replaces folders, or has many batches."""

import itertools

import pytest

from faults.rig import scenes
from faults.rig.daemon import outcome
from faults.rig.injection import CHANGING, EVERY, Fault
from faults.rig.pausing import moments, shell
from faults.rig.scenes import FOLDER_SCENES, LONGER, OLD, snapshot, stage
from faults.rig.sweeps import STEPS, crash, crash_with_all_switched, crashes, recovered, require_whole, sweep
from support.waiting import PATIENCE

NAMING = tuple(name for name in STEPS if name != "open")  # An open that creates a file is followed by a write.
PLAYS = [(make, "") for make in FOLDER_SCENES] + [
    (scenes.move_folder, "no_folder_renames"),
    (scenes.change_types, "no_folder_renames"),
    (scenes.change_types, "no_renameat2"),
    (scenes.apply, "small_batches"),
]
each_play = pytest.mark.parametrize(("make", "handicaps"), PLAYS)


@each_play
def test_a_failed_call_leaves_everything_old_or_is_overcome(rigged, work, make, handicaps):
    rigged.handicaps, played, was_handicapped = handicaps.split(), [], False
    among = EVERY if make in (scenes.apply, scenes.delete_folder) else CHANGING
    for _, scene, ended in sweep(rigged, work, make, lambda nth: [Fault("EIO", nth, among)]):
        require_whole(rigged, scene, ended)
        played.append((scene, ended))
        was_handicapped |= rigged.was_handicapped()
    assert ({ended for _, ended in played}, was_handicapped) == ({"done", "io"}, bool(handicaps))
    rigged.restart()
    for scene, ended in played:
        require_whole(rigged, scene, ended)


@each_play
def test_a_crash_leaves_everything_old_or_everything_new(rigged, work, make, handicaps):
    rigged.handicaps = handicaps.split()
    found = [recovered(rigged, scene) for scene in crashes(rigged, work, make, lambda n: [Fault("crash", n, NAMING)])]
    assert found == sorted(found, reverse=True)
    assert set(found) == {"old", "new"}


@pytest.mark.parametrize(
    ("make", "handicaps"),
    [(scenes.swap_folders, ""), (scenes.change_types, ""), (scenes.move_folder, "no_folder_renames")],
)
def test_a_recovery_that_is_killed_is_finished_by_the_next(rigged, work, make, handicaps):
    rigged.handicaps = handicaps.split()
    rigged.start()
    for nth in itertools.count(1):
        scene = crash_with_all_switched(rigged, work, make)
        rigged.arm(Fault("crash", nth, NAMING))
        if rigged.launch():
            break
        assert recovered(rigged, scene) == "old"
    assert (nth > 5, scene.version()) == (True, "old")


def test_a_disk_that_stays_broken_during_a_move_is_cleaned_up_by_the_next_save(rigged, work):
    for client, scene, _ in sweep(rigged, work, scenes.move_folder, lambda n: [Fault("EIO", n, NAMING, lasts=True)]):
        rigged.arm()
        client.write(path=f"{scene.work.root.name}.txt", content="any save\n")
        assert scene.version() in ("old", "new")


def test_recovery_merges_a_folder_back_into_one_that_was_used_after_the_crash(rigged, work):
    scene = crash_with_all_switched(rigged.start(), work, scenes.move_folder)
    scene.work.put("old/theirs", "a person's work\n")
    scene.work.put("old/sub/b", "a person's work\n")
    rigged.start()
    theirs = dict.fromkeys(["old/theirs", "old/sub/b"], "a person's work\n")
    left = {**dict.fromkeys(["x", "x/new", "x/new/sub"]), "x/new/sub/b": scene.old["old/sub/b"]}
    assert snapshot(scene.work) == scene.old | theirs | left


def test_recovery_leaves_a_folder_that_someone_made_at_the_new_name(rigged, work):
    scene = crash(rigged.start(), work, scenes.move_folder, Fault("crash", 1, ("rename_with",)))
    scene.work.put("x/new/theirs", "a person's work\n")
    rigged.start()
    assert snapshot(scene.work) == scene.old | {"x": None, "x/new": None, "x/new/theirs": "a person's work\n"}


def test_recovery_rescues_a_file_whose_name_has_become_a_folder_in_use(rigged, work):
    scene = crash_with_all_switched(rigged.start(), work, scenes.change_types)
    scene.work.put("file/theirs", "a person's work\n")
    rigged.start()
    assert snapshot(scene.work) == scene.old | {"file": None, "file/theirs": "a person's work\n"}
    assert [file.read_text() for file in rigged.state.glob("rescued/*")] == [scene.old["file"]]


def test_a_move_to_another_filesystem_is_refused_and_changes_nothing(rigged, small_disk, work):
    work.put("old/sub/a", OLD)
    before = snapshot(work)
    client = rigged.start().client(work.root.parent)
    refusal = client.refused("io", "apply", ops=[{"op": "move", "path": "work/old", "to": "disk/new"}])
    assert ("another filesystem" in refusal.message, snapshot(work), snapshot(small_disk)) == (True, before, {})


def meddled(rigged, work, make, script):
    """Yields the scene and its outcome, for each moment at which `script` can run."""
    played, stager = [], rigged.start().client(work.root)

    def set_up():
        played.append(stage(make, stager, work))
        return played[-1].method, played[-1].params

    for client, number in moments(rigged, work.root, set_up, NAMING):
        program = shell(script, played[-1].work.root)
        rigged.resume()
        ended = outcome(client, number)
        yield played[-1], ended, program.wait(PATIENCE) == 0


@pytest.mark.parametrize(("make", "name"), [(scenes.delete_folder, "old/sub"), (scenes.change_types, "folder/sub")])
def test_a_file_that_a_program_adds_to_a_folder_being_deleted_is_kept(rigged, work, make, name):
    kept = 0
    for scene, ended, was_added in meddled(rigged, work, make, f"echo theirs 2>/dev/null > {name}/added"):
        found = snapshot(scene.work)
        assert (found.get(f"{name}/added") == "theirs\n") == was_added
        assert ended == "done" or found == scene.old | {f"{name}/added": "theirs\n"}
        kept += was_added
    assert kept


def test_an_append_to_a_file_of_an_earlier_batch_outlives_a_failure(rigged, work):
    rigged.handicaps = ["small_batches"]
    client = rigged.start().client(work.root)
    scene = stage(scenes.apply, client, work)
    rigged.arm(Fault("pause", 1, ("rename",)), Fault("EIO", 1, ("rename",)))
    number = scene.send(client)
    rigged.wait_until_paused()
    assert scene.work.text("plain") == LONGER
    assert shell("echo more >> plain", scene.work.root).wait(PATIENCE) == 0
    rigged.resume()
    assert outcome(client, number) == "io"
    assert snapshot(scene.work) == scene.old | {"plain": OLD + "plainmore\n"}
