"""Changes by other programs, under a modified buffer in Neovim."""

import contextlib

import pytest

from editors.neovim import Neovim
from support.waiting import until

pytestmark = pytest.mark.editors

TEXT = "one\ntwo\nthree\nfour\n"


@pytest.fixture
def nvim(daemon, work):
    with contextlib.closing(Neovim(daemon, work.root)) as editor:
        yield editor


def wait_until_accepted(nvim):
    until(lambda: nvim.api.current.buffer.vars.get("editd_renewed"))


@pytest.mark.parametrize(("eol", "codec"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\n", "latin-1")])
def test_an_outside_change_joins_the_typing_and_saving_asks_nothing(nvim, work, eol, codec):
    nvim.open(work.put("a.txt", "oné\ntwo\nthree\n".replace("\n", eol).encode(codec)))
    nvim.keys("jA typed")
    work.put("a.txt", outside := "zéro\noné\ntwo\n3\n".replace("\n", eol).encode(codec))
    wait_until_accepted(nvim)
    nvim.keys(" on<Esc>:checktime<CR>")
    assert (nvim.lines, work.data("a.txt")) == (["zéro", "oné", "two typed on", "3"], outside)
    nvim.save()
    assert work.data("a.txt") == "zéro\noné\ntwo typed on\n3\n".replace("\n", eol).encode(codec)
    assert (nvim.notes, nvim.warnings) == ([], [])


def test_a_checkout_is_one_undo_step(nvim, work):
    work.git("init")
    for text in ("one\n2\nthree\n4\n", TEXT):
        work.put("a.txt", text)
        work.git("add", "-A")
        work.git("commit", "-m", "step")
    nvim.open(work.root / "a.txt")
    nvim.keys("A typed<Esc>")
    work.git("checkout", "HEAD~")
    until(lambda: nvim.lines == ["one typed", "2", "three", "4"])
    nvim.keys("u")
    assert nvim.lines == ["one typed", "two", "three", "four"]


def test_typing_and_saving_over_and_over_brings_no_edit(nvim, work):
    nvim.open(work.put("a.txt", TEXT))
    nvim.keys("oline<Esc>:write<CR>ddA!<Esc>" * 20)
    nvim.save()
    assert (work.text("a.txt").replace("!", ""), work.text("a.txt").count("!"), nvim.notes) == (TEXT, 20, [])
