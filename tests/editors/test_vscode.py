"""The VS Code extension, in VS Code."""

import tempfile

import pytest
from playwright.sync_api import expect

from editors import race, scene
from editors.programs import environment
from editors.vscode import Window, chromium, code_server, npm
from hooks.fakes import Claude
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
    expected = race.race(window, client, work, lambda: window.press("Enter"))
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
    window.run("editd: Show This File's History")
    window.choose("Changed a.txt")
    expect(window.page.locator(".view-lines", has_text="+fourth")).to_be_visible()
    window.page.get_by_role("button", name="Undo the Change Shown").click()
    until(lambda: work.text("a.txt") == TEXT)


def test_after_a_stop_the_daemon_is_started_and_agents_and_warnings_are_back(show, daemon, client, work, request):
    window = show(work.put("a.txt", TEXT))
    request.addfinalizer((claude := Claude(daemon, work.root)).quit)
    claude.prompt("Write the notes")
    claude.write("notes.txt", "notes\n")
    typed(window, client, " typed")
    daemon.stop()
    expect(window.status).to_contain_text("off")
    work.put("a.txt", "1\ntwo\nthree\nfour\n")
    window.status.click()
    window.notice("editd is off").get_by_role("button", name="Start the Daemon").click()
    expect(window.status).to_contain_text("claude")
    expect(window.notice("a.txt is behind the disk")).to_be_visible()
    expect(window.page.locator(".squiggly-warning")).to_be_visible()
    work.put("a.txt", TEXT + "five\n")
    expect(window.text).to_contain_text("five")
    expect(window.notice("a.txt is behind the disk")).to_have_count(0)
    assert daemon.client(work.root).read(path="a.txt")["content"] == "one typed\ntwo\nthree\nfour\nfive\n"
    window.status.click()
    expect(window.listed("Write the notes")).to_be_visible()

    assert daemon.cli("stop", cwd=work.root).returncode == 0  # The extension has started this one.
    expect(window.status).to_contain_text("off")
    window.status.click()
    expect(window.notice("editd is off")).to_be_visible()
    daemon.start()
    expect(window.status).to_contain_text("claude")
    window.page.locator(".statusbar-item [class*=codicon-bell]").click()
    expect(window.page.locator(".notifications-center")).to_be_visible()
    expect(window.notice("editd is off")).to_have_count(0)

    daemon.stop()
    expect(window.status).to_contain_text("off")
    work.put("a.txt", "first\ntwo\nthree\nfour\nfive\n")
    window.reload()
    expect(window.notice("a.txt is behind the disk")).to_be_visible()


def test_type_let_an_agent_edit_save_stage_undo_reload_restore_and_commit(show, client, other, work):
    window = show(scene.set_up(work, client, other))
    scene.name_author(work)
    typed(window, client, " typed")
    scene.change(client, "a.txt", 20, "later")
    expect(window.notice("wait in a.txt")).to_be_visible()
    window.save()
    expect(window.notice("wait in a.txt")).to_have_count(0)
    window.status.click()
    window.button(client.name, "Stage").dblclick(delay=100)
    expect(window.listed("b.txt")).to_contain_text("staged")
    assert work.git("show", ":a.txt").decode() == scene.changed(first=2, second=12, later=20)
    window.act(client.name, "Unstage")
    expect(window.listed("staged")).to_have_count(0)
    assert work.git("diff", "--cached") == b""

    window.button("2: first", "Undo").dblclick(delay=100)
    expect(window.listed("2: first")).to_have_count(0)
    window.act(client.name, "Undo")
    expect(window.page.locator(".monaco-dialog-box")).to_contain_text("Undo 3 changes")
    window.confirm("Undo")
    until(lambda: work.text("a.txt") == scene.changed(theirs=6).replace("\n", " typed\n", 1))
    expect(window.notice("editd:")).to_have_count(0)

    window.reload()
    window.row("Undid changes in a.txt and b.txt", "History").click()
    expect(window.page.locator(".view-lines", has_text="-second")).to_be_visible()
    window.act("Undid changes in a.txt and b.txt", "Restore to Before This", "History")
    window.confirm("Restore")
    expect(window.listed("12: second")).to_be_visible()
    window.act(client.name, "Commit…")
    window.page.locator(".quick-input-box input").fill("--it $(works)")
    window.press("Enter")
    expect(window.listed(client.name)).to_have_count(0)
    assert work.git("log", "-1", "--format=%s") == b"--it $(works)\n"
    assert work.git("show", "HEAD:a.txt").decode() == scene.changed(second=12, later=20)


def test_removed_moved_and_unowned_work(show, daemon, client, other, work):
    window = show(scene.set_up(work, client, other))
    window.wait_until_watching(work.root)
    client.replace(pattern="line 0001", replacement="both")
    expect(window.text).to_contain_text("both")
    until(lambda: len(window.authors()) == 4)
    window.press("Control+Home")
    window.run("editd: Undo This Change")
    window.confirm("Only a.txt")
    until(lambda: "both" not in work.text("a.txt"))
    assert "both" in work.text("b.txt")

    client.write(path="src/new.txt", content="new\n")
    claude = Claude(daemon, work.root)
    claude.prompt("Tidy up")
    claude.insist("rm -r src")
    claude.quit()
    notice = window.notice(f"removed uncommitted work by {client.name}")
    notice.get_by_role("button", name="Bring It Back").click()
    until(lambda: (work.root / "src/new.txt").exists())
    work.git("stash", "-q")
    expect(notice).to_be_visible()
    work.git("stash", "pop", "-q")
    expect(notice).to_have_count(0)

    client.apply(ops=[{"op": "move", "path": "b.txt", "to": "c.txt"}])
    window.run("Notifications: Clear All Notifications")
    window.status.click()
    window.act("moved from b.txt", "Undo")
    expect(window.listed("c.txt")).to_have_count(0)
    assert (work.text("b.txt"), (work.root / "c.txt").exists()) == (scene.TEXT, False)
    window.listed(client.name).click()
    window.act("Nobody's", "Assign…")
    window.choose(other.name)
    until(lambda: "probe-0" in [file["path"] for file in client.diff(client=other.name)["files"]])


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

    expect(window.listed("b.txt")).to_have_count(0)
    window.act(other.name, "Stage")
    until(lambda: work.git("show", ":a.txt").decode() == scene.changed(theirs=6))
    work.git("commit", "-qm", "theirs")
    expect(window.listed(other.name)).to_have_count(0)
    window.act(client.name, "Undo")
    window.confirm("Undo")
    until(lambda: work.text("a.txt") == scene.changed(theirs=6))


def test_an_edit_that_waits_in_a_document_offers_a_save_and_a_closed_window_is_given_up(show, client, work):
    window = show(work.put("a.txt", TEXT))
    typed(window, client, " typed")
    client.edit(path="a.txt", old_string="two", new_string="2")
    window.notice("wait in a.txt").get_by_role("button", name="Save").click()
    until(lambda: work.text("a.txt") == "one typed\n2\nthree\nfour\n")
    window.text.click()
    typed(window, client, "lost window")
    window.page.context.new_cdp_session(window.page).send("Emulation.setScriptExecutionDisabled", {"value": True})
    window.page.close()  # With no script running, the window cannot say goodbye.
    until(lambda: "source" not in client.read(path="a.txt"))
    client.edit(path="a.txt", old_string="three", new_string="3")
    assert work.text("a.txt") == "one typed\n2\n3\nfour\n"
