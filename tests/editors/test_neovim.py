"""The Neovim plugin, in Neovim."""

import codecs
import contextlib
import random
import subprocess

import pytest

from editors import race
from editors.neovim import Neovim
from editors.programs import TOP, program
from support.waiting import until

pytestmark = pytest.mark.editors

TEXT = "one\ntwo\nthree\nfour\n"


@pytest.fixture
def nvim(daemon, work):
    with contextlib.closing(Neovim(daemon, work.root)) as editor:
        yield editor


def test_the_plugin_is_formatted():
    assert subprocess.run([program("stylua"), "--check", "."], cwd=TOP / "clients/nvim").returncode == 0


def test_an_unmodified_buffer_follows_its_file_and_keeps_cursor_and_undo(nvim, client, work):
    nvim.open(work.put("a.txt", TEXT))
    nvim.keys("3Gll")
    client.edit(path="a.txt", old_string="one\n", new_string="zero\none\n")
    until(lambda: nvim.lines[0] == "zero")
    assert (nvim.api.current.window.cursor, nvim.modified) == ((4, 2), False)
    nvim.keys("u")
    assert (nvim.lines, nvim.modified) == (TEXT.split(), True)
    nvim.save()
    assert work.text("a.txt") == TEXT


def test_an_unmodified_buffer_follows_an_outside_change(nvim, work):
    nvim.open(work.put("a.txt", TEXT))
    work.put("a.txt", "other\r\nends\r\n")
    until(lambda: nvim.lines == ["other", "ends"])
    assert (nvim.api.eval("&fileformat"), nvim.modified, nvim.marks) == ("dos", False, [])


@pytest.mark.parametrize("text", ["changed\n", "changed\r\n"], ids=["by edits", "by reading"])
def test_a_hidden_buffer_follows_its_file_without_disturbing_the_typist(nvim, client, work, text):
    nvim.open(work.put("a.txt", TEXT))
    nvim.open(work.put("b.txt", "b\n"))
    nvim.keys("A typed")
    client.write(path="a.txt", content=text)
    until(lambda: nvim.api.buffers[1][:] == ["changed"])
    nvim.keys(" on")
    assert (nvim.lines, nvim.api.buffers[1].options["modified"]) == (["b typed on"], False)


def test_a_buffer_that_is_saved_under_another_name_moves_there(nvim, client, work):
    nvim.open(work.put("a.txt", TEXT))
    nvim.keys("A typed<Esc>:saveas b.txt<CR>A on<Esc>")
    until(lambda: client.read(path="b.txt")["content"].startswith("one typed on\n"))
    assert client.read(path="a.txt")["content"] == TEXT


def test_raw_bytes_in_a_buffer_survive_an_edit_beside_them(nvim, client, work):
    nvim.command("set fileencodings=utf-8 binary")
    nvim.open(work.put("a.txt", b"one\n\xff two\nthree\n"))
    nvim.keys(":set noreadonly<CR>A typed<Esc>")
    client.edit(path="a.txt", old_string="two", new_string="2")
    nvim.settle()
    nvim.save()
    assert work.data("a.txt") == b"one typed\n\xff 2\nthree\n"


def test_a_buffer_follows_a_file_that_a_client_creates(nvim, client, work):
    nvim.open(work.root / "new.txt")
    client.write(path="new.txt", content="made\n")
    until(lambda: nvim.lines == ["made"])
    nvim.keys("A!<Esc>")
    nvim.save()
    assert work.text("new.txt") == "made!\n"


def test_a_new_buffer_is_read_and_edited_before_it_is_saved(nvim, client, work):
    nvim.open(work.root / "new.txt")
    nvim.keys("ione<CR>two<Esc>")
    assert client.edit(path="new.txt", old_string="two", new_string="2")["on_disk"] is False
    assert (nvim.lines, work.names()) == (["one", "2"], [])


