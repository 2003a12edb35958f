"""The plugins' part of the protocol, with the test in the editor's place."""

import hashlib
import os
import time

import pytest

from lsp.raw import RawEditor
from support.leases import leased, until_wanted
from support.wire import Refused

TEXT = "one\ntwo\nthree\n"
TYPED = "one typed\ntwo\nthree\n"
EDIT = {"path": "a.txt", "old_string": "three", "new_string": "3"}


def time_of(file):
    return str(file.stat().st_mtime_ns)


@pytest.fixture
def file(plugin, work):
    """It was modified before the daemon heard of it."""
    file = work.put("a.txt", TEXT)
    plugin.open(file, TYPED, modified=True, fileTime=time_of(file))
    return file


def refusal(client, number):
    with pytest.raises(Refused) as caught:
        client.result(number)
    return caught.value


def test_an_edit_goes_to_the_buffer_and_without_the_typing_to_the_disk(plugin, client, other, work, file):
    other.claim("a.txt")
    number = client.send("edit", {**EDIT, "known_hash": client.claim("a.txt")})
    assert plugin.take_edit(file, TYPED) == "one typed\ntwo\n3\n"
    reply = client.result(number)
    assert (reply["on_disk"], work.text("a.txt")) == (True, "one\ntwo\n3\n")
    assert plugin.pushed("editd/accept")["fileDigest"] == hashlib.sha256(work.data("a.txt")).hexdigest()
    mark = {"firstLine": 2, "lastLine": 2, "by": client.name, "changeId": reply["change_id"]}
    assert plugin.pushed("editd/marks")["marks"] == [mark]
    assert other.pushed("claims/invalidated")["by"] == client.name
    assert client.pushed_so_far("claims/invalidated") == []


def test_an_edit_that_meets_typing_is_planned_again(plugin, client, file):
    number = client.send("edit", EDIT)
    for _ in range(10):
        request = plugin.asked("editd/edit")
        plugin.type(file, "top\n", (0, 0), modified=True)
        plugin.post(id=request["id"], result={"applied": False})
    assert plugin.take_edit(file, "top\n" * 10 + TYPED) == "top\n" * 10 + "one typed\ntwo\n3\n"
    assert client.result(number)["line_numbers"] == [13]


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        ({"error": {"code": 1, "message": "no"}}, "unsaved"),
        ({"error": 7}, "unsaved"),
        ({"result": "perhaps"}, "editor_timeout"),
        (None, "editor_timeout"),
    ],
)
def test_an_edit_that_is_not_confirmed_leaves_the_disk_alone(plugin, client, work, file, answer, kind):
    number = client.send("edit", EDIT)
    request = plugin.asked("editd/edit")
    if answer:
        plugin.post(id=request["id"], **answer)
    else:
        plugin.close()
    assert (refusal(client, number).kind, work.text("a.txt")) == (kind, TEXT)


def test_an_editor_that_hangs_holds_up_only_changes_to_its_unsaved_files(plugin, client, other, work, file):
    plugin.open(clean := work.put("b.txt", TEXT), TEXT, fileTime=time_of(clean))
    number = client.send("edit", EDIT)
    request = plugin.asked("editd/edit")
    assert other.read(path="a.txt")["content"] == TYPED
    other.edit(**{**EDIT, "path": "b.txt"})
    assert refusal(client, number).kind == "editor_timeout"
    plugin.post(id=request["id"], result={"applied": False})
    plugin.settle()


def test_a_buffer_whose_file_changed_while_it_was_away_keeps_edits_off_the_disk(plugin, client, work):
    plugin.open(file := work.put("a.txt", TEXT + "new\n"), TYPED, modified=True, fileTime="1")
    assert "Behind the disk" in plugin.diagnostics(bool)[0][2]
    number = client.send("edit", EDIT)
    plugin.take_edit(file, TYPED)
    assert client.result(number)["on_disk"] is False


def open_as_the_file_changes(plugin, file, text, modified):
    """A lease holds up the daemon's first read of the file, so the change comes between the opening and that read."""
    os.utime(file, (1e9, 1e9))
    with leased(file) as held:
        plugin.open(file, text, modified=modified, fileTime=time_of(file))
        until_wanted(held)
        held.write("new\n")


def test_a_buffer_whose_file_changes_just_as_it_is_opened_is_reloaded(plugin, work):
    open_as_the_file_changes(plugin, file := work.put("a.txt", TEXT), TEXT, modified=False)
    assert plugin.asked("editd/reload")["params"]["fileDigest"] == hashlib.sha256(file.read_bytes()).hexdigest()


