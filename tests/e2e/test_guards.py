"""A hash is not a sight of the text: who may replace a whole file, and whose line numbers count."""

import pytest

from support.work import numbered

TEXT = numbered(60)
MINE = {"path": "a", "content": "mine\n"}


def line(number, new="mine"):
    return {"start_line": number, "end_line": number, "new_string": new}


@pytest.fixture
def claim(client, work):
    work.put("a", TEXT)
    return client.claim("a")


@pytest.fixture
def behind(claim, other):
    """Someone else has changed lines 10 and 50 since the client read the file."""
    other.batch_edit(path="a", edits=[["line 0010", "theirs 10"], ["line 0050", "theirs 50"]])
    return claim


@pytest.mark.parametrize(
    "earn",
    [
        lambda client: client.edit(path="a", old_string="line 0030", new_string="x")["file_hash"],
        lambda client: client.write(path="a", content="x\n", append=True)["file_hash"],
        lambda client: client.read(path="a", limit=1)["file_hash"],
        lambda client: client.read(path="a", limit=20)["coverage_token"],
        lambda client: client.apply(patch="--- a\n+++ a\n@@\n-line 0030 says something\n+x\n")["files"][0]["file_hash"],
    ],
    ids=["edit", "append", "one line", "half of the changes", "patch"],
)
def test_no_hash_for_unseen_text_permits_a_whole_change(client, work, behind, earn):
    hash = earn(client)
    for claim in ({}, {"known_hash": hash}):
        client.refused("stale", "write", **MINE, **claim)
        client.refused("stale", "write", **MINE, **claim, on_stale="rebase")
        client.refused("stale", "delete", path="a", **claim)
        client.refused("stale", "apply", ops=[{"op": "write", **MINE, **claim}])
    client.refused("stale", "write_text_file", file_path="a", content="", overwrite=True)
    client.refused("stale", "apply", patch="*** Begin Patch\n*** Delete File: a\n*** End Patch\n")
    assert "theirs 50" in work.text("a")


def test_a_rebase_from_a_version_that_was_never_seen_is_refused(client, other, work, behind):
    hash = client.read(path="a", limit=1)["file_hash"]
    other.edit(path="a", old_string="line 0030", new_string="theirs 30")
    client.refused("stale", "write", path="a", content="mine\n" + TEXT, known_hash=hash, on_stale="rebase")
    assert client.edit(path="a", old_string="line 0001", new_string="x", known_hash=hash)["stale"]
    client.refused("stale", "write", **MINE)


def test_a_rebase_from_a_version_that_was_seen_gets_through_and_catches_up(client, work, behind):
    reply = client.write(path="a", content="mine\n" + TEXT, known_hash=behind, on_stale="rebase")
    assert "+theirs 50" in reply["missed"]
    assert client.write(**MINE)["status"] == "updated"


def test_parts_that_cover_the_changes_add_up_across_further_changes(client, other, behind):
    client.read(path="a", offset=10, limit=1)
    other.edit(path="a", old_string="line 0020", new_string="theirs 20")
    client.edit(path="a", old_string="line 0040", new_string="mine 40")
    client.read(path="a", offset=50, limit=1)
    client.refused("stale", "write", **MINE)
    client.read(path="a", offset=20, limit=1)
    assert client.write(**MINE)["status"] == "updated"


def test_a_long_change_is_covered_by_several_pages(client, other, claim):
    other.write(path="a", content=numbered(40, "theirs"), append=True)
    client.read(path="a", offset=81, limit=20)
    client.refused("stale", "delete", path="a")
    client.read(path="a", offset=61, limit=20)
    assert client.delete(path="a")["status"] == "deleted"


def test_a_removal_is_shown_by_the_lines_around_it(client, other, claim):
    other.edit(path="a", **line(30, ""))
    client.read(path="a", limit=29)
    client.refused("stale", "write", **MINE)
    client.read(path="a", offset=30, limit=1)
    assert client.write(**MINE)["status"] == "updated"


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_parts_cover_changes_in_any_encoding(client, work, encoding):
    text = "# coding: cp1252 é\n" + TEXT
    work.put("a", text.encode(encoding))
    client.read(path="a")
    work.put("a", text.replace("line 0010", "thé").replace("line 0050", "café").encode(encoding))
    client.read(path="a", offset=11, limit=1)
    client.refused("stale", "delete", path="a")
    client.read(path="a", offset=51, limit=1)
    assert client.delete(path="a")["status"] == "deleted"


def test_a_client_is_behind_only_while_the_bytes_differ(client, other, work, behind):
    assert client.edit(path="a", old_string="line 0030", new_string="x")["stale"]
    other.undo()
    assert "stale" not in client.edit(path="a", **line(31))
    assert client.write(**MINE)["status"] == "updated"


def test_a_refusals_diff_lifts_nothing_but_its_hash_does(client, behind):
    refusal = client.refused("stale", "write", **MINE, known_hash=behind)
    assert "theirs 10" in refusal.data["diff"] and "overwrite" not in refusal.message
    client.refused("stale", "write", **MINE)
    assert client.write(**MINE, known_hash=refusal.data["content_hash"])["status"] == "updated"


def test_overwrite_is_named_only_when_the_changes_are_too_large_to_show(client, other, work, behind):
    assert "overwrite" not in client.refused("stale", "delete", path="a").message
    other.write(path="a", content=numbered(2000, "more"), append=True)
    assert "overwrite" in client.refused("stale", "delete", path="a").message
    assert "overwrite" in client.refused("stale", "write", **MINE, known_hash=behind).message
    assert client.write(**MINE, known_hash=behind, on_stale="overwrite")["status"] == "updated"
    work.put("a", "again\n")
    assert client.delete(path="a", on_stale="overwrite")["status"] == "deleted"