def test_an_edit_reaches_a_modified_buffer_and_the_disk_without_the_unsaved_text(nvim, client, work):
    nvim.open(work.put("a.txt", TEXT))
    nvim.keys("A typed")
    assert client.edit(path="a.txt", old_string="three", new_string="3")["on_disk"] is True
    assert (nvim.lines, work.text("a.txt")) == (["one typed", "two", "3", "four"], "one\ntwo\n3\nfour\n")
    nvim.keys(" on<Esc>:checktime<CR>")
    claim = client.claim("a.txt")
    nvim.save()
    assert client.read(path="a.txt", known_hash=claim)["unchanged"]
    assert (work.text("a.txt"), nvim.notes, nvim.warnings) == ("one typed on\ntwo\n3\nfour\n", [], [])


def test_an_edit_of_unsaved_text_stays_in_the_buffer_and_keeps_the_cursor(nvim, client, work):
    nvim.open(work.put("a.txt", TEXT))
    nvim.keys("A typed")
    assert client.edit(path="a.txt", old_string="one typed", new_string="first typed")["on_disk"] is False
    nvim.keys("!")
    assert (nvim.lines[0], work.text("a.txt")) == ("first typed!", TEXT)


def test_an_edit_is_one_undo_step(nvim, client, work):
    nvim.open(work.put("a.txt", TEXT))
    nvim.keys("A typed")
    client.batch_edit(path="a.txt", edits=[["two", "2"], ["four", "4\n5"]])
    nvim.keys("<Esc>u")
    assert nvim.lines == ["one typed", "two", "three", "four"]
    nvim.keys("u")
    assert (nvim.lines, nvim.modified) == (TEXT.split(), True)


def test_no_unsaved_text_is_written_while_autocommands_are_off(nvim, client, work):
    nvim.open(work.put("a.txt", TEXT))
    nvim.keys("A typed<Esc>:set eventignore=all<CR>")
    client.edit(path="a.txt", old_string="three", new_string="3")
    nvim.settle()
    nvim.settle()
    assert work.text("a.txt") == "one\ntwo\n3\nfour\n"


def test_a_buffer_that_cannot_be_changed_refuses_the_edit(nvim, client, work):
    nvim.open(work.put("a.txt", TEXT))
    nvim.keys("A typed<Esc>:set nomodifiable<CR>")
    assert "neovim" in client.refused("unsaved", "edit", path="a.txt", old_string="two", new_string="2").message
    assert work.text("a.txt") == TEXT


KINDS = {
    "bom": codecs.BOM_UTF8 + b"one\ntwo\nthree\n",
    "crlf": b"one\r\ntwo\r\nthree\r\n",
    "mixed": b"one\ntwo\r\nthree\r\n",
    "latin-1": b"one\ncaf\xe9\nthree\n",
    "utf-16": "one\n😀\nthree\n".encode("utf-16"),
    "wide": "one\n\x0c\u2028\n😀 é three é\n".encode(),
}


@pytest.mark.parametrize("kind", KINDS)
def test_saving_after_edits_gives_the_bytes_that_the_client_holds(nvim, client, work, kind):
    codec = "utf-16-le" if kind == "utf-16" else "ascii"

    def replaced(data, old, new):
        return data.replace(old.encode(codec), new.encode(codec))

    nvim.open(work.put("a.txt", KINDS[kind]))
    client.edit(path="a.txt", old_string="three", new_string="third")
    until(lambda: "third" in nvim.lines[2])
    nvim.keys("ggiX<Esc>")
    assert client.edit(path="a.txt", old_string="third", new_string="3")["on_disk"] is True
    assert work.data("a.txt") == replaced(KINDS[kind], "three", "3")
    claim = client.claim("a.txt")
    nvim.settle()
    nvim.save()
    assert work.data("a.txt") == replaced(replaced(KINDS[kind], "three", "3"), "one", "Xone")
    assert client.read(path="a.txt", known_hash=claim)["unchanged"]


KEYS = ["ix<Esc>", "o<Esc>", "Oé<Esc>", "dd", "J", "G", "gg", "u", "<C-r>", "ggdG", "yyp", "A<CR>y<Esc>", "dk", "ddp"]
TEXTS = ["", "\n", "a", "a\n", "a\nb", "a\nb\n", "\n\n", "x\na\n", "a\n\nb", "é\né"]