def test_unsaved_text_is_not_saved_over_a_change_that_came_just_as_it_was_opened(plugin, client, work):
    open_as_the_file_changes(plugin, file := work.put("a.txt", TEXT), TYPED, modified=True)
    assert "Behind the disk" in plugin.diagnostics(bool)[0][2]
    number = client.send("edit", EDIT)
    plugin.take_edit(file, TYPED)
    assert (client.result(number)["on_disk"], work.text("a.txt")) == (False, TEXT + "new\n")


def test_a_change_that_crosses_the_first_keystroke_is_merged_into_the_buffer(plugin, client, work):
    plugin.open(file := work.put("a.txt", TEXT), TEXT, fileTime=time_of(file))
    client.edit(**EDIT)
    request = plugin.asked("editd/reload")
    plugin.type(file, TYPED, modified=True)
    plugin.post(id=request["id"], result={"applied": False})
    assert plugin.take_edit(file, TYPED) == "one typed\ntwo\n3\n"
    assert plugin.pushed("editd/accept")["fileDigest"] == request["params"]["fileDigest"]


def test_two_editors_with_the_same_unsaved_text_both_get_the_edit(daemon, plugin, client, work, file):
    second = RawEditor(daemon).start(work.root, "second", experimental={"editd": {}})
    second.open(file, TYPED, modified=True)
    number = client.send("edit", EDIT)
    assert plugin.take_edit(file, TYPED) == second.take_edit(file, TYPED)
    assert client.result(number)["on_disk"] is False


def test_text_that_the_buffer_would_save_in_another_encoding_is_refused(client, file):
    client.refused("encoding", "edit", **{**EDIT, "new_string": "é"}, encoding="latin-1")


def test_history_and_undo_reach_a_file_outside_the_editors_folders(daemon, client, work):
    editor, uri = RawEditor(daemon).start(None, experimental={"editd": {}}), work.put("a.txt", TEXT).as_uri()
    client.edit(**EDIT)
    (entry,) = editor.result(editor.send("editd/history", {"uri": uri}))["entries"]
    assert "+3\n" in entry["files"][0]["diff"]
    editor.result(editor.send("editd/undo", {"uri": uri, "changeId": entry["change_id"]}))
    assert work.text("a.txt") == TEXT
    editor.refused("not_found", "editd/undo", uri=uri, changeId=entry["change_id"])


def test_a_refusal_advises_only_what_an_editor_can_do(plugin, client, work):
    uri = work.put("b.txt", TEXT).as_uri()
    first, _ = (client.write(path="b.txt", content=text)["change_id"] for text in ("one\n", "two\n"))
    assert "set skip_conflicts" in client.refused("stale", "undo", change_id=first).message
    refusal = plugin.refused("stale", "editd/undo", uri=uri, changeId=first)
    assert refusal.message.endswith("is in the way. Undo that first, or edit the file.")


def test_the_agents_of_the_workspace_are_named(daemon, plugin, client, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    daemon.client(elsewhere, "far")
    assert plugin.pushed("editd/agents") == {"agents": [client.name]}
    client.close()
    assert plugin.pushed("editd/agents") == {"agents": []}


def test_an_edit_names_its_footing_and_waits_for_an_editor_that_is_still_typing(own_daemon, work):
    daemon = own_daemon.configure("[daemon]\neditor_timeout_s = 1").start()
    client, plugin = daemon.client(work.root), RawEditor(daemon).start(work.root, experimental={"editd": {}})
    plugin.open(file := work.put("a.txt", TEXT), TYPED, modified=True)
    number = client.send("edit", EDIT)
    request = plugin.asked("editd/edit")
    assert request["params"]["footing"] == {"breaks": 3, "lines": [{"line": 2, "text": "three"}]}
    while time.time() < request["params"]["deadline"] / 1000 + 0.6:
        plugin.type(file, "x", (0, 0), modified=True)
    plugin.type(file, "3", (2, 0), (2, 5), modified=True)
    plugin.post(id=request["id"], result={"applied": True})
    assert client.result(number)["source"] == "buffer"
    assert client.read(path="a.txt")["content"].endswith("xone typed\ntwo\n3\n")


def test_a_buffer_that_says_what_it_began_from_catches_up_or_is_warned(plugin, work):
    plugin.open(file := work.put("a.txt", TEXT + "new\n"), TYPED, modified=True, savedText=TEXT)
    assert plugin.take_edit(file, TYPED) == TYPED + "new\n"
    plugin.open(clash := work.put("b.txt", "1\ntwo\nthree\n"), TYPED, modified=True, savedText=TEXT)
    plugin.receive(lambda message: message["params"].get("behind") and message["params"]["uri"] == clash.as_uri())
