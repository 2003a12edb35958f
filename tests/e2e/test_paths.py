"""Names, and what a client may reach."""

import os
import unicodedata

import pytest


@pytest.mark.parametrize("name", ["a b [1].txt", "日本/é.txt", "n" * 255, "-rf", "a\nb", "~", "*", "caf\udce9"])
def test_any_name_that_linux_allows_works(client, work, name):
    client.write(path=name, content="1")
    assert client.edit(path=name, old_string="1", new_string="2", show_diff=True)["path"] == name
    assert (work.names(), work.text(name)) == ([name], "2")
    assert client.history(path=name)["entries"][0]["files"][0]["path"] == name


@pytest.mark.parametrize("name", ["n" * 256, "a\0b", "\ud800", "d/" * 3000 + "a"])
def test_a_name_that_cannot_exist_is_invalid(client, work, name):
    client.refused("invalid_params", "write", path=name, content="")
    assert list(work.root.iterdir()) == []


@pytest.mark.parametrize(("stored", "asked"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_either_normal_form_finds_a_file(client, work, stored, asked):
    name = unicodedata.normalize(stored, "été/café.txt")
    work.put(name, "1")
    assert client.write(path=unicodedata.normalize(asked, name), content="2")["path"] == name
    assert client.delete(path=unicodedata.normalize(asked, name))["status"] == "deleted"


@pytest.mark.parametrize(("stored", "asked"), [("\u202f", " "), (" ", "\u00a0"), ("\u3000", "\u2009")])
def test_any_kind_of_space_finds_a_file(client, work, stored, asked):
    name = f"My{stored}shots/9.15{stored}AM.txt"
    work.put(name, "1")
    assert client.read(path=name.replace(stored, asked))["path"] == name
    assert client.delete(path=name.replace(stored, asked))["status"] == "deleted"


def test_a_space_that_could_mean_two_files_means_neither(client, work):
    work.put("a\u00a0b", "1")
    work.put("a\u202fb", "2")
    client.refused("not_found", "read", path="a b")
    assert client.read(path="a\u202fb")["content"] == "2"


@pytest.mark.parametrize("asked", ["src/Config.py", "src/confg.py", "scr/config.py", "config.py", "src/config.pyi"])
def test_not_found_suggests_close_paths(client, work, asked):
    work.put("src/config.py", "")
    work.put("src/unrelated.txt", "")
    client.changes()
    assert client.refused("not_found", "read", path=asked).data["similar"] == ["src/config.py"]
    assert client.refused("not_found", "edit", path=asked, old_string="x").data["similar"] == ["src/config.py"]


@pytest.mark.parametrize("name", ["a.md\n", "\na.md", "a.md\r", "docs\n/a.md"])
def test_a_new_name_with_a_line_break_at_an_end_is_refused(client, work, name):
    work.put("a.md", "old")
    client.refused("invalid_params", "write", path=name, content="new")
    client.refused("invalid_params", "apply", ops=[{"op": "move", "path": "a.md", "to": name}])
    assert work.names() == ["a.md"]
    work.put(name, "old")
    assert client.write(path=name, content="new")["status"] == "updated"


def test_the_home_folder_and_uris_are_resolved(daemon):
    client = daemon.client(daemon.home)
    client.write(path="~/notes/a b.md", content="one\n")
    client.apply(patch="*** Begin Patch\n*** Add File: ~/notes/c.md\n+two\n*** End Patch\n")
    client.refused("invalid_params", "apply", patch="*** Begin Patch\n*** Delete File: file:///%00\n*** End Patch\n")
    assert client.read(path=(daemon.home / "notes/a b.md").as_uri())["content"] == "one\n"
    assert [file["path"] for file in client.grep(pattern="o", path="~/notes/*.md")["files"]] == [
        "notes/a b.md",
        "notes/c.md",
    ]


def test_a_folder_named_tilde_is_never_taken_for_the_home_folder(client, work):
    work.put("~/a", "stray")
    client.refused("outside_root", "write", path="~/a", content="")
    (match,) = client.glob(pattern="**")["matches"]
    assert client.read(path=match["path"])["content"] == "stray"


def test_a_root_that_is_gone_is_not_created_again(client, work):
    work.put("src/a", "1")
    client.delete(path="src/a")
    work.root.rename(work.root.with_name("renamed"))
    assert "moved or deleted" in client.refused("not_found", "write", path="src/b", content="").message
    client.refused("not_found", "undo")
    assert not work.root.exists()


def test_nothing_outside_the_root_is_reached(client, work):
    secret = work.root.with_name("work2") / "secret"
    secret.parent.mkdir()
    secret.write_text("secret")
    (work.root / "link").symlink_to(secret)
    (work.root / "dangling").symlink_to(secret.with_name("new"))
    (work.root / "up").symlink_to("..")
    work.put("a", "x")
    for path in ("../work2/secret", str(secret), "link", "dangling", "up/work2/new", "missing/../link", "a/../../x"):
        client.refused("outside_root", "read", path=path)
        client.refused("outside_root", "write", path=path, content="x")
    client.refused("outside_root", "apply", ops=[{"op": "move", "path": "a", "to": "up/a"}])
    client.refused("outside_root", "reserve", paths=["../*"])
    assert client.delete(path="link")["status"] == "deleted"
    assert (os.listdir(secret.parent), secret.read_text()) == (["secret"], "secret")


def test_git_is_protected_by_any_route(client, work):
    work.git("init")
    (work.root / "hooks").symlink_to(".git/hooks")
    for path in (".git/config", "hooks/pre-commit", "sub/.git/config", "sub/.git"):
        client.refused("protected", "write", path=path, content="x")
    assert "content" in client.read(path=".git/HEAD")
    assert client.write(path=".github/.gitignore", content="")["status"] == "created"


def test_a_root_through_a_symlink_and_further_roots(daemon, work, tmp_path):
    work.put("a", "1")
    (tmp_path / "alias").symlink_to(work.root)
    (further := tmp_path / "further").mkdir()
    client = daemon.client(tmp_path / "alias", roots=[str(further)])
    assert client.read(path=str(tmp_path / "alias/a"))["path"] == "a"
    assert client.write(path=str(further / "b"), content="")["path"] == str(further / "b")


def test_worktrees_of_one_repository_reach_each_other(daemon, client, work, tmp_path):
    work.git("init")
    work.put("sub/a", "1")
    work.git("add", "-A")
    work.git("commit", "-m", "first")
    work.git("worktree", "add", tmp_path / "linked")
    assert client.write(path="../linked/sub/a", content="2")["status"] == "updated"
    linked = daemon.client(tmp_path / "linked")
    assert linked.read(path=str(work.root / "sub/a"))["content"] == "1"
    linked.refused("protected", "write", path=".git", content="")
    daemon.client(work.root / "sub").refused("outside_root", "read", path=str(tmp_path / "linked/sub/a"))


def test_a_repository_cannot_declare_any_folder_its_worktree(client, work, tmp_path):
    work.git("init")
    (tmp_path / "secret").write_text("")
    work.put(".git/worktrees/fake/gitdir", f"{tmp_path}/.git\n")
    client.refused("outside_root", "read", path=str(tmp_path / "secret"))


def test_what_is_not_a_file_is_refused_at_once(client, work):
    os.mkfifo(work.root / "pipe")
    (work.root / "loop").symlink_to("loop")
    for path in ("pipe", "loop", "."):
        client.refused("not_a_file", "read", path=path)
        client.refused("not_a_file", "write", path=path, content="x")


def test_a_file_past_the_limit_is_refused_unread(client, work):
    os.truncate(work.put("big", "text\n"), 1 << 40)
    for method, params in (("read", {}), ("edit", {"old_string": "text"}), ("write", {"content": ""})):
        client.refused("too_large", method, path="big", **params)
