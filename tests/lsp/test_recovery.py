"""What the daemon gives a plugin to get work back: the timeline, and the notice that work was removed."""

import subprocess

import pytest

from editors import scene
from hooks.fakes import Claude
from lsp.raw import RawEditor
from support.wire import Refused
from support.work import Work


@pytest.fixture(autouse=True)
def _scene(work, client, other, plugin):
    scene.set_up(work, client, other)


@pytest.fixture
def claude(daemon, work):
    yield (host := Claude(daemon, work.root))
    host.quit()


def removals(plugin):
    return plugin.pushed("editd/removals")["removals"]


def test_the_timeline_has_prompts_and_restores_to_before_any_entry(ask, claude, client, work):
    claude.prompt("Tidy up")
    client.apply(ops=[{"op": "move", "path": "b.txt", "to": "c.txt"}])
    client.delete(path="a.txt", known_hash=client.claim("a.txt"))
    deleted, moved, prompt, *_ = ask("timeline")["entries"]
    assert (deleted["title"], moved["title"], prompt["summary"]) == ("Deleted a.txt", "Moved b.txt to c.txt", "Tidy up")
    assert prompt["title"].startswith("Prompt 1 to claude")
    assert "-theirs" in ask("change", changeId=deleted["changeId"])["diff"]
    assert "+++ b/c.txt" in ask("change", point=prompt["point"])["diff"]
    assert "question" not in ask("change", changeId=moved["changeId"])
    assert ask("restore", point=moved["point"], dryRun=True)["question"] == "Restore 3 files?"
    assert not (work.root / "a.txt").exists()
    ask("restore", point=prompt["point"])
    assert (work.text("a.txt"), work.text("b.txt")) == (
        scene.changed(first=2, theirs=6, second=12),
        scene.changed(third=3),
    )
    page = ask("timeline", limit=2)
    assert (len(page["entries"]), page["hasMore"]) == (2, True)


def test_an_entry_says_in_words_what_no_diff_shows(ask, claude, work):
    def shown_after(command):
        claude.insist(command)
        return ask("change", changeId=ask("timeline")["entries"][0]["changeId"])["diff"]

    (work.root / "a.txt").chmod(0o644)
    work.put(".env", "KEY=1\n")
    claude.prompt("Tidy up")
    assert shown_after("chmod 755 a.txt") == "Changed the mode of a.txt from -rw-r--r-- to -rwxr-xr-x.\n"
    assert shown_after("mv b.txt c.txt") == "Moved b.txt to c.txt.\n"
    assert shown_after("rm .env") == "Deleted .env. There is no copy of its text.\n"
    claude.prompt("Now the docs")
    assert ask("timeline")["entries"][0]["summary"] == "task: Tidy up"


def test_typing_that_blocks_an_undo_is_not_blamed_on_an_agent(plugin, ask, work):
    file, first = work.root / "a.txt", ask("timeline")["entries"][3]["changeId"]
    plugin.open(file, file.read_text().replace("first", "typed"), modified=True, fileTime=str(file.stat().st_mtime_ns))
    with pytest.raises(Refused, match="Its unsaved text in an editor may be in the way"):
        ask("undo", changeId=first)


def test_a_change_to_several_files_asks_and_can_be_undone_in_one(ask, client, work):
    id = client.replace(pattern="line 0020", replacement="both")["change_id"]
    about = {"uri": (work.root / "a.txt").as_uri(), "changeId": id}
    asked = ask("change", **about)
    assert (asked["question"], asked["hasFile"]) == ("Undo this change in 2 files?", True)
    ask("undo", **about, onlyFile=True)
    assert ("both" in work.text("a.txt"), "both" in work.text("b.txt")) == (False, True)
    client.edit(path="b.txt", old_string="both", new_string="later")
    with pytest.raises(Refused, match=r"is in the way\. Undo that first, or edit the file\."):
        ask("undo", changeId=id)


def test_undoing_only_a_moved_file_takes_both_its_names(ask, client, work):
    ops = [{"op": "move", "path": "b.txt", "to": "c.txt"}, {"op": "write", "path": "new.txt", "content": "new\n"}]
    ask("undo", uri=(work.root / "c.txt").as_uri(), changeId=client.apply(ops=ops)["change_id"], onlyFile=True)
    assert sorted(path.name for path in work.root.glob("*.txt")) == ["a.txt", "b.txt", "new.txt"]


