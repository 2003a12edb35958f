"""The VS Code extension, in VS Code."""

import tempfile

import pytest
from playwright.sync_api import expect

from editors import race, scene
from editors.programs import environment
from editors.vscode import Window, chromium, code_server, npm
from support.daemon import Daemon
from support.waiting import until

pytestmark = [pytest.mark.editors, pytest.mark.timeout(400)]

TEXT = "one\ntwo\nthree\nfour\n"


@pytest.fixture(scope="module")
def daemon():
    with tempfile.TemporaryDirectory(prefix="editd-") as home:
        daemon = Daemon(home).start()
        yield daemon
        daemon.kill()


@pytest.fixture(scope="module")
def _running(daemon, installed_editd):
    with code_server(daemon, installed_editd) as address, chromium() as browser:
        yield address, browser


@pytest.fixture
def show(_running, daemon):
    address, browser = _running
    page = browser.new_page()
    yield lambda file: Window(page, address, file)
    page.close()
    daemon.disconnect()
    assert "Traceback" not in daemon.log.read_text()


def typed(window, client, text):
    window.type(text)
    until(lambda: text in client.read(path="a.txt")["content"])


def test_the_extension_passes_its_type_check_and_linter(daemon):
    npm("check", environment(daemon))


def test_an_unmodified_document_follows_its_file_and_names_the_author(show, client, work):
    window = show(work.put("a.txt", TEXT))
    window.wait_until_watching(work.root)
    expect(window.status).to_contain_text(client.name)
    client.edit(path="a.txt", old_string="three", new_string="third")
    expect(window.text).to_contain_text("third")
    until(lambda: window.authors() == [client.name])
    expect(window.dirty).to_have_count(0)
    typed(window, client, " typed")
    window.save()
    assert work.text("a.txt") == "one typed\ntwo\nthird\nfour\n"


def test_an_edit_goes_into_a_modified_document_as_one_undo_step(show, client, work):
    start = "\ufeffone\r\n😀 two\r\nthree\r\n"
    window = show(work.put("a.txt", start))
    typed(window, client, "typed")
    assert client.batch_edit(path="a.txt", edits=[["two", "2"], ["three", "3\n4"]])["on_disk"] is False
    assert client.read(path="a.txt")["content"] == "onetyped\r\n😀 2\r\n3\r\n4\r\n"
    assert work.text("a.txt") == start
    window.press("Control+z")
    until(lambda: client.read(path="a.txt")["content"] == "onetyped\r\n😀 two\r\nthree\r\n")
    claim = client.claim("a.txt")
    window.save()
    assert work.text("a.txt") == start.replace("one", "onetyped")
    assert client.read(path="a.txt", known_hash=claim)["unchanged"]


def test_nothing_is_lost_under_continuous_typing(show, client, work):
    window = show(work.put("a.txt", race.START))
    window.press("Backspace")
    typed(window, client, " ")
    until(lambda: client.read(path="a.txt").get("source") == "buffer")
    acknowledged, expected = race.race(window, client, work)
    assert acknowledged
    assert work.text("a.txt") == race.START
    window.save()
    assert work.text("a.txt") == expected


def test_a_frozen_window_times_out_and_never_applies_the_edit(show, client, work):
    window = show(work.put("a.txt", TEXT))
    typed(window, client, " typed")
    with window.frozen():
        client.refused("editor_timeout", "edit", path="a.txt", old_string="two", new_string="late")
    client.edit(path="a.txt", old_string="four", new_string="4")
    window.save()
    assert work.text("a.txt") == "one typed\ntwo\nthree\n4\n"


def test_changes_are_undone_from_their_line_and_from_the_history(show, client, work):
    window = show(work.put("a.txt", TEXT))
    window.wait_until_watching(work.root)
    client.edit(path="a.txt", old_string="one", new_string="first")
    client.edit(path="a.txt", old_string="four", new_string="fourth")
    expect(window.text).to_contain_text("fourth")
    until(lambda: len(window.authors()) == 2)
    window.press("Control+Home")
    window.run("editd: Undo This Change")
    until(lambda: work.text("a.txt") == "one\ntwo\nthree\nfourth\n")
    window.run("editd: Show History")
    window.choose("+fourth")
    expect(window.page.locator(".view-lines", has_text="+fourth")).to_be_visible()
    window.page.get_by_role("button", name="Undo This Change").click()
    until(lambda: work.text("a.txt") == TEXT)


def test_the_extension_finds_the_daemon_again_after_a_restart(show, daemon, client, work):
    window = show(work.put("a.txt", TEXT))
    typed(window, client, " typed")
    daemon.kill()
    expect(window.status).to_contain_text("off")
    client = daemon.start().client(work.root)
    until(lambda: client.read(path="a.txt")["content"].startswith("one typed\n"))
    client.reserve(paths=["a.txt"], reason="renaming")
    expect(window.page.locator(".squiggly-warning")).to_be_visible()


def test_each_agents_work_is_shown_undone_and_staged(show, client, other, work):
    window = show(scene.set_up(work, client, other))
    until(lambda: sorted(window.authors()) == [client.name, client.name, other.name])
    window.status.click()
    icons = [window.row(each.name).locator(".codicon-circle-large-filled") for each in (client, other)]
    assert len({icon.evaluate("icon => getComputedStyle(icon).color") for icon in icons}) == 2

    window.row("12: second").click()
    before = window.page.locator(".monaco-diff-editor .original .view-lines").first
    expect(before).to_contain_text("line 0012")
    expect(before).to_contain_text("theirs")
    window.page.get_by_role("button", name="Undo the Agent's Change at the Cursor").click()
    until(lambda: work.text("a.txt") == scene.changed(first=2, theirs=6))
    expect(window.row("12: second")).to_have_count(0)
    window.answer("Restore")
    window.act("12: second", "Undo")
    expect(window.row("12: second")).to_have_count(0)
    window.act("b.txt", "Undo")
    until(lambda: work.text("b.txt") == scene.TEXT)

    expect(window.row("b.txt")).to_have_count(0)
    window.act(other.name, "Stage")
    until(lambda: work.git("show", ":a.txt").decode() == scene.changed(theirs=6))
    work.git("commit", "-qm", "theirs")
    expect(window.row(other.name)).to_have_count(0)
    window.act(client.name, "Undo")
    window.page.locator(".monaco-dialog-box").get_by_role("button", name="Undo").click()
    until(lambda: work.text("a.txt") == scene.changed(theirs=6))


def test_an_edit_that_waits_in_a_document_offers_a_save_and_a_closed_window_is_given_up(show, client, work):
    window = show(work.put("a.txt", TEXT))
    typed(window, client, " typed")
    client.edit(path="a.txt", old_string="two", new_string="2")
    window.answer("Save")
    until(lambda: work.text("a.txt") == "one typed\n2\nthree\nfour\n")
    window.text.click()
    typed(window, client, "lost window")
    window.page.context.new_cdp_session(window.page).send("Emulation.setScriptExecutionDisabled", {"value": True})
    window.page.close()  # With no script running, the window cannot say goodbye.
    until(lambda: "source" not in client.read(path="a.txt"))
    client.edit(path="a.txt", old_string="three", new_string="3")
    assert work.text("a.txt") == "one typed\n2\n3\nfour\n"
