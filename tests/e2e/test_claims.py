"""Pushes, refusals, rebases, and the guard for callers that send no claim."""

import os

import pytest

from support.work import numbered

TEXT = numbered(60)
PUSH = "claims/invalidated"


@pytest.fixture
def claim(client, work):
    work.put("a", TEXT)
    return client.claim("a")


def test_a_change_is_pushed_once_and_not_to_its_author(client, other, claim):
    other.edit(path="a", old_string="0001", new_string="1", known_hash=other.claim("a"))
    other.edit(path="a", old_string="0002", new_string="2")
    assert client.pushed_so_far(PUSH) == [{"path": "a", "known_hash": claim, "by": other.name}]
    assert other.pushed_so_far(PUSH) == []


def test_a_deletion_is_pushed_as_one(client, work, claim):
    (work.root / "a").unlink()
    assert client.pushed(PUSH) == {"path": "a", "known_hash": claim, "by": "disk", "deleted": True}


def test_touch_chmod_and_the_same_bytes_leave_a_claim_good(client, work, claim):
    client.changes()
    os.utime(work.root / "a", (1, 1))
    (work.root / "a").chmod(0o600)
    work.put("new", TEXT).rename(work.root / "a")
    assert client.pushed_so_far(PUSH) == []


def test_a_moved_folder_invalidates_the_claims_beneath_it(client, work):
    work.put("d/e/a", "1")
    client.claim("d/e/a")
    client.changes()
    (work.root / "d").rename(work.root / "moved")
    assert client.pushed(PUSH)["deleted"]


def test_a_file_that_no_watch_covers_is_polled(client, work):
    work.put(".gitignore", "build/\n")
    work.put("build/a", "1")
    client.claim("build/a")
    client.changes()
    work.put("build/a", "2")
    assert client.pushed(PUSH)["path"] == "build/a"


def test_two_workspaces_share_a_files_claims(daemon, client, work):
    work.put("sub/a", "1")
    inner = daemon.client(work.root / "sub")
    inner.claim("a")
    client.write(path="sub/a", content="2")
    assert [(notice["path"], notice["by"]) for notice in inner.pushed_so_far(PUSH)] == [("a", client.name)]


def test_a_refusal_carries_what_the_retry_needs(client, other, work, claim):
    other.edit(path="a", old_string="0050", new_string="theirs")
    data = client.refused("stale", "write", path="a", content="mine", known_hash=claim).data
    assert "+line theirs" in data["diff"]
    other.write(path="a", content="short\n")
    assert [notice["known_hash"] for notice in client.pushed_so_far(PUSH)] == [claim, data["content_hash"]]
    data = client.refused("stale", "delete", path="a", known_hash=data["content_hash"]).data
    assert data["content"] == "short\n"
    assert client.delete(path="a", known_hash=data["content_hash"])["status"] == "deleted"


def test_a_refusal_hands_out_no_hash_without_the_text(client, work, claim):
    work.put("a", numbered(2000, "other"))
    for known_hash in (claim, "partial:" + claim, "0123456789abcdef"):
        refusal = client.refused("stale", "write", path="a", content="mine", known_hash=known_hash)
        assert refusal.data == {"kind": "stale", "path": "a"}


def test_a_rebased_edit_tells_what_was_missed(client, work, claim):
    work.put("a", "see line 0030\n" + TEXT)
    reply = client.edit(path="a", old_string="line 0030", new_string="mine", known_hash=claim)
    assert (reply["rebased"], reply["line_numbers"], reply["content_hash"]) == (True, [31], client.claim("a"))
    work.git("apply", "--reverse", "-", stdin=reply["missed"].encode())
    assert work.text("a") == TEXT.replace("line 0030", "mine")


def test_too_much_missed_or_a_file_hash_earns_a_file_hash(client, work, claim):
    work.put("a", TEXT + numbered(2000, "more"))
    reply = client.edit(path="a", start_line=1, end_line=1, new_string="1", known_hash=claim)
    assert (reply["rebased"], reply.keys() & {"missed", "content_hash"}) == (True, set())
    work.put("a", "top\n" + work.text("a"))
    assert "content_hash" not in client.edit(
        path="a", old_string="line 0002 says something\n", known_hash=reply["file_hash"]
    )
    assert work.text("a").startswith("top\n1\nline 0003")


@pytest.mark.parametrize(
    ("kind", "edit"),
    [
        ("stale", {"old_string": "line 0030"}),
        ("stale", {"start_line": 29, "end_line": 31}),
        ("stale", {"old_string": "added"}),
        ("stale", {"start_line": 61, "end_line": 61}),
        ("stale", {"old_string": "line 005", "replace_all": True}),
        ("stale", {"old_string": "line 0001", "on_stale": "reject"}),
        ("ambiguous", {"old_string": "line 003"}),
        ("no_match", {"old_string": "nowhere"}),
    ],
)
def test_what_cannot_be_rebased_is_refused(client, work, claim, kind, edit):
    theirs = TEXT.replace("0030 says", "0030 SAYS") + "added line 005\n"
    work.put("a", theirs)
    client.refused(kind, "edit", path="a", new_string="mine", known_hash=claim, **edit)
    assert work.text("a") == theirs


