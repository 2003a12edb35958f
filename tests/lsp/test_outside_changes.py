"""With a plugin, what another program changes on disk is merged into a modified buffer."""

import codecs
import hashlib

import pytest

from lsp.raw import RawEditor

TEXT = "one\ntwo\nthree\n"
TYPED = "one typed\ntwo\nthree\n"


def opened(editor, client, work, typed=TYPED):
    editor.open(file := work.put("a.txt", TEXT), typed, modified=True, fileTime=str(file.stat().st_mtime_ns))
    client.read(path="a.txt")
    return file


def assert_stays_behind(plugin):
    plugin.diagnostics(lambda found: "Behind the disk" in str(found))
    plugin.settle()
    assert not {"editd/edit", "editd/accept"} & {message.get("method") for message in plugin.inbox}


def test_a_change_beside_the_unsaved_lines_is_merged_in(plugin, client, work):
    file = opened(plugin, client, work)
    work.put("a.txt", "one\ntwo\n3\n")
    assert plugin.take_edit(file, TYPED) == "one typed\ntwo\n3\n"
    assert plugin.pushed("editd/accept")["fileDigest"] == hashlib.sha256(b"one\ntwo\n3\n").hexdigest()
    assert client.pushed("claims/invalidated")["path"] == "a.txt"
    number = client.send("edit", {"path": "a.txt", "old_string": "two", "new_string": "2"})
    assert plugin.take_edit(file, "one typed\ntwo\n3\n") == "one typed\n2\n3\n"
    assert (client.result(number)["on_disk"], work.text("a.txt")) == (True, "one\n2\n3\n")


def test_a_plugin_that_does_not_follow_the_disk_gets_the_change_too(daemon, client, work):
    editor = RawEditor(daemon).start(work.root, experimental={"editd": {}})
    file = opened(editor, client, work)
    work.put("new", TEXT + "four\n").rename(file)
    assert editor.take_edit(file, TYPED) == TYPED + "four\n"


def test_a_merge_that_meets_typing_is_made_again(plugin, client, work):
    file = opened(plugin, client, work)
    work.put("a.txt", "one\ntwo\n3\n")
    request = plugin.asked("editd/edit")
    plugin.type(file, "top\n", (0, 0), modified=True)
    plugin.post(id=request["id"], result={"applied": False})
    assert plugin.take_edit(file, "top\n" + TYPED) == "top\none typed\ntwo\n3\n"


@pytest.mark.parametrize(
    "data",
    [b"1\ntwo\n3\n", b"", b"one\ntwo\nthree\n\0", codecs.BOM_UTF8 + TEXT.encode(), b"one\r\ntwo\r\nthree\r\n"],
    ids=["the same line", "emptied", "binary", "a BOM", "other line ends"],
)
def test_a_change_that_the_buffer_cannot_take_whole_leaves_it_behind(plugin, client, work, data):
    opened(plugin, client, work)
    work.put("a.txt", data)
    assert_stays_behind(plugin)
    assert client.read(path="a.txt")["content"].removeprefix("\ufeff") == TYPED


def test_a_file_that_is_emptied_and_written_again_counts_as_one_change(plugin, client, work):
    file = opened(plugin, client, work, TEXT + "typed\n")
    work.put("a.txt", "")
    assert_stays_behind(plugin)
    work.put("a.txt", "1\ntwo\nthree\n")
    assert plugin.take_edit(file, TEXT + "typed\n") == "1\ntwo\nthree\ntyped\n"


def test_a_conflict_ends_when_the_file_is_put_back(plugin, client, work):
    opened(plugin, client, work)
    work.put("a.txt", "other\nbranch\n")
    assert_stays_behind(plugin)
    work.put("a.txt", TEXT)
    assert plugin.pushed("editd/accept")["fileDigest"] == hashlib.sha256(TEXT.encode()).hexdigest()
    plugin.diagnostics(lambda found: found == [])


def test_a_conflict_ends_when_the_person_takes_the_line_back(plugin, client, work):
    file = opened(plugin, client, work)
    work.put("a.txt", "1\ntwo\nthree\n")
    assert_stays_behind(plugin)
    plugin.type(file, TEXT + "typed\n", modified=True)
    assert plugin.take_edit(file, TEXT + "typed\n") == "1\ntwo\nthree\ntyped\n"


def test_the_buffers_own_save_is_not_merged_back_into_later_typing(plugin, client, work):
    file = opened(plugin, client, work, TEXT + "saved\n")
    work.put("a.txt", TEXT + "saved\n")
    plugin.notify("textDocument/didSave", {"textDocument": {"uri": file.as_uri()}})
    plugin.type(file, TYPED, modified=True)
    assert client.read(path="a.txt")["content"] == TYPED
    work.put("a.txt", "one\n2\nthree\nsaved\n")
    assert plugin.take_edit(file, TYPED) == "one typed\n2\nthree\n"


def test_a_buffer_of_an_unknown_version_is_not_merged_into(plugin, client, work):
    plugin.open(work.put("a.txt", TEXT + "new\n"), TYPED, modified=True, fileTime="1")
    client.read(path="a.txt")
    work.put("a.txt", TEXT + "new\nnewer\n")
    client.read(path="a.txt")
    assert_stays_behind(plugin)