def test_the_hash_of_a_rebase_without_missed_lifts_neither_guard(client, other, claim):
    other.edit(path="a", old_string="line 0001", new_string=numbered(2000, "more") + "line 0001")
    hash = client.edit(path="a", **line(2), known_hash=claim)["file_hash"]
    client.refused("stale", "write", **MINE, known_hash=hash)
    client.refused("stale", "edit", path="a", **line(3), known_hash=hash)
    client.refused("stale", "edit", path="a", **line(3))
    client.read(path="a", limit=2000)
    assert client.write(**MINE)["status"] == "updated"


def test_an_append_under_a_stale_claim_earns_no_sight(daemon, work, behind):
    fresh = daemon.client(work.root)
    hash = fresh.write(path="a", content="x\n", append=True, known_hash=behind)["file_hash"]
    fresh.refused("stale", "write", **MINE, known_hash=hash)


def test_the_guards_follow_a_move(client, behind):
    client.apply(ops=[{"op": "move", "path": "a", "to": "b"}])
    client.refused("stale", "write", path="b", content="")
    client.refused("stale", "edit", path="b", **line(1))
    client.read(path="b", offset=10, limit=41)
    assert client.write(path="b", content="")["status"] == "updated"


def test_a_current_file_hash_still_guards_a_file_that_is_only_checked(client, behind):
    hashes = {"a": client.read(path="a", limit=1)["file_hash"]}
    assert client.apply(ops=[{"op": "write", "path": "b", "content": ""}], known_hashes=hashes)["status"] == "applied"


LISTINGS = {
    "grep": lambda client: client.grep(pattern="def two"),
    "search": lambda client: client.search(query="two"),
    "outline": lambda client: client.read(path="m.py", outline=True),
    "preview": lambda client: client.edit_preview(path="m.py", old_string="def two"),
}


@pytest.mark.parametrize("listing", LISTINGS.values(), ids=LISTINGS)
def test_line_numbers_from_a_listing_are_guarded_until_the_next_one(client, other, work, listing):
    work.put("m.py", "def one(): pass\ndef two(): pass\n")
    listing(client)
    other.edit(path="m.py", old_string="def one", new_string="import os\ndef one")
    client.refused("stale", "edit", path="m.py", **line(2))
    hash = client.edit(path="m.py", old_string="one", new_string="uno")["file_hash"]
    client.refused("stale", "edit", path="m.py", **line(2), known_hash=hash)
    listing(client)
    client.edit(path="m.py", **line(3, "def dos(): pass"))
    assert work.text("m.py") == "import os\ndef uno(): pass\ndef dos(): pass\n"


@pytest.mark.parametrize("listing", LISTINGS.values(), ids=LISTINGS)
def test_only_a_read_lifts_the_guard_that_a_read_started(client, work, listing):
    work.put("m.py", "def two(): pass\n")
    client.read(path="m.py")
    work.put("m.py", "import os\ndef two(): pass\n")
    listing(client)
    client.refused("stale", "edit", path="m.py", **line(2))


def test_a_grep_without_line_numbers_starts_no_guard(client, work):
    work.put("a", TEXT)
    client.grep(pattern="line", output="count")
    work.put("a", "top\n" + TEXT)
    assert client.edit(path="a", **line(1))["status"] == "edited"


def test_new_numbers_are_not_taken_for_those_of_an_old_claim(client, work, claim):
    work.put("a", "top\n" + TEXT)
    assert client.grep(pattern="line 0020")["files"][0]["lines"][0].startswith("21:")
    client.refused("stale", "edit", path="a", **line(21), known_hash=claim)
    work.put("a", TEXT + "end\n")
    client.refused("stale", "edit", path="a", **line(21), known_hash=claim)
    client.grep(pattern="line 0020")
    assert client.edit(path="a", **line(20), known_hash=claim)["rebased"]


@pytest.mark.parametrize("theirs", ["", "theirs\n"])
@pytest.mark.parametrize("as_map", [False, True])
def test_each_ops_numbers_are_those_of_its_claim_even_among_equal_lines(client, work, theirs, as_map):
    work.put("a", "x\n" * 5)
    hash = client.claim("a")
    work.put("a", theirs + "x\n" * 5)
    op = {"op": "edit", "path": "a"} | ({} if as_map and not theirs else {"known_hash": hash})
    ops = [op | line(1, "x\nx\nA"), op | line(2, ""), op | line(4, "D"), op | {"old_string": "A", "new_string": "B"}]
    reply = client.apply(ops=ops, known_hashes={"a": hash} if as_map and not theirs else None)
    assert work.text("a") == theirs + "x\nx\nB\nx\nD\nx\n"
    assert reply["files"][0].get("rebased", False) == bool(theirs)


def test_two_ops_on_one_claimed_line_overlap(client, work, claim):
    op = {"op": "edit", "path": "a", "known_hash": claim}
    assert client.refused("overlap", "apply", ops=[op | line(3, "x"), op | line(3, "y")]).data["index"] == 1


def test_an_ops_numbers_hold_after_a_move_or_a_whole_write(client, work, claim):
    edit = {"op": "edit", "path": "b", "known_hash": claim}
    write = {"op": "write", "path": "b", "content": "top\n" + TEXT}
    client.apply(ops=[{"op": "move", "path": "a", "to": "b"}, write, edit | line(1)])
    assert work.text("b").startswith("top\nmine\nline 0002")