def test_a_scope_moves_with_its_lines(client, work, claim):
    work.put("a", "says\n" + TEXT)
    scoped = {"old_string": "says", "new_string": "!", "start_line": 2, "end_line": 3, "replace_all": True}
    assert client.edit(path="a", known_hash=claim, **scoped)["line_numbers"] == [3, 4]


def test_a_write_merges_unless_both_changed_a_line(client, work, claim):
    work.put("a", TEXT.replace("0050", "theirs"))
    merge = {"path": "a", "known_hash": claim, "on_stale": "rebase"}
    client.refused("stale", "write", content=TEXT.replace("0050", "mine"), **merge)
    assert "+line theirs" in client.write(content=TEXT.replace("0049", "mine"), **merge)["missed"]
    assert work.text("a") == TEXT.replace("0050", "theirs").replace("0049", "mine")


def test_without_a_claim_only_a_read_clears_the_guard(client, work, claim):
    work.put("a", "# theirs\n" + TEXT)
    client.edit(path="a", old_string="0002", new_string="2")
    client.write(path="a", content="end\n", append=True)
    client.edit_preview(path="a", old_string="line")
    client.grep(pattern="line")
    for _ in range(2):
        client.refused("stale", "write", path="a", content="mine")
    client.refused("stale", "edit", path="a", old_string="says", start_line=5, end_line=5)
    client.refused("stale", "batch_edit", path="a", edits=[[None, "x", 1, 1]])
    client.refused("stale", "apply", ops=[{"op": "delete", "path": "a"}])
    client.read(path="a", limit=1)
    assert client.write(path="a", content="mine")["status"] == "updated"


def test_ones_own_changes_never_trip_the_guard(client, claim):
    client.edit(path="a", old_string="0002", new_string="2")
    client.str_replace_in_text_file(file_path="a", old_str="0003", new_str="3")
    client.undo()
    client.edit(path="a", start_line=1, end_line=1)
    client.delete(path="a")
    assert client.write(path="a", content="mine")["status"] == "created"


def test_finding_a_file_gone_clears_the_guard(client, work, claim):
    (work.root / "a").unlink()
    assert client.refused("stale", "write", path="a", content="mine").data["deleted"]
    client.refused("not_found", "read", path="a")
    assert client.write(path="a", content="mine")["status"] == "created"


def test_a_hash_that_goes_stale_while_its_reply_is_made_is_still_invalidated(client, other, work):
    work.put("a", numbered(20_000))
    for n in range(1, 25):
        reading = client.send("read", {"path": "a", "max_size": 1 << 20, "line_numbers": True})
        written = other.edit(path="a", start_line=n, end_line=n, new_string="x")["file_hash"]
        given = client.result(reading)["content_hash"]
        assert written.endswith(given) or client.pushed_so_far(PUSH)[-1]["known_hash"] == given


def test_a_symlink_can_be_deleted_under_the_claim_that_reading_it_gave(client, work, claim):
    (work.root / "link").symlink_to("a")
    assert client.delete(path="link", known_hash=client.claim("link"))["status"] == "deleted"


@pytest.mark.parametrize("theirs", ["x1!\nx2\nx3\nx4\n", "x1\nx\nx2\nx3\nx\nx4!\n"])
def test_matches_just_outside_a_scope_do_not_stop_replace_all(client, work, theirs):
    work.put("a", "x1\nx2\nx3\nx4\n")
    edit = {"old_string": "x", "new_string": "y", "replace_all": True, "known_hash": client.claim("a")}
    work.put("a", theirs)
    client.edit(path="a", start_line=2, end_line=3, **edit)
    assert work.text("a") == theirs.replace("x2\nx3", "y2\ny3")


@pytest.mark.parametrize("theirs", ["x0\nx1\nx2\n", "x1\nx\nx2\n", "x1\nx2\nx3\n"])
def test_a_new_match_anywhere_stops_an_unscoped_replace_all(client, work, theirs):
    work.put("a", "x1\nx2\n")
    claim = client.claim("a")
    work.put("a", theirs)
    client.refused("stale", "edit", path="a", old_string="x", replace_all=True, known_hash=claim)


def test_the_guard_and_a_claim_both_follow_a_move(client, work, claim):
    move, edit = {"op": "move", "path": "a", "to": "b"}, {"op": "edit", "path": "b", "start_line": 1, "end_line": 1}
    assert client.apply(ops=[move, edit | {"known_hash": claim}], dry_run=True)["status"] == "would_apply"
    work.put("a", "theirs\n" + TEXT)
    client.refused("stale", "apply", ops=[move, edit])
    client.apply(ops=[move])
    client.refused("stale", "write", path="b", content="mine")
