import itertools
import os
import subprocess
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.shell import repository, shell
from support.wire import Refused
from support.work import Work, numbered

TEXT = numbered(30)


def test_an_entry_says_who_when_how_and_what(client, work):
    work.put("a", "1\n")
    change = client.edit(path="a", old_string="1", new_string="2")["change_id"]
    (entry,) = client.history(show_diff=True)["entries"]
    assert abs(datetime.fromisoformat(entry.pop("time")) - datetime.now(UTC)).days == 0
    file = {"path": "a", "status": "updated", "diff": "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-1\n+2\n"}
    assert entry == {"change_id": change, "by": client.name, "method": "edit", "files": [file]}


def test_history_filters_and_keeps_to_the_callers_reach(daemon, client, other, work):
    first = client.apply(ops=[{"op": "write", "path": path, "content": ""} for path in ("sub/a", "sub2")])["change_id"]
    second = other.write(path="b", content="")["change_id"]

    def ids(**filters):
        return [entry["change_id"] for entry in client.history(**filters)["entries"]]

    assert (ids(), ids(limit=1), ids(path="sub"), ids(client=other.name)) == (
        [second, first],
        [second],
        [first],
        [second],
    )
    assert (ids(change_id=first), ids(change_id="' OR 1"), ids(path="su")) == ([first], [], [])
    inner = daemon.client(work.root / "sub")
    assert [entry["files"] for entry in inner.history()["entries"]] == [[{"path": "a", "status": "created"}]]
    inner.refused("not_found", "undo", change_id=second)
    inner.refused("outside_root", "undo", change_id=first)


def test_undo_steps_back_and_an_undo_can_be_undone(client, other, work):
    work.put("a", TEXT)
    first = client.edit(path="a", old_string="0010", new_string="first")["change_id"]
    client.edit(path="a", start_line=20, end_line=20)
    other.edit(path="a", old_string="0021", new_string="theirs\n")
    theirs = TEXT.replace("0021", "theirs\n")
    assert client.undo(dry_run=True)["status"] == "would_undo"
    client.undo()
    undo = client.undo()
    assert (undo["undid"], work.text("a")) == ([first], theirs)
    client.refused("not_found", "undo")
    client.refused("not_found", "undo", change_id=first)
    client.undo(change_id=undo["change_id"])
    assert work.text("a") == theirs.replace("0010", "first")
    assert client.undo()["undid"] == [first]


def test_a_conflict_changes_nothing_and_names_the_change_in_the_way(client, other, work):
    work.put("a", TEXT)
    client.apply(
        ops=[
            {"op": "write", "path": "b", "content": ""},
            {"op": "edit", "path": "a", "start_line": 5, "end_line": 5, "new_string": "mine"},
        ]
    )
    other.edit(path="a", old_string="0020", new_string="harmless")
    culprit = other.edit(path="a", old_string="mine", new_string="theirs")["change_id"]
    other.edit(path="a", old_string="0025", new_string="later")
    refusal = client.refused("stale", "undo")
    assert (refusal.data["change_id"], other.name in refusal.message, work.names()) == (culprit, True, ["a", "b"])


def test_a_created_file_that_someone_added_to_is_not_removed(client, other, work):
    client.write(path="a", content="mine\n")
    other.write(path="a", content="theirs\n", append=True)
    client.refused("stale", "undo")
    assert work.text("a") == "mine\ntheirs\n"


def test_all_of_one_clients_work_goes_including_its_undos_of_others(client, other, work):
    work.put("a", TEXT)
    work.put("run", "x").chmod(0o750)
    (work.root / "link").symlink_to("run")
    theirs = other.edit(path="a", old_string="0020", new_string="theirs")["change_id"]
    client.undo(change_id=theirs)
    client.edit(path="a", old_string="0001", new_string="taken back")
    client.undo()
    client.edit(path="a", old_string="0010", new_string="first")
    client.edit(path="a", old_string="first", new_string="second")
    for name in ("link", "run"):
        client.delete(path=name)
    client.write(path="new", content="")
    client.refused("invalid_params", "undo", client=client.name, change_id=theirs)
    other.undo(client=client.name)
    assert (work.names(), work.text("a")) == (["a", "link", "run"], TEXT.replace("0020", "theirs"))
    assert ((work.root / "run").stat().st_mode & 0o777, os.readlink(work.root / "link")) == (0o750, "run")
    other.refused("not_found", "undo", client=client.name)


def test_each_stray_command_is_one_change_that_can_be_undone(client, work):
    work.git("init")
    work.put("a", "committed\n")
    work.git("add", "a")
    work.put("a", TEXT)
    client.read(path="a")
    for command in ("rm a", "sed -i s/line/LINE/ a", "git checkout .", "echo oops > a"):
        subprocess.run(command, shell=True, cwd=work.root, check=True, capture_output=True)
        (entry,) = client.history(limit=1)["entries"]
        assert client.undo(anyone=True)["undid"] == [entry["change_id"]]
        assert (entry["by"], work.text("a")) == ("disk", TEXT)


