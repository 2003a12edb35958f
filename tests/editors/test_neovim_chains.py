"""Whole jobs in Neovim, each of several steps."""

import contextlib

import pytest

from editors import scene
from editors.neovim import Neovim
from hooks.fakes import Claude
from support.waiting import until

pytestmark = pytest.mark.editors


@pytest.fixture
def start(daemon, work, client, other):
    scene.set_up(work, client, other)
    with contextlib.ExitStack() as stack:

        def start():
            nvim = stack.enter_context(contextlib.closing(Neovim(daemon, work.root)))
            nvim.open(work.root / "a.txt")
            return nvim

        yield start


def test_type_let_an_agent_edit_save_then_stage_unstage_and_undo(start, client, work):
    nvim = start()
    nvim.keys("A typed<Esc>")
    scene.change(client, "a.txt", 20, "later")
    until(lambda: len(nvim.marks) == 4)
    nvim.save()
    nvim.command("EditdAgents")
    nvim.press_on(client.name, "s")
    nvim.press_on("✓ a.txt  staged", "")
    assert work.git("show", ":a.txt").decode() == scene.changed(first=2, second=12, later=20)
    nvim.press_on("✓ b.txt", "-")
    nvim.told("Unstaged")
    assert work.git("diff", "--cached", "--name-only") == b"a.txt\n"
    nvim.press_on("a.txt", "uu")
    nvim.told("Undid 3 changes")
    assert work.text("a.txt") == scene.changed(theirs=6).replace("\n", " typed\n", 1)
    assert (work.text("b.txt"), len(nvim.notes)) == (scene.changed(third=3), 3)


def test_undo_start_again_restore_then_commit(start, client, work):
    scene.name_author(work)
    nvim = start()
    nvim.answer(1)
    nvim.command("EditdAgents")
    nvim.press_on(client.name, "u")
    until(lambda: work.text("b.txt") == scene.TEXT)
    nvim = start()
    nvim.answer(1)
    nvim.command("enew | EditdHistory")
    nvim.press_on("Undid changes in a.txt and b.txt  you", "<CR>")
    nvim.press_on("-third", "q")
    nvim.press_on("Undid changes", "r")
    nvim.told("Restored a.txt and b.txt")
    nvim.lua("vim.ui.input = function(_, done) done('--it $(works)') end")
    nvim.command("EditdAgents")
    nvim.press_on(client.name, "c")
    nvim.told(f"Committed the work of {client.name}")
    assert work.git("log", "-1", "--format=%s") == b"--it $(works)\n"
    assert work.git("show", "HEAD:a.txt").decode() == scene.changed(first=2, second=12)


def test_what_an_agent_removes_is_brought_back_and_its_prompt_is_a_checkpoint(start, daemon, client, work):
    client.write(path="src/new.txt", content="new\n")
    nvim, claude = start(), Claude(daemon, work.root)
    claude.prompt("Tidy up")
    claude.insist("rm -r src")
    claude.quit()
    nvim.told(f"removed uncommitted work by {client.name} in src/new.txt")
    assert nvim.status == "editd: work removed"
    nvim.command("EditdBringBack")
    until(lambda: nvim.status != "editd: work removed")
    assert work.text("src/new.txt") == "new\n"
    work.put("b.txt", "scribbled\n")
    nvim.answer(1)
    nvim.command("EditdHistory")
    nvim.press_on("Tidy up", "r")
    until(lambda: work.text("b.txt") == scene.changed(third=3))


def test_a_move_a_change_of_two_files_and_nobodys_work(start, client, other, work):
    nvim = start()
    client.replace(pattern="line 0020", replacement="both")
    until(lambda: len(nvim.marks) == 4)
    nvim.answer(2)
    nvim.keys("20G:EditdUndo<CR>")
    nvim.told("Undid the change in a.txt.")
    assert ("in 2 files" in nvim.lua("return asked"), "both" in work.text("b.txt")) == (True, True)
    client.apply(ops=[{"op": "move", "path": "b.txt", "to": "c.txt"}])
    work.put("stray.txt", "stray\n")
    nvim.command("EditdAgents")
    nvim.press_on("c.txt  moved from b.txt", "u")
    nvim.told("Undid 1 change")
    assert (work.text("b.txt"), (work.root / "c.txt").exists()) == (scene.TEXT, False)
    nvim.lua("local name = ...; vim.ui.select = function(_, _, done) done(name) end", other.name)
    until(lambda: not any("c.txt" in line for line in nvim.lines))
    nvim.press_on("stray.txt", "a")
    nvim.told(f"are now {other.name}'s work")
    assert "stray.txt" in [file["path"] for file in client.diff(client=other.name)["files"]]


def test_after_a_stop_the_daemon_is_started_and_agents_and_warnings_are_back(own_daemon, work):
    with contextlib.ExitStack() as stack:
        nvim = stack.enter_context(contextlib.closing(Neovim(own_daemon.start(), work.root)))
        stack.callback((claude := Claude(own_daemon, work.root)).quit)
        nvim.open(work.put("a.txt", "one\n"))
        claude.prompt("Write the notes")
        claude.write("notes.txt", "notes\n")
        nvim.keys("A typed<Esc>")
        name = nvim.lua("return require('editd.connection').name")
        own_daemon.stop()
        until(lambda: ":EditdStart" in nvim.api.command_output("EditdStatus"))
        work.put("a.txt", "1\n")
        nvim.command("EditdStart")
        until(lambda: nvim.status.startswith("editd: claude"))
        assert "Behind the disk" in until(lambda: nvim.warnings)[0]
        assert name in [client["name"] for client in own_daemon.client(work.root).status()["clients"]]
        nvim.command("EditdAgents")
        until(lambda: nvim.lines[0].startswith("●") and nvim.lines[0].endswith("  Write the notes"))
