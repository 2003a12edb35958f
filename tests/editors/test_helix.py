"""Plain LSP in Helix, with the configuration that docs/editors.md gives."""

import contextlib
import re

import pytest

from editors.programs import TOP, program
from editors.terminal import Terminal
from support.waiting import until

pytestmark = pytest.mark.editors

TEXT = "one = 1\ntwo = 2\nthree = 3\n"


@pytest.fixture
def client(own_daemon, work):
    return own_daemon.start().client(work.root)


@pytest.fixture
def helix(own_daemon, client, work):
    languages, settings = re.findall(r"```toml\n(.*?)```", (TOP / "docs/editors.md").read_text(), re.DOTALL)
    folder = own_daemon.home / "config/helix"
    folder.mkdir(parents=True)
    (folder / "languages.toml").write_text(languages)
    (folder / "config.toml").write_text(settings)
    client.reserve(paths=[work.put("a.py", TEXT).name])
    with contextlib.closing(Terminal(own_daemon, work.root, program("hx"), "a.py")) as terminal:
        until(lambda: "reserved" in terminal.screen())
        client.release()
        until(lambda: "reserved" not in terminal.screen())
        yield terminal


def insert(helix, text):
    helix.keys("i", text, "Escape")
    until(lambda: text in (screen := helix.screen()) and "NOR" in screen)


def test_unsaved_text_is_read_and_protected(helix, client, work):
    insert(helix, "typed_")
    until(lambda: client.read(path="a.py")["content"] == "typed_" + TEXT)
    assert "helix" in client.refused("unsaved", "edit", path="a.py", old_string="2", new_string="22").message
    helix.keys(":write", "Enter")
    until(lambda: "source" not in client.read(path="a.py"))
    client.edit(path="a.py", old_string="2", new_string="22")
    assert work.text("a.py") == "typed_" + TEXT.replace("2", "22")


def test_a_buffer_that_is_behind_is_warned_and_a_reload_is_no_modification(helix, client):
    client.edit(path="a.py", old_string="2", new_string="22")
    until(lambda: "Reload" in helix.screen())
    helix.keys(":reload", "Enter")
    until(lambda: re.search(f"two = 22 .*{client.name}", screen := helix.screen()) and "Reload" not in screen)
    client.edit(path="a.py", old_string="3", new_string="33")
    assert "source" not in client.read(path="a.py")


def test_a_save_that_takes_back_a_change_is_reported(helix, client):
    client.edit(path="a.py", old_string="2", new_string="22")
    insert(helix, "typed_")
    helix.keys(":write!", "Enter")
    until(lambda: "took back" in helix.screen())
    assert client.history(path="a.py")["entries"][0]["by"].startswith("helix")


@pytest.mark.parametrize(("command", "path"), [(":move b.py", "b.py"), (":lsp-restart", "a.py")])
def test_unsaved_text_stays_protected_when_helix_opens_it_again(helix, client, command, path):
    insert(helix, "typed_")
    until(lambda: client.read(path="a.py").get("source"))
    helix.keys(command, "Enter")
    until(lambda: command not in helix.screen())
    client.reserve(paths=[path], reason="again")
    until(lambda: "again" in helix.screen())
    assert client.read(path=path)["content"] == "typed_" + TEXT
    client.refused("unsaved", "edit", path=path, old_string="2", new_string="22")
