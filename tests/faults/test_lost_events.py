"""The watcher misses things. No answer is stale, every claim is invalidated, and the feed says when it is lost."""

import os
import shutil
from pathlib import Path

import pytest

from editd.service.finding.sieve import MIN_FILES
from faults.rig.handicaps import MAX_WATCHES, TICK_NS
from support.daemon import reads_of
from support.waiting import until
from support.work import Work

QUEUE = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())


def invalidated(client, count):
    """Waits for them without sending anything, since a request could make the daemon look."""
    return {client.pushed("claims/invalidated")["path"] for _ in range(count)}


def changed(client, clock):
    reply = client.changes(since=clock)
    return "reset" if reply.get("reset") else {change["path"]: change["kind"] for change in reply["changes"]}


def listed(client):
    return [match["path"] for match in client.glob(pattern="**")["matches"]]


def holding(client, word):
    return sorted(file["path"] for file in client.grep(pattern=word, output="paths")["files"])


@pytest.mark.skipif(QUEUE > 200_000, reason="this machine's inotify queue takes too long to fill")
def test_an_overflow_hides_no_change(rigged, work):
    for name in ("changed", "deleted", "same", "noise0", "noise1"):
        work.put(name, "one\n")
    client, listener = rigged.start().client(work.root), rigged.client(work.root)
    hashes = {name: client.claim(name) for name in ("changed", "deleted", "same")}
    clock = listener.subscribe()["clock"]
    rigged.pause()
    with open(work.root / "noise0", "ab", 0) as first, open(work.root / "noise1", "ab", 0) as second:
        for _ in range(QUEUE // 2 + 1):  # In turn, because the kernel merges equal events.
            first.write(b".")
            second.write(b".")
    work.put("changed", "two\n")
    work.put("new/deep", "two\n")
    (work.root / "deleted").unlink()
    rigged.resume()
    assert invalidated(client, 2) == {"changed", "deleted"}
    until(lambda: listener.pushed("files/changed").get("reset"))
    assert changed(client, clock) == "reset"
    assert holding(client, "two") == ["changed", "new/deep"]
    assert client.read(path="same", known_hash=hashes["same"])["unchanged"]
    clock = client.changes()["clock"]
    work.put("new/deep", "three\n")
    assert changed(client, clock) == {"new/deep": "modified"}


@pytest.mark.parametrize("handicap", ["few_watches", "no_inotify"])
def test_folders_without_a_watch_hide_no_change(rigged, work, handicap):
    names = [f"d{number}/a" for number in range(MAX_WATCHES * 3)]
    for name in names:
        work.put(name, "one\n")
    rigged.handicaps = [handicap]
    client = rigged.start().client(work.root)
    clock = client.changes()["clock"]
    assert rigged.was_handicapped()
    assert not client.status()["workspaces"][0]["watching"]
    for name in names:
        client.claim(name)
        work.put(name, "two\n")
    assert invalidated(client, len(names)) == set(names)
    added = [name + "dded" for name in names]
    for name in added:
        work.put(name, "two\n")
    assert changed(client, clock) in ("reset", dict.fromkeys(names, "modified") | dict.fromkeys(added, "created"))
    assert listed(client) == holding(client, "two") == sorted(names + added)


def test_a_watch_limit_that_is_reached_later_hides_no_change(rigged, work):
    rigged.handicaps = ["few_watches"]
    client = rigged.start().client(work.root)
    clock = client.changes()["clock"]
    assert client.status()["workspaces"][0]["watching"]
    names = [f"d{number}/a" for number in range(MAX_WATCHES * 3)]
    for name in names:
        work.put(name, "one\n")
    assert changed(client, clock) in ("reset", dict.fromkeys(names, "created"))
    assert rigged.was_handicapped()
    clock = client.changes()["clock"]
    for name in names:
        work.put(name, "two\n")
    assert changed(client, clock) in ("reset", dict.fromkeys(names, "modified"))
    assert holding(client, "two") == names


def _delete(root):
    shutil.rmtree(root)


def _move(root):
    root.rename(root.with_name("moved"))


def _move_parent(root):
    root.parent.rename(root.parent.with_name("moved"))


@pytest.mark.parametrize("remove", [_delete, _move, _move_parent])
@pytest.mark.parametrize("is_noticed", [True, False], ids=["in_steps", "at_once"])
def test_a_root_that_is_replaced_is_watched_again(rigged, work, remove, is_noticed):
    root = Work(work.root / "parent/root")
    for name in ("d/a", "gone"):
        root.put(name, "one\n")
    client = rigged.start().client(root.root)
    known, clock = client.claim("d/a"), client.changes()["clock"]
    if is_noticed:
        remove(root.root)
        assert client.pushed("claims/invalidated")["deleted"]
        client.refused("not_found", "read", path="d/a")
        root.put("d/a", "two\n")
    else:
        rigged.pause()
        remove(root.root)
        root.put("d/a", "two\n")
        rigged.resume()
        assert invalidated(client, 1) == {"d/a"}
    assert changed(client, clock) in ("reset", {"d/a": "modified", "gone": "deleted"})
    assert listed(client) == holding(client, "two") == ["d/a"]
    assert client.claim("d/a") != known
    clock = client.changes()["clock"]
    root.put("d/a", "three\n")
    root.put("d/b", "three\n")
    assert invalidated(client, 1) == {"d/a"}
    assert changed(client, clock) == {"d/a": "modified", "d/b": "created"}


def test_a_folder_that_is_moved_away_invalidates_claims_on_its_ignored_files_too(rigged, work):
    work.put(".gitignore", "*.log\n")
    names = {"d/e/a", "d/e/a.log"}
    client = rigged.start().client(work.root)
    for name in names:
        work.put(name, "one\n")
        client.claim(name)
    client.changes()
    (work.root / "d").rename(work.root.parent / "away")
    assert invalidated(client, 2) == names


def test_a_switch_of_thousands_of_files_invalidates_every_claim(rigged, work):
    names = [f"d{number % 40}/f{number}" for number in range(2400)]
    removed, modified, added = names[:200], names[200:2200], [f"new/{name}" for name in names[2200:]]
    work.git("init", "-q", "-b", "after")
    for name in modified + added:
        work.put(name, "after\n")
    work.git("add", ".")
    work.git("commit", "-qm", "after")
    work.git("checkout", "-qb", "before")
    shutil.rmtree(work.root / "new")
    for name in removed + modified:
        work.put(name, "before\n")
    work.git("add", ".")
    work.git("commit", "-qm", "before")
    client = rigged.start().client(work.root)
    claimed = (removed + modified)[::4]
    for name in claimed:
        client.claim(name)
    clock = client.changes()["clock"]
    work.git("checkout", "-q", "after")
    expected = dict.fromkeys(removed, "deleted") | dict.fromkeys(modified, "modified") | dict.fromkeys(added, "created")
    assert changed(client, clock) in ("reset", expected)
    assert invalidated(client, len(claimed)) == set(claimed)
    assert holding(client, "before") == []
    assert client.grep(pattern="after", output="count", max_files=5000, max_matches=5000)["total_matches"] == 2200


def _tick(file):
    found = os.stat(file)
    return found.st_ino, found.st_size, found.st_mtime_ns // TICK_NS, found.st_ctime_ns // TICK_NS


@pytest.mark.parametrize("size", [10, 300_000])
@pytest.mark.parametrize("asked", ["read", "grep", "write", "nothing"])
def test_a_change_within_one_tick_of_a_coarse_clock_is_seen(rigged, work, size, asked):
    rigged.handicaps = ["coarse_timestamps", "no_inotify"]
    client = rigged.start().client(work.root)
    for attempt in range(20):
        name = f"f{attempt}"
        before = _tick(work.put(name, "one\n" + "." * size))
        known = client.claim(name)
        if _tick(work.put(name, "two\n" + "." * size)) == before:
            break
    else:
        pytest.fail("no two writes fell within one tick")
    if asked == "read":
        assert client.read(path=name, known_hash=known)["stale"]
    elif asked == "grep":
        assert name in holding(client, "two")
    elif asked == "write":
        client.refused("stale", "write", path=name, content="lost\n", known_hash=known)
    until(lambda: client.pushed("claims/invalidated")["path"] == name)
    assert ("coarse_timestamps", "handicap") in rigged.trace()


def test_a_file_that_changes_after_it_was_read_for_its_signature_is_found(rigged, work):
    for number in range(MIN_FILES):
        work.put(f"hay/{number}", "straw\n")
    work.put("first", "straw\n")
    rigged.handicaps = ["gates"]
    client, gate = rigged.start().client(work.root), rigged.home / "gate-sign"
    gate.touch(0o600)
    assert holding(client, "needle") == []
    until(lambda: gate.stat().st_mode & 0o100)
    work.put("first", "needle\n")
    assert holding(client, "needle") == ["first"]
    gate.unlink()

    def is_signed():
        client.clear()
        before = reads_of(rigged)
        return not holding(client, "nowhere") and reads_of(rigged) - before < 40

    until(is_signed)
    assert holding(client, "needle") == ["first"]
