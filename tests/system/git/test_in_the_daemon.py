"""What users see of git's answers."""

import pytest

from support.shell import repository


def test_a_hard_reset_can_be_undone(git_daemon, work):
    repository(work, {"a": "1"})
    client = git_daemon.client(work.root)
    client.checkpoint()
    client.write(path="a", content="uncommitted")
    work.git("reset", "-q", "--hard")
    work.git("tag", "v1")
    client.undo(anyone=True)
    assert work.text("a") == "uncommitted"


def test_a_merge_is_gits_change_after_gc_too(git_daemon, work):
    repository(work, {"a": "1"})
    work.git("switch", "-qc", "other")
    work.put("a", "2")
    work.git("commit", "-qam", "two")
    work.git("switch", "-q", "main")
    client = git_daemon.client(work.root)
    client.checkpoint()
    work.git("merge", "-q", "other")
    work.git("gc", "-q")
    assert [entry["method"] for entry in client.history()["entries"]] == ["git"]


@pytest.mark.parametrize("make", ["mkdir", "touch"])
def test_an_empty_git_entry_keeps_no_work_from_being_staged(client, work, make):
    repository(work, {"sub/a": "1\n"})
    getattr(work.root / "sub/.git", make)()
    client.write(path="sub/a", content="2\n")
    assert client.stage(client=client.name)["skipped"] == []
    assert work.git("show", ":sub/a") == b"2\n"