@pytest.mark.parametrize("start", ["", "a", "a\nb\nc", "a\nb\nc\n"])
def test_the_mirror_never_drifts(nvim, client, work, start):
    chance = random.Random(start)
    nvim.open(work.put("a.txt", start))
    nvim.command("set nofixendofline shortmess+=WF")
    copy = work.root / "copy"
    for _ in range(80):
        if chance.random() < 0.3 and nvim.modified:
            client.write(path="a.txt", content=(text := chance.choice(TEXTS)), known_hash=client.claim("a.txt"))
            assert client.read(path="a.txt")["content"] == text
        else:
            nvim.keys("".join(chance.choices(KEYS, k=2)))
        nvim.command(f"silent noautocmd write! {copy}")
        assert client.read(path="a.txt")["content"] == copy.read_text()


def test_a_buffer_reached_through_a_symlink_is_its_target(nvim, client, work):
    (work.root / "link.txt").symlink_to(work.put("a b.txt", TEXT))
    nvim.open(work.root / "link.txt")
    nvim.keys("A typed<Esc>")
    assert client.read(path="a b.txt")["content"].startswith("one typed\n")


def test_nothing_is_lost_under_continuous_typing(nvim, client, work):
    nvim.open(work.put("a.txt", race.START))
    nvim.keys("A")
    expected = race.race(nvim, client, work)
    until(lambda: nvim.lines == expected.splitlines())
    nvim.settle()
    nvim.save()
    assert work.text("a.txt") == expected


@pytest.mark.parametrize(("keys", "fits"), [("A typed", True), ("3GI>", False), ("3Gyyp", False)])
def test_an_edit_outlives_only_typing_that_leaves_its_lines_in_place(nvim, work, keys, fits):
    nvim.open(file := work.put("a.txt", TEXT))
    nvim.keys(keys + "<Esc>")
    span = {"start": {"line": 2, "character": 0}, "end": {"line": 2, "character": 5}}
    edit = {"uri": file.as_uri(), "version": 0, "deadline": 1e15, "edits": [{"range": span, "newText": "3"}]}
    edit["footing"] = {"breaks": 4, "lines": [{"line": 2, "text": "three"}]}
    assert nvim.lua("return require('editd.edits').edit(...).applied", edit) is fits
    assert ("3" in nvim.lines) is fits


def test_a_frozen_editor_times_out_and_never_applies_the_edit(nvim, client, work):
    nvim.open(work.put("a.txt", TEXT))
    nvim.keys("A typed<Esc>")
    with nvim.frozen():
        client.refused("editor_timeout", "edit", path="a.txt", old_string="two", new_string="late")
    client.edit(path="a.txt", old_string="four", new_string="4")
    assert (nvim.lines, work.text("a.txt")) == (["one typed", "two", "three", "4"], "one\ntwo\nthree\n4\n")


def test_an_edit_is_not_applied_late_after_a_pending_key(nvim, client, work):
    nvim.open(work.put("a.txt", TEXT))
    nvim.keys("A typed<Esc>")
    nvim.type("g")
    until(lambda: nvim.api.api.get_mode()["blocking"])
    client.refused("editor_timeout", "edit", path="a.txt", old_string="two", new_string="late")
    nvim.keys("g")
    assert nvim.lines == ["one typed", "two", "three", "four"]


def test_a_change_that_crosses_the_first_keystroke_still_reaches_the_buffer(nvim, client, work):
    nvim.open(work.put("a.txt", TEXT))
    nvim.type("g")
    until(lambda: nvim.api.api.get_mode()["blocking"])
    client.edit(path="a.txt", old_string="three", new_string="3")
    nvim.keys("gA typed<Esc>")
    until(lambda: nvim.lines == ["one typed", "two", "3", "four"])
    until(lambda: nvim.api.current.buffer.vars.get("editd_renewed"))
    nvim.save()
    assert work.text("a.txt") == "one typed\ntwo\n3\nfour\n"


def test_changed_lines_name_their_authors_and_move_with_the_text(nvim, client, other, work):
    nvim.open(work.put("a.txt", TEXT))
    client.edit(path="a.txt", old_string="two", new_string="2\n2b")
    other.edit(path="a.txt", old_string="four", new_string="4")
    until(lambda: nvim.marks == [(2, 3, client.name), (5, 5, other.name)])
    nvim.keys("ggOtop<Esc>")
    until(lambda: nvim.marks == [(3, 4, client.name), (6, 6, other.name)])


