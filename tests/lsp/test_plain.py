"""An editor with plain LSP."""

import codecs
import os
import signal

import pytest

from editd.service.finding.sieve import MIN_FILES
from lsp.raw import RawEditor
from support.waiting import until
from support.work import numbered

WARNING, HINT = 2, 4
TEXT = "one\ntwo\nthree\n"


def is_buffer(client, path="a.txt"):
    return client.read(path=path).get("source") == "buffer"


SHOWN = {
    "bom": (codecs.BOM_UTF8 + b"one\n", "one\n"),
    "bom kept": (codecs.BOM_UTF8 + b"one\n", "\ufeffone\n"),
    "crlf": (b"one\r\nb\r\n", "one\nb\n"),
    "mixed": (b"one\r\nb\n", "one\r\nb\r\n"),
    "replaced bytes": (b"one \xe9\xe8\n", "one \ufffd\n"),
    "latin-1": (b"one \xe9\n", "one é\n"),
    "utf-16": ("one 😀\n".encode("utf-16"), "one 😀\n"),
    "shift_jis": ("one 日本語\n".encode("shift_jis"), "one 日本語\n"),
}


@pytest.mark.parametrize("kind", SHOWN)
def test_a_reload_is_no_modification_however_the_file_is_shown(editor, client, work, kind):
    editor.open(file := work.put("a.txt", "old\n"), "old\n")
    work.put("a.txt", SHOWN[kind][0])
    editor.type(file, SHOWN[kind][1])
    assert not is_buffer(client)
    client.edit(path="a.txt", old_string="one", new_string="1")
    assert not is_buffer(client)


@pytest.mark.parametrize("kind", ["bom", "bom kept", "crlf", "latin-1", "utf-16", "shift_jis"])
def test_a_claim_on_unsaved_text_survives_its_save(editor, client, work, kind):
    data, text = SHOWN[kind]
    editor.open(file := work.put("a.txt", data), text)
    editor.type(file, text.replace("one", "two"))
    claim = client.claim("a.txt")
    work.put("a.txt", data.replace(b"one", b"two").replace(b"o\0n\0e", b"t\0w\0o"))
    editor.did("Save", file)
    assert client.read(path="a.txt", known_hash=claim)["unchanged"]
    assert client.pushed_so_far("claims/invalidated") == []


@pytest.mark.parametrize(("data", "text"), [("", "\n"), ("one", "one\n"), ("one\n", "restored\n")])
def test_the_text_at_opening_is_no_modification(editor, client, work, data, text):
    editor.open(file := work.put("a.txt", data), text)
    editor.type(file, "x", (0, 0))
    assert is_buffer(client)
    editor.type(file, "", (0, 0), (0, 1))
    assert client.read(path="a.txt")["content"] == data


def test_a_late_reload_of_an_older_version_is_no_modification(editor, client, work):
    editor.open(file := work.put("a.txt", "1\n"), "1\n")
    for text in ("2\n", "3\n"):
        client.write(path="a.txt", content=text)
    editor.type(file, "2\n")
    client.write(path="a.txt", content="4\n")
    assert client.read(path="a.txt")["content"] == "4\n"


@pytest.mark.parametrize(("units", "at"), [("utf-8", 7), ("utf-16", 4), ("utf-32", 3)])
def test_positions_count_the_negotiated_units(daemon, client, work, units, at):
    editor = RawEditor(daemon).start(work.root, general={"positionEncodings": ["utf-7", units]})
    assert editor.capabilities["positionEncoding"] == units
    editor.open(file := work.put("a.txt", "\u2028\n😀é x\n"), "\u2028\n😀é x\n")
    editor.type(file, "y", (1, at), (1, at + 1))
    assert client.read(path="a.txt")["content"] == "\u2028\n😀é y\n"


@pytest.mark.parametrize(("name", "typed"), [("plainedit", "a\r!b\nc\n"), ("helix", "a\rb\n!c\n")])
def test_a_lone_cr_ends_a_line_as_the_editor_has_it(daemon, client, work, name, typed):
    editor = RawEditor(daemon).start(work.root, name)
    editor.open(file := work.put("a.txt", "a\rb\nc\n"), "a\rb\nc\n")
    editor.type(file, "!", (1, 0))
    assert client.read(path="a.txt")["content"] == typed


