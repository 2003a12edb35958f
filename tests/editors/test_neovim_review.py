""":EditdReview, and the plugin as `editd setup nvim` installs it."""

import contextlib
import subprocess

import pytest

from editors import scene
from editors.neovim import Neovim
from support.waiting import until

pytestmark = pytest.mark.editors


@pytest.fixture
def nvim(daemon, work, client, other):
    scene.set_up(work, client, other)
    with contextlib.closing(Neovim(daemon, work.root)) as editor:
        editor.open(work.root / "a.txt")
        yield editor


def listed(nvim):
    return [(entry["user_data"]["path"], entry["lnum"]) for entry in nvim.api.funcs.getqflist()]


def sides(nvim):
    """The texts of the windows that are in diff mode."""
    return nvim.lua("""
        return vim.iter(vim.api.nvim_tabpage_list_wins(0)):map(function(win)
          local lines = vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(win), 0, -1, true)
          return vim.wo[win].diff and table.concat(lines, "\\n") .. "\\n" or nil
        end):totable()""")


def review(nvim, word=""):
    nvim.command(f"EditdReview {word}")
    until(lambda: len(sides(nvim)) == 2)


def test_a_file_that_is_opened_after_the_edits_has_their_marks(nvim, client, other):
    until(lambda: nvim.marks == [(2, 2, client.name), (6, 6, other.name), (12, 12, client.name)])
    until(lambda: nvim.lua("return require('editd').status()") == "editd: 2 agents")


def test_the_diff_follows_the_list_and_leaves_no_trace(nvim, client, work):
    review(nvim)
    assert listed(nvim) == [("a.txt", 2), ("a.txt", 12), ("b.txt", 3), ("a.txt", 6)]
    assert sides(nvim) == [scene.changed(theirs=6), work.text("a.txt")]
    nvim.keys("3G<CR>")
    until(lambda: sides(nvim) == [scene.TEXT, work.text("b.txt")])
    assert [line for line in range(1, 31) if nvim.api.funcs.diff_hlID(line, 1)] == [3]
    nvim.keys(":cnext<CR>")
    until(lambda: sides(nvim) == [scene.changed(first=2, second=12), work.text("a.txt")])
    scene.change(client, "b.txt", 20, "later")
    until(lambda: ("b.txt", 20) in listed(nvim))
    nvim.keys(":copen<CR>q")
    assert len(nvim.api.windows) == 1
    nvim.command("tabnew b.txt")
    assert sides(nvim) == []


def test_a_hunk_a_file_and_an_agent_are_undone(nvim, client, work):
    scene.change(client, "a.txt", 25, "fourth")
    review(nvim, "alp")
    nvim.keys("<CR>12G:EditdUndoHunk<CR>")
    until(lambda: listed(nvim) == [("a.txt", 2), ("a.txt", 25), ("b.txt", 3)])
    nvim.keys(":copen<CR>2Gu")
    until(lambda: listed(nvim) == [("a.txt", 2), ("b.txt", 3)])
    assert work.text("a.txt") == scene.changed(first=2, theirs=6)
    nvim.keys("2GU")
    until(lambda: listed(nvim) == [("a.txt", 2)])
    nvim.command(nvim.notes[-1].partition("take that back: :")[2])
    until(lambda: len(listed(nvim)) == 2)
    nvim.answer(1)
    nvim.keys("X")
    until(lambda: len(nvim.api.windows) == 1)
    assert (work.text("a.txt"), work.text("b.txt")) == (scene.changed(theirs=6), scene.TEXT)


def test_a_file_and_an_agent_are_staged(nvim, work):
    review(nvim)
    nvim.keys("3Gs")
    until(lambda: work.git("diff", "--cached", "--name-only") == b"b.txt\n")
    nvim.told("Staged")
    nvim.keys("S")
    until(lambda: work.git("show", ":a.txt").decode() == scene.changed(first=2, second=12))


def test_saving_after_u_says_whose_edit_is_gone(nvim, client, work):
    scene.change(client, "a.txt", 25, "fourth")
    until(lambda: nvim.lines[24].startswith("fourth"))
    nvim.keys("u")
    nvim.save()
    assert f"took back changes by {client.name}" in until(lambda: nvim.notes)[0]


def test_a_suspended_neovim_is_given_up_and_catches_up(own_daemon, work):
    client = own_daemon.configure("[daemon]\neditor_timeout_s = 0.5").start().client(work.root)
    with contextlib.closing(Neovim(own_daemon, work.root)) as nvim:
        nvim.open(work.put("a.txt", "one\ntwo\nthree\n"))
        nvim.keys("A typed<Esc>")
        with nvim.frozen():
            until(lambda: "source" not in client.read(path="a.txt"))
            client.edit(path="a.txt", old_string="three", new_string="3")
        until(lambda: nvim.lines == ["one typed", "two", "3"])
        nvim.settle()
        nvim.save()
    assert work.text("a.txt") == "one typed\ntwo\n3\n"


def test_the_plugin_from_a_wheel_starts_by_itself_and_has_help(own_daemon, work, installed_editd):
    subprocess.run([installed_editd, "setup", "nvim"], env={**own_daemon.env, "PATH": ""}, check=True)
    with contextlib.closing(Neovim(own_daemon, work.root, setup=("-n",))) as nvim:
        nvim.open(work.put("a.txt", "one\n"))
        assert nvim.lua("return require('editd').options.command") == str(installed_editd)
        nvim.command("help :EditdStageAgent")
        assert "*:EditdStageAgent*" in nvim.api.current.line