def test_a_hard_reset_to_an_earlier_commit_is_reported(plugin, ask, client, work):
    work.git("commit", "-qm", "part", "b.txt")
    work.git("reset", "-q", "--hard", "HEAD~")
    (removal,) = removals(plugin)
    assert removal["message"].endswith(" in a.txt.")
    ask("bringBack", changeId=removal["changeId"])
    assert (work.text("a.txt"), work.text("b.txt")) == (scene.changed(first=2, theirs=6, second=12), scene.TEXT)


def test_an_agents_rm_is_reported_and_brought_back_whole(plugin, ask, claude, client, work):
    work.put("src/old.txt", "committed\n")
    scene.commit(work)
    client.write(path="src/new.txt", content="new\n")
    claude.insist("rm -r src")
    (removal,) = removals(plugin)
    assert removal["message"].endswith(f" removed uncommitted work by {client.name} in src/new.txt.")
    ask("bringBack", changeId=removal["changeId"])
    assert (work.text("src/old.txt"), work.text("src/new.txt")) == ("committed\n", "new\n")
    assert removals(plugin) == []


def test_bringing_back_says_when_a_part_is_not_on_record(plugin, ask, claude, client):
    for name in ("src/kept.txt", "src/forgotten.txt"):
        client.write(path=name, content=f"{name}\n")
    claude.insist("rm -r src")
    (removal,) = removals(plugin)
    client.forget(path="src/forgotten.txt")
    assert ask("bringBack", changeId=removal["changeId"])["message"] == (
        "Brought back src/kept.txt. Some changes are not on record, so this may not be all."
    )


def test_a_command_that_writes_over_replaced_lines_is_reported(plugin, claude, client):
    claude.shell("echo other > b.txt")
    assert removals(plugin)[0]["message"].endswith(f" removed uncommitted work by {client.name} in b.txt.")


def test_more_files_come_back_than_one_request_may_name(own_daemon, tmp_path):
    daemon, work = own_daemon.configure("[limits]\noperations = 2").start(), Work(tmp_path / "many")
    files = [work.put(f"{number}.txt", f"{number}\n") for number in range(5)]
    (client := daemon.client(work.root)).checkpoint()
    plugin = RawEditor(daemon).start(work.root, experimental={"editd": {}})
    subprocess.run("rm ?.txt; echo stays > new.txt", shell=True, cwd=work.root, check=True)
    client.history()
    plugin.result(plugin.send("editd/bringBack", removals(plugin)[0]))
    assert sorted(work.root.iterdir()) == [*files, work.root / "new.txt"]


def test_a_stash_is_reported_only_while_it_stays(plugin, client, other, work):
    work.git("stash", "-q")
    (removal,) = removals(plugin)
    owners = f"{client.name} and {other.name}"
    assert removal["message"] == f"Another program removed uncommitted work by {owners} in a.txt and b.txt."
    work.git("stash", "pop", "-q")
    assert removals(plugin) == []


def test_work_from_before_the_record_counts_too(daemon, tmp_path):
    work = Work(tmp_path / "earlier")
    work.put("a.txt", "one\n")
    work.put("notes.txt", "never committed\n")
    work.git("init", "-q")
    daemon.client(work.root).checkpoint()
    plugin = RawEditor(daemon).start(work.root, experimental={"editd": {}})
    work.git("clean", "-qf")
    assert removals(plugin)[0]["message"] == "Another program removed uncommitted work in a.txt and notes.txt."


def test_ordinary_work_is_no_removal(plugin, ask, daemon, client, work):
    """The last step is one, and the first notice has only that."""
    work.git("stash", "-q")
    client.history()  # So that the stash is on record by itself.
    work.git("stash", "pop", "-q")
    client.edit(path="a.txt", old_string="theirs", new_string="reworded")
    for name in ("moved", "undone", "deleted", "lost"):
        client.write(path=f"{name}.txt", content=f"{name}\n")
    client.apply(ops=[{"op": "move", "path": "moved.txt", "to": "elsewhere.txt"}])
    (work.root / "elsewhere.txt").rename(work.root / "further.txt")
    client.edit(path="b.txt", old_string="third", new_string="line 0003")
    client.write(path="package/__init__.py", content="")
    (work.root / "package").rename(work.root / "renamed")
    ask("undo", changeId=client.history(path="undone.txt")["entries"][0]["change_id"])
    (work.root / "deleted.txt").unlink()
    plugin.notify("workspace/didDeleteFiles", {"files": [{"uri": (work.root / "deleted.txt").as_uri()}]})
    work.git("checkout", "-qb", "side")
    work.git("commit", "-qm", "side", "a.txt")
    work.git("checkout", "-q", "-")
    client.delete(path="lost.txt")
    assert [one["message"] for one in removals(plugin)] == [f"{client.name} removed uncommitted work in lost.txt."]