def test_a_request_sees_typing_that_arrives_in_the_same_turn(editor, daemon, client, work):
    editor.open(file := work.put("a.txt", "\n"), "\n")
    pid = daemon.pid()
    for count in range(1, 6):
        os.kill(pid, signal.SIGSTOP)
        try:
            editor.type(file, "x", (0, 0), settle=False)
            asked = client.send("read", {"path": "a.txt"})
        finally:
            os.kill(pid, signal.SIGCONT)
        assert client.result(asked)["content"] == "x" * count + "\n"


def test_a_request_sees_the_typing_that_was_sent_before_it(editor, client, work):
    editor.open(file := work.put("a.txt", "\n"), "\n")
    for burst in range(1, 6):
        for _ in range(200):
            editor.type(file, "x", (0, 0), settle=False)
        assert client.read(path="a.txt")["content"] == "x" * 200 * burst + "\n"


def test_typing_in_a_large_buffer_is_mirrored(editor, client, work):
    text = numbered(200_000)
    editor.open(file := work.put("a.txt", text), text)
    client.read(path="a.txt", limit=1)
    for column in range(300):
        editor.type(file, "x", (150_000, column), settle=False)
    assert client.pushed("claims/invalidated")["by"].startswith("plainedit")
    editor.settle()
    assert client.read(path="a.txt", offset=150_001, limit=1)["content"].startswith("x" * 300 + "line 150001")


def test_a_symlinked_and_escaped_uri_is_its_target(editor, client, work):
    work.put("real/a b#é.txt", TEXT)
    (work.root / "link").symlink_to("real")
    editor.open(file := work.root / "link/a b#é.txt", TEXT)
    editor.type(file, "typed\n")
    assert client.read(path="real/a b#é.txt")["content"] == "typed\n"


@pytest.mark.parametrize("uri", ["untitled:{}", "git://{}", "file://elsewhere{}", "file://{}%00", "{}"])
def test_a_uri_that_names_no_file_here_is_left_alone(editor, client, work, uri):
    document = {"uri": uri.format(work.put("a.txt", TEXT)), "version": 1, "text": TEXT}
    editor.notify("textDocument/didOpen", {"textDocument": document})
    editor.notify("textDocument/didChange", {"textDocument": document, "contentChanges": [{"text": "typed"}]})
    editor.settle()
    assert not is_buffer(client)


def test_a_new_file_is_read_found_and_protected_before_it_is_saved(editor, client, work):
    editor.open(file := work.root / "new.txt", "")
    client.refused("not_found", "read", path="new.txt")
    editor.type(file, "needle\n")
    assert client.grep(pattern="needle")["files"] == [{"path": "new.txt", "lines": ["1:needle"]}]
    client.refused("unsaved", "write", path="new.txt", content="x")
    client.claim("new.txt")
    editor.did("Close", file)
    assert client.pushed("claims/invalidated")["deleted"]


def test_two_editors_that_differ_leave_the_disk_to_be_read(daemon, editor, client, work):
    second, file = RawEditor(daemon).start(None, "second"), work.put("a.txt", TEXT)
    for each in (editor, second):
        each.open(file, TEXT)
        each.type(file, "same\n")
    assert client.read(path="a.txt")["content"] == "same\n"
    second.type(file, "other\n")
    assert client.read(path="a.txt")["content"] == TEXT
    message = client.refused("unsaved", "delete", path="a.txt").message
    assert "plainedit" in message and "second" in message


def test_a_claim_on_unsaved_text_goes_stale_when_the_editor_dies(editor, client, work):
    editor.open(file := work.put("a.txt", TEXT), TEXT)
    editor.type(file, "typed\n")
    claim = client.claim("a.txt")
    editor.close()
    assert client.pushed("claims/invalidated")["known_hash"] == claim
    assert client.read(path="a.txt")["content"] == TEXT


def test_a_hint_follows_its_line_and_the_warning_ends_with_the_reload(editor, client, work):
    editor.open(file := work.put("a.txt", TEXT), TEXT)
    client.edit(path="a.txt", old_string="three", new_string="3")
    warning, hint = editor.diagnostics(lambda found: len(found) == 2)
    assert (warning[0], hint) == (WARNING, (HINT, 2, f"Changed by {client.name}"))
    editor.type(file, work.text("a.txt"), settle=False)
    editor.type(file, "top\n", (0, 0))
    editor.diagnostics(lambda found: found == [(HINT, 3, hint[2])])
    editor.type(file, "mine", (3, 0))
    editor.diagnostics(lambda found: found == [])