def snapshot(work):
    return {name: (work.data(name), (work.root / name).stat().st_mode) for name in work.names()}


def test_undoing_any_changes_in_reverse_restores_every_byte(daemon, tmp_path):
    folders = itertools.count()
    names, texts = st.sampled_from(["a", "b", "d/c", "e"]), st.sampled_from(["", "x", "x\nx\n", "é\r\n", "\n"])
    ops = st.one_of(
        st.fixed_dictionaries({"op": st.just("write"), "path": names, "content": texts, "append": st.booleans()}),
        st.fixed_dictionaries(
            {
                "op": st.just("edit"),
                "path": names,
                "old_string": st.just("x"),
                "new_string": texts,
                "replace_all": st.just(True),
            }
        ),
        st.fixed_dictionaries({"op": st.just("delete"), "path": names}),
        st.fixed_dictionaries({"op": st.just("move"), "path": names, "to": names}),
    )

    @settings(max_examples=60)
    @given(st.lists(st.lists(ops, min_size=1, max_size=3), min_size=3, max_size=10))
    def check(changes):
        work = Work(tmp_path / str(next(folders)))
        work.put("a", b"x \xe9\r\nx\n").chmod(0o700)
        work.put("b", "x\r\ny".encode("utf-16"))
        work.put("e", b"\0x")
        client, earlier = daemon.client(work.root), []
        for change in changes:
            before = snapshot(work)
            try:
                earlier += [before] * ("change_id" in client.apply(ops=change))
            except Refused:
                assert snapshot(work) == before
        for before in reversed(earlier):
            client.undo()
            assert snapshot(work) == before
        client.close()

    check()


def test_a_rebased_undo_restores_bytes_whatever_the_versions_declare(client, other, work):
    work.put("a", b"# coding: latin-1\nx = 1\ncaf\xe9 = 2\nz = 3\n")
    client.edit(path="a", start_line=1, end_line=1)
    other.edit(path="a", old_string="z = 3", new_string="z = 4")
    client.undo()
    assert work.data("a") == b"# coding: latin-1\nx = 1\ncaf\xe9 = 2\nz = 4\n"


def test_undoing_a_move_brings_the_very_file_back(client, work):
    inode = work.put("a", "1").stat().st_ino
    os.link(work.root / "a", work.root / "link")
    client.apply(ops=[{"op": "move", "path": "a", "to": "d/b"}])
    client.undo()
    assert (work.names(), (work.root / "a").stat().st_ino) == (["a", "link"], inode)


def edit(client, path, old, new):
    return client.edit(path=path, old_string=old, new_string=new)["change_id"]


def move(client, path, to):
    return client.apply(ops=[{"op": "move", "path": path, "to": to}])["change_id"]


def test_an_undo_of_some_paths_leaves_the_rest_of_the_change_to_be_undone(client, work):
    change = client.apply(ops=[{"op": "write", "path": path, "content": path} for path in ("a", "d/b")])["change_id"]
    client.write(path="later", content="")
    first = client.undo(paths=["d"])
    (entry,) = client.history(change_id=change)["entries"]
    assert (first["undid"], work.names(), "undone" in entry) == ([change], ["a", "later"], False)
    assert [file.get("undone") for file in entry["files"]] == [None, True]
    client.refused("not_found", "undo", paths=["d"])
    client.undo(change_id=first["change_id"])
    assert work.names() == ["a", "d/b", "later"]
    client.undo(change_id=change, paths=["a"])
    client.undo(client=client.name)
    assert (work.names(), client.history(change_id=change)["entries"][0]["undone"]) == ([], True)


def test_since_keeps_a_clients_earlier_work(client, other, work):
    work.put("a", TEXT)
    edit(client, "a", "0001", "early")
    point = edit(client, "a", "0010", "late")
    edit(other, "a", "0020", "theirs")
    edit(client, "a", "0030", "later")
    other.undo(client=client.name, since=point)
    assert work.text("a") == TEXT.replace("0001", "early").replace("0020", "theirs")
    client.undo(anyone=True, since=point)
    assert work.text("a") == TEXT.replace("0001", "early")


def test_since_commit_takes_uncommitted_work_even_if_other_work_was_committed_later(daemon, work):
    repository(work, {"a": TEXT, "b": TEXT})
    client = daemon.client(work.root)
    edit(client, "a", "0001", "uncommitted")
    edit(client, "b", "0001", "committed")
    work.git("commit", "-qm", "only b", "b")
    edit(client, "b", "0010", "uncommitted")
    client.undo(client=client.name, since="commit")
    assert (work.git("status", "-s"), "committed" in work.text("b")) == (b"", True)


