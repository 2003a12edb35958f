"""`check`, with the real ty."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from lsp.raw import RawEditor
from support.servers import PATH, agent, places, running_in

LIB = 'def wrap(text: str, width: int) -> str:\n    return text[:width]\n\n\nbroken: int = "already"\n'
APP = 'from lib import wrap\n\nprint(wrap("a", 3))\n'
BREAK = {"path": "lib.py", "old_string": "width: int", "new_string": "*, width: int"}
HARMLESS = {"path": "lib.py", "old_string": "def wrap", "new_string": "\n\ndef wrap"}


@pytest.fixture
def client(daemon, work):
    work.put("lib.py", LIB)
    work.put("app.py", APP)
    return agent(daemon, work, "ty")


def test_only_new_errors_are_reported_also_in_dependants(client):
    assert client.edit(**HARMLESS, check=True)["check"] == {"status": "complete", "errors": [], "total": 0}
    check = client.edit(**BREAK, check=True)["check"]
    assert set(places(check)) == {("app.py", 3)}
    assert "width" in " ".join(error["message"] for error in check["errors"])
    assert places(client.edit(**HARMLESS, check=True)["check"]) == []
    assert set(places(client.check())) == {("app.py", 3)}


def test_a_project_without_errors_is_answered(daemon, work):
    work.put("a.py", "x = 1\n")
    assert places(agent(daemon, work, "ty").write(path="a.py", content="x = 2\n", check=True)["check"]) == []


def test_a_file_that_is_no_longer_text_is_not_blamed_on_a_missing_server(client, work):
    client.checkpoint(name="before")
    work.put("app.py", APP + "\0")
    check = client.check(since="before")
    assert check["unchecked"] == ["app.py"] and check["hint"].startswith("app.py is not text")


def test_of_two_errors_alike_the_new_one_is_named(client):
    twin = 'broken: int = "already"\n'
    assert places(client.write(path="lib.py", content=twin + LIB, check=True)["check"]) == [("lib.py", 1)]


def test_each_kind_of_change_takes_check(client):
    edits = [[BREAK["old_string"], BREAK["new_string"]]]
    replies = [
        client.batch_edit(path="lib.py", edits=edits, check=True, dry_run=True),
        client.write(path="lib.py", content=LIB.replace(*edits[0]), check=True, dry_run=True),
        client.replace(pattern=edits[0][0], replacement=edits[0][1], check=True, dry_run=True),
        client.apply(ops=[{"op": "edit", **BREAK}], check=True, dry_run=True),
        client.apply(ops=[{"op": "edit", **BREAK, "check": True}], dry_run=True),
    ]
    assert [set(places(reply["check"])) for reply in replies] == [{("app.py", 3)}] * len(replies)
    assert "check" not in client.edit(**BREAK)


def test_a_preview_leaves_nothing_behind(daemon, work, client):
    assert places(client.edit(**BREAK, check=True, dry_run=True)["check"])
    assert work.text("lib.py") == LIB
    other = agent(daemon, work, "ty", "beta")
    assert places(other.write(path="new.py", content=APP, check=True)["check"]) == []
    assert set(places(other.edit(**BREAK, check=True)["check"])) == {("app.py", 3), ("new.py", 3)}


def test_the_server_is_told_of_outside_changes(client, work):
    client.edit(**HARMLESS, check=True)
    work.put("lib.py", LIB.replace("wrap", "clip"))
    work.put("pkg/deep/more.py", "def more() -> None: ...\n")
    content = "from lib import clip\nfrom pkg.deep.more import more\nmore(1)\n"
    assert places(client.write(path="new.py", content=content, check=True)["check"]) == [("new.py", 3)]
    shutil.rmtree(work.root / "pkg")
    assert places(client.write(path="b.py", content="import pkg\n", check=True)["check"]) == [("b.py", 1)]


def test_errors_of_a_change_in_between_are_not_this_changes(daemon, work, client):
    client.edit(**HARMLESS, check=True)
    agent(daemon, work, "ty", "beta").edit(**BREAK)
    assert places(client.edit(**HARMLESS, check=True)["check"]) == []


def test_the_server_sees_unsaved_text_while_it_lasts(daemon, work, client):
    editor, file = RawEditor(daemon).start(work.root), work.root / "lib.py"
    editor.open(file, LIB)
    editor.type(file, LIB + "def typed() -> None: ...\n")
    use = {"path": "new.py", "content": "from lib import typed\n", "check": True, "dry_run": True}
    assert places(client.write(**use)["check"]) == []
    editor.did("Close", file)
    assert places(client.write(**use)["check"]) == [("new.py", 1)]


@pytest.mark.parametrize("is_warm", [False, True])
@pytest.mark.parametrize("dry_run", [False, True])
def test_a_deletion_breaks_the_importers(client, is_warm, dry_run):
    client.edit(**HARMLESS, check=is_warm)
    reply = client.apply(ops=[{"op": "delete", "path": "lib.py"}], check=True, dry_run=dry_run)
    assert places(reply["check"]) == [("app.py", 1)]


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_moved_file_keeps_its_old_errors(client, dry_run):
    follow = {"op": "edit", "path": "app.py", "old_string": "from lib", "new_string": "from pkg.text"}
    ops = [{"op": "move", "path": "lib.py", "to": "pkg/text.py"}, follow]
    assert places(client.apply(ops=ops, check=True, dry_run=dry_run)["check"]) == []


def test_a_previewed_file_can_import_its_neighbours(client, work):
    work.put("pkg/__init__.py", "")
    work.put("pkg/old.py", "x = 1\n")
    content = "from .old import x\nfrom . import old\ny: str = 1\nprint(x, old)\n"
    assert places(client.write(path="pkg/new.py", content=content, check=True, dry_run=True)["check"]) == [
        ("pkg/new.py", 3)
    ]


def test_a_new_file_that_hides_a_module_breaks_its_users(client, work):
    work.put("dice.py", "from colorsys import rgb_to_hls\n")
    assert places(client.write(path="colorsys.py", content="x = 1\n", check=True)["check"]) == [("dice.py", 1)]


def test_a_file_that_ty_excludes_is_not_called_clean(client, work):
    work.put("ty.toml", '[src]\nexclude = ["vendor"]\n')
    check = client.write(path="vendor/a.py", content="x: int = ''\n", check=True)["check"]
    assert (check["status"], check["unchecked"]) == ("no_server", ["vendor/a.py"])


def test_a_file_without_a_server_keeps_the_others_errors(client):
    ops = [{"op": "edit", **BREAK}, {"op": "write", "path": "a.cob", "content": "x\n"}]
    for check in (client.apply(ops=ops, check=True)["check"], client.check()):
        assert (check["status"], check["unchecked"]) == ("no_server", ["a.cob"])
        assert {error["path"] for error in check["errors"]} == {"app.py"}
    assert places(client.check(paths=["*.py"]))


def test_a_list_of_unchecked_files_that_is_cut_says_so(client):
    ops = [{"op": "write", "path": f"{number}.cob", "content": "x\n"} for number in range(25)]
    assert client.apply(ops=ops, check=True)["check"]["hint"].endswith("Only 20 of the 25 unchecked files are listed.")


def test_paths_choose_errors_in_those_files_and_from_them(client):
    client.edit(**BREAK)
    client.write(path="own.py", content="x: int = ''\n")
    assert places(client.check(paths=["own.py"])) == [("own.py", 1)]
    assert set(places(client.check(paths=["lib.py"]))) == set(places(client.check(paths=["app.py"]))) == {("app.py", 3)}
    client.refused("not_found", "check", paths=["nope.py"])


def test_a_folder_that_did_not_change_is_checked_too(client, work):
    work.put("tools/run.py", APP)
    work.put("tools/notes.md", "")
    client.checkpoint()
    client.edit(**BREAK)
    assert set(places(client.check(paths=["tools"]))) == {("tools/run.py", 3)}
    assert "no server was asked" in client.check(paths=["*.md"])["hint"]


def test_the_first_change_is_remembered_over_a_restart(own_daemon, work):
    work.put("lib.py", LIB)
    work.put("app.py", APP)
    before = agent(own_daemon.start(), work, "ty")
    before.edit(**BREAK)
    own_daemon.stop()
    client = own_daemon.start().client(work.root, resume=before.name, path_env=PATH)
    client.edit(**HARMLESS)
    assert set(places(client.check())) == {("app.py", 3)}


def test_check_counts_from_each_clients_own_first_change(daemon, work, client):
    client.edit(**BREAK)
    other = agent(daemon, work, "ty", "beta")
    assert "since" in other.check()["hint"]
    other.write(path="own.py", content="x: int = ''\n")
    assert places(other.check()) == [("own.py", 1)]
    client.undo()
    assert places(client.check()) == [("own.py", 1)]


def test_check_counts_from_any_point(client, work):
    work.git("init", "-q")
    work.git("add", ".")
    work.git("commit", "-qm", "start")
    client.checkpoint(name="start")
    work.put("lib.py", "\n" + LIB.replace(BREAK["old_string"], BREAK["new_string"]))
    own = client.write(path="own.py", content="x: int = ''\n")
    for point in ("commit", "start"):
        assert set(places(client.check(since=point))) == {("app.py", 3), ("own.py", 1)}
    assert places(client.check(since=own["change_id"])) == places(client.check()) == [("own.py", 1)]
    client.refused("not_found", "check", since="never")


def test_a_shells_change_to_an_unread_file_is_compared_with_the_backup(client, work):
    client.checkpoint()
    client.write(path="own.py", content="x = 1\n")
    work.put("lib.py", LIB.replace(BREAK["old_string"], BREAK["new_string"]))
    check = client.check()
    assert (set(places(check)), "hint" in check) == ({("app.py", 3)}, False)


def test_a_moved_folder_breaks_only_its_importers(client, work):
    work.put("pkg/__init__.py", "")
    work.put("pkg/a.py", "from .b import x\nold: int = ''\n")
    work.put("pkg/b.py", "x = 1\n")
    work.put("user.py", "import pkg.a\n")
    reply = client.apply(ops=[{"op": "move", "path": "pkg", "to": "box"}], check=True)
    assert places(reply["check"]) == places(client.check()) == [("user.py", 1)]


def test_check_needs_no_history(own_daemon, work):
    work.put("lib.py", LIB)
    work.put("app.py", APP)
    client = agent(own_daemon.configure("[history]\nenabled = false\n").start(), work, "ty")
    client.edit(**BREAK)
    client.edit(**HARMLESS)
    assert set(places(client.check())) == {("app.py", 3)}


def test_a_package_that_is_installed_later_is_found(client, work):
    work.put(".gitignore", ".venv/\n")
    work.put(".venv/pyvenv.cfg", "home = /usr/bin\nversion = 3.11.0\n")
    packages = work.put(".venv/lib/python3.11/site-packages/first.py", "").parent
    use = {"path": "new.py", "content": "import first, second\n", "check": True, "dry_run": True}
    assert places(client.write(**use)["check"]) == [("new.py", 1)]
    (packages / "second.py").touch()
    assert places(client.write(**use)["check"]) == []


def test_agents_share_one_server_and_each_hears_only_of_its_own_errors(daemon, work, client):
    def work_on(number):
        client, name = agent(daemon, work, "ty", f"agent{number}"), f"m{number}.py"
        for round in range(1, 5):
            is_bad = (number + round) % 2
            line = f"v{round}: int = {str(round) if is_bad else round!r}\n"
            check = client.write(path=name, content=line, append=True, check=True)["check"]
            assert places(check) == [(name, round)] * is_bad

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work_on, range(8)))
    assert len(running_in(work.root)) == 1


@pytest.mark.parametrize("faulty_files", [1, 30])
def test_an_error_that_an_unchecked_change_mended_is_new_when_it_returns(client, work, faulty_files):
    for number in range(faulty_files):
        work.put(f"old{number}.py", "x: int = ''\n")
    assert set(places(client.edit(**BREAK, check=True)["check"])) == {("app.py", 3)}
    client.undo()
    assert set(places(client.edit(**BREAK, check=True)["check"])) == {("app.py", 3)}


def test_old_errors_in_a_notebook_are_not_new(client, work):
    cell = {"cell_type": "code", "source": "x: int = ''", "metadata": {}, "outputs": [], "execution_count": None}
    work.put("old.ipynb", json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}))
    assert set(places(client.edit(**BREAK, check=True)["check"])) == {("app.py", 3)}