def test_a_file_outside_every_workspace_is_seen_to_change(daemon, work):
    editor = RawEditor(daemon).start(None)
    editor.open(file := work.put("a.txt", TEXT), TEXT)
    work.put("a.txt", "changed\n")
    assert "Behind the disk" in editor.diagnostics(bool)[0][2]
    file.unlink()
    editor.diagnostics(lambda found: "deleted" in str(found))


def test_an_editor_that_is_started_at_home_does_not_have_it_watched(own_daemon):
    RawEditor(own_daemon.start()).start(own_daemon.home)
    assert own_daemon.connect().status()["workspaces"] == []


def test_a_reservation_is_a_warning_while_it_lasts(editor, client, work):
    client.reserve(paths=["*.txt"], reason="renaming")
    editor.open(work.put("a.txt", TEXT), TEXT)
    assert editor.diagnostics(bool) == [(WARNING, 0, f"This file is reserved by {client.name}: renaming")]
    client.close()
    editor.diagnostics(lambda found: found == [])


@pytest.mark.parametrize("seen_first", [True, False], ids=["watcher first", "didSave first"])
@pytest.mark.parametrize("saved", [TEXT, TEXT + "typed\n"], ids=["unmodified", "modified"])
def test_a_save_that_takes_back_a_change_is_noticed_and_can_be_undone(editor, client, work, saved, seen_first):
    editor.open(file := work.put("a.txt", TEXT), TEXT)
    claim = client.edit(path="a.txt", old_string="one", new_string="1", known_hash=client.claim("a.txt"))
    editor.type(file, saved)
    work.put("a.txt", saved)
    if seen_first:
        client.history()
    editor.did("Save", file)
    assert client.pushed("claims/invalidated")["known_hash"] == claim["content_hash"]
    assert client.name in editor.pushed("window/showMessage")["message"]
    editor.diagnostics(lambda found: "took back" in str(found))
    save = client.history(path="a.txt")["entries"][0]
    assert save["by"].startswith("plainedit")
    client.undo(change_id=save["change_id"])
    assert work.text("a.txt").startswith("1\n")


def test_the_warning_of_a_loss_outlasts_the_late_report_of_its_save(editor, client, work):
    editor.open(file := work.put("a.txt", TEXT), TEXT)
    client.edit(path="a.txt", old_string="one", new_string="1")
    editor.type(file, TEXT + "typed\n")
    editor.settle()
    work.put("a.txt", TEXT + "typed\n")
    editor.diagnostics(lambda found: "took back" in str(found))
    editor.did("Save", file)
    editor.settle()
    client.reserve(paths=["a.txt"])
    assert "took back" in str(editor.diagnostics(lambda found: "reserved" in str(found)))
    editor.type(file, "1" + TEXT[3:])
    work.put("a.txt", "1" + TEXT[3:])
    editor.did("Save", file)
    editor.diagnostics(lambda found: "took back" not in str(found))


def test_a_save_that_has_the_change_brings_no_warning(editor, client, work):
    editor.open(file := work.put("a.txt", TEXT), TEXT)
    client.edit(path="a.txt", old_string="one", new_string="1")
    editor.diagnostics(lambda found: len(found) == 2)
    editor.type(file, merged := "1\ntwo\nthree\ntyped\n")
    work.put("a.txt", merged)
    editor.did("Save", file)
    editor.diagnostics(lambda found: [severity for severity, _, _ in found] == [HINT])
    editor.settle()
    assert "window/showMessage" not in str(editor.inbox)


def test_a_program_that_restores_the_old_text_is_not_taken_for_the_editor(editor, client, work):
    editor.open(work.put("a.txt", TEXT), TEXT)
    client.edit(path="a.txt", old_string="one", new_string="1")
    work.put("a.txt", TEXT)
    assert until(lambda: client.history(path="a.txt")["entries"])[0]["by"] == "disk"


def test_unsaved_text_is_found_among_many_files(editor, client, work):
    for number in range(MIN_FILES):
        work.put(f"hay/{number}.txt", "straw\n")
    editor.open(old := work.put("a.txt", "plain\n"), "plain\n")
    editor.open(new := work.root / "b.txt", "")
    for _ in range(10):  # Meanwhile, the files are signed.
        assert not client.grep(pattern="needle")["files"]
    editor.type(old, "needle\n")
    editor.type(new, "needle\n")
    for _ in range(10):
        assert [file["path"] for file in client.grep(pattern="needle")["files"]] == ["a.txt", "b.txt"]
    assert [file["path"] for file in client.grep(pattern="needle", exclude=["a.txt"])["files"]] == ["b.txt"]