def test_a_reservation_shows_as_a_warning(nvim, client, work):
    nvim.open(work.put("a.txt", TEXT))
    client.reserve(paths=["*.txt"], reason="renaming")
    assert "renaming" in until(lambda: nvim.warnings)[0]
    client.release()
    until(lambda: not nvim.warnings)


def test_an_outside_change_to_an_unsaved_line_is_warned_of_and_not_hidden(nvim, client, work):
    nvim.open(work.put("a.txt", TEXT))
    nvim.keys("A typed<Esc>")
    work.put("a.txt", "outside " + TEXT)
    until(lambda: nvim.warnings)
    assert client.edit(path="a.txt", old_string="two", new_string="2")["on_disk"] is False
    nvim.type(":write<CR>")
    until(lambda: nvim.api.api.get_mode()["mode"].startswith("r"))
    assert work.text("a.txt") == "outside " + TEXT


def test_a_save_that_takes_back_a_change_is_reported_and_can_be_undone(nvim, client, work):
    nvim.open(work.put("a.txt", TEXT))
    nvim.type("g")
    until(lambda: nvim.api.api.get_mode()["blocking"])
    client.edit(path="a.txt", old_string="one", new_string="1")
    nvim.keys("gA typed<Esc>:write!<CR>")
    assert client.name in until(lambda: nvim.notes)[0]
    save = client.history(path="a.txt")["entries"][0]
    assert save["by"].startswith("neovim")
    client.undo(change_id=save["change_id"])
    until(lambda: nvim.lines[0] == "1")


def test_undo_takes_back_the_change_under_the_cursor(nvim, client, other, work):
    nvim.open(work.put("a.txt", TEXT))
    nvim.keys("A typed<Esc>")
    client.edit(path="a.txt", old_string="two", new_string="2")
    other.edit(path="a.txt", old_string="four", new_string="4")
    until(lambda: len(nvim.marks) == 2)
    nvim.keys("2G:EditdUndo<CR>")
    until(lambda: nvim.notes)
    assert (nvim.lines, work.text("a.txt")) == (["one typed", "two", "three", "4"], "one\ntwo\nthree\n4\n")


def test_status_health_and_help(nvim, client, work):
    nvim.open(work.put("a.txt", TEXT))
    until(lambda: client.name in nvim.api.command_output("EditdStatus"))
    nvim.command("checkhealth editd")
    until(lambda: any("Connected to editd" in line for line in nvim.lines))
    work.put("doc/editd.txt", (TOP / "clients/nvim/doc/editd.txt").read_bytes())
    nvim.command("helptags doc")
    assert ":EditdUndo" in work.text("doc/tags")


def test_the_plugin_starts_the_daemon_and_finds_it_again_after_a_restart(own_daemon, work):
    with contextlib.closing(Neovim(own_daemon, work.root)) as nvim:
        nvim.open(work.put("a.txt", TEXT))
        nvim.keys("A typed<Esc>")
        own_daemon.kill()
        until(lambda: nvim.lua("return require('editd').status()") == "editd: off")
        nvim.type("A more<Esc>")
        client = own_daemon.start().client(work.root)
        until(lambda: client.read(path="a.txt")["content"].startswith("one typed more\n"))
        assert client.edit(path="a.txt", old_string="two", new_string="2")["on_disk"] is True


def test_a_buffer_catches_up_on_what_changed_while_the_daemon_was_away(own_daemon, work):
    with contextlib.closing(Neovim(own_daemon.start(), work.root)) as nvim:
        nvim.open(work.put("a.txt", TEXT))
        own_daemon.kill()
        work.put("a.txt", "changed\n")
        own_daemon.start()
        until(lambda: nvim.lines == ["changed"])
        assert not nvim.modified


def test_a_socket_in_a_folder_that_others_can_write_is_not_used(own_daemon, work):
    own_daemon.start().address.parent.chmod(0o777)
    with contextlib.closing(Neovim(own_daemon, work.root)) as nvim:
        assert "not a private folder" in until(lambda: nvim.notes)[0]
        assert nvim.lua("return require('editd').status()") == "editd: off"