def test_all_conflicts_are_listed_and_can_be_left_hunk_by_hunk(client, other, work):
    for name in "abc":
        work.put(name, TEXT)
        client.batch_edit(path=name, edits=[["0005", "mine"], ["0025", "also mine"]])
    client.write(path="new", content="mine\n")
    edit(other, "a", "0015", "harmless")
    culprits = {name: edit(other, name, "line mine", "theirs") for name in "ab"}
    culprits["new"] = other.write(path="new", content="theirs\n", append=True)["change_id"]
    conflicts = [{"path": name, "change_id": id, "by": other.name} for name, id in reversed(culprits.items())]
    assert client.refused("stale", "undo", client=client.name).data["conflicts"] == conflicts
    reply = client.undo(client=client.name, skip_conflicts=True)
    assert (reply["conflicts"], len(reply["undid"])) == (conflicts, 1)
    assert [work.text(name) for name in ("b", "c", "new")] == [
        TEXT.replace("line 0005", "theirs"),
        TEXT,
        "mine\ntheirs\n",
    ]


def test_undo_follows_a_file_that_others_have_moved(client, other, work):
    work.put("a", TEXT)
    client.checkpoint()
    edit(client, "a", "0005", "mine")
    move(other, "a", "b")
    shell(work, "mkdir d; mv b d/c")
    edit(other, "d/c", "0020", "theirs")
    client.undo()
    assert (work.names(), work.text("d/c")) == (["d/c"], TEXT.replace("0020", "theirs"))


def test_undo_of_a_move_is_refused_if_the_old_name_is_taken(client, other, work):
    work.put("a", "moved")
    move(client, "a", "b")
    culprit = other.write(path="a", content="new")["change_id"]
    assert client.refused("stale", "undo").data["change_id"] == culprit
    assert (work.text("a"), work.text("b")) == ("new", "moved")


def test_undo_of_a_folders_move_brings_back_what_is_not_on_record_too(client, other, work):
    work.put("d/a", TEXT)
    work.put("d/.env", "secret")
    move(client, "d", "e")
    edit(other, "e/a", "0005", "theirs")
    client.undo()
    assert (work.names(), work.text("d/a")) == (["d/.env", "d/a"], TEXT.replace("0005", "theirs"))
    assert not (work.root / "e").exists()


def test_undo_goes_over_a_file_that_became_a_folder_unless_others_have_filled_it(client, other, work):
    work.put("a", "file")
    client.delete(path="a")
    client.write(path="a/b", content="mine")
    theirs = other.write(path="a/c", content="theirs")["change_id"]
    assert client.refused("stale", "undo", client=client.name).data["change_id"] == theirs
    other.undo()
    client.undo(client=client.name)
    assert (work.names(), work.text("a")) == (["a"], "file")


@pytest.mark.parametrize("second_root", [".", "sub"])
def test_racing_undos_take_a_change_back_once(daemon, client, work, second_root):
    work.put("sub/a", TEXT)
    racers = [daemon.client(work.root / root) for root in (".", second_root) * 2]
    for number in range(5):
        # Nothing but the record shows that a change of mode has been undone, so a second undo would go through.
        client.checkpoint()
        os.chmod(work.root / "sub/a", 0o700 + number)
        change = client.history(limit=1)["entries"][0]["change_id"]
        sent = [(racer, racer.send("undo", {"change_id": change})) for racer in racers]
        replies = [racer.receive(lambda message, number=number: message.get("id") == number) for racer, number in sent]
        assert sorted(reply.get("error", {}).get("data", {}).get("kind", "") for reply in replies) == [
            "",
            *["not_found"] * 3,
        ]


@pytest.mark.parametrize(("count", "is_refused"), [(17, False), (19, True)])
def test_an_undo_has_a_size_limit_that_every_file_counts_towards(own_daemon, work, count, is_refused):
    client = own_daemon.configure("[limits]\nfile_bytes = 1000\n").start().client(work.root)
    client.apply(ops=[{"op": "write", "path": f"f{n}", "content": f"{n:03}" * 300} for n in range(count)])
    client.refused("too_large", "undo") if is_refused else client.undo()
    assert len(work.names()) == (count if is_refused else 0)


def test_the_command_line_takes_paths_after_a_client(daemon, client, work):
    for name in ("a", "0123456789"):
        client.write(path=name, content="")
    assert daemon.cli("undo", "--client", "alpha", "a", cwd=work.root).returncode == 0
    assert work.names() == ["0123456789"]
    assert (daemon.cli("undo", "0123456789", cwd=work.root).returncode, work.names()) == (0, [])
