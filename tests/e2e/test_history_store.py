"""What the store keeps, for how long, and what happens when it fails."""

import contextlib
import os
import random
import sqlite3

import pytest
import zstandard

from support.shell import backup_of, repository, shell, tree
from support.work import numbered

TEXT = numbered(60)


def store(daemon):
    return contextlib.closing(sqlite3.connect(daemon.state / "history.db", isolation_level=None))


def stored_bytes(daemon):
    """Every file of the state folder, and every version in the store uncompressed."""
    raw = b"".join(file.read_bytes() for file in daemon.state.rglob("*") if file.is_file())
    with store(daemon) as db:
        return raw + b"".join(zstandard.decompress(data) for (data,) in db.execute("SELECT data FROM versions"))


def test_old_versions_serve_diffs_rebases_and_undo_after_a_kill(own_daemon, work):
    work.put("a", TEXT)
    client = own_daemon.start().client(work.root)
    claim = client.claim("a")
    changes = [client.write(path="a", content=f"top {n}\n{TEXT}")["change_id"] for n in range(130)]
    own_daemon.kill()
    client = own_daemon.start().client(work.root, resume=client.name)
    assert "+top 129" in client.read(path="a", known_hash=claim)["diff"]
    assert client.edit(path="a", start_line=9, end_line=9, known_hash=claim)["rebased"]
    client.undo()
    assert [client.undo()["undid"][0] for _ in changes] == changes[::-1]
    assert work.text("a") == TEXT


def test_the_store_is_private_and_holds_no_secrets(own_daemon, work):
    client = own_daemon.start().client(work.root)
    client.write(path="a", content="public text")
    os.link(work.put("keys/id_rsa", "SECRET"), work.root / "hard")
    for name in (".env.local", "keys/id_rsa", "site.pem"):
        client.write(path=name, content="SECRET=1")
        work.put(name, "SECRET=2")
        client.read(path=name)
    client.apply(ops=[{"op": "move", "path": "site.pem", "to": "renamed"}])
    assert "not kept" in client.refused("not_found", "undo").message
    files = [file for entry in client.history(show_diff=True)["entries"] for file in entry["files"]]
    assert [file["path"] for file in files if file.get("kept", True) or "diff" in file] == ["a"]
    assert (b"public text" in stored_bytes(own_daemon), b"SECRET" in stored_bytes(own_daemon)) == (True, False)
    assert {path.stat().st_mode & 0o077 for path in (own_daemon.state, *own_daemon.state.rglob("*"))} == {0}
    skipped = {file["path"] for file in client.undo(client=client.name)["skipped"]}
    assert skipped == {".env.local", "keys/id_rsa", "renamed", "site.pem"}


def test_forget_removes_a_files_record_and_text(own_daemon, work):
    client = own_daemon.start().client(work.root)
    both = client.apply(ops=[{"op": "write", "path": name, "content": name * 2} for name in ("Qz7!", "kept")])
    client.write(path="Qz7!", content="harmless")
    assert b"Qz7!Qz7!" in stored_bytes(own_daemon)
    assert client.forget(path="Qz7!")["forgotten"] == 2
    assert b"Qz7!Qz7!" not in stored_bytes(own_daemon)
    assert not any(b"Qz7!" in file.read_bytes() for file in own_daemon.state.glob("history.db*"))
    assert [entry["files"] for entry in client.history()["entries"]] == [[{"path": "kept", "status": "created"}]]
    assert client.undo(change_id=both["change_id"])["incomplete"]
    assert work.names() == ["Qz7!"]


def test_forget_leaves_no_trace_of_a_name_that_a_file_was_moved_from(own_daemon, work):
    client = own_daemon.start().client(work.root)
    client.write(path="Qz7!", content=TEXT)
    client.apply(ops=[{"op": "move", "path": "Qz7!", "to": "kept"}])
    assert b"Qz7!" in stored_bytes(own_daemon)
    client.forget(path="Qz7!")
    assert b"Qz7!" not in stored_bytes(own_daemon)


def test_a_busy_log_keeps_the_store_bounded_and_evicts_only_itself(own_daemon, work):
    client = own_daemon.configure("[history]\nmax_bytes = 2000000\n").start().client(work.root)
    work.put("a", TEXT)
    client.write(path="a", content="precious")
    chance, sizes = random.Random(1), []
    for _ in range(200):
        work.put("log", chance.randbytes(50_000))
        client.read(path="log")
        client.history(limit=1)
        sizes.append(sum(file.stat().st_size for file in own_daemon.state.glob("history.db*")))
    assert 1_000_000 < max(sizes) <= 2_000_000
    client.undo()
    assert work.text("a") == TEXT


def test_small_edits_to_a_large_file_are_stored_small(own_daemon, work):
    work.put("a", "".join(f"{n}:{random.Random(n).random()}\n" for n in range(20_000)))
    client = own_daemon.start().client(work.root)
    for n in range(50):
        client.edit(path="a", start_line=n * 300 + 1, end_line=n * 300 + 1, new_string="x")
    with store(own_daemon) as db:
        assert db.execute("SELECT sum(length(data)) FROM versions").fetchone()[0] < len(work.data("a"))


def test_old_changes_expire(own_daemon, work):
    own_daemon.start().client(work.root).write(path="a", content="old text")
    own_daemon.stop()
    client = own_daemon.configure("[history]\ndays = 0.00000001\n").start().client(work.root)
    assert client.history()["entries"] == []
    with store(own_daemon) as db:
        assert db.execute("SELECT count(*) FROM versions").fetchone() == (0,)


def test_a_damaged_store_is_set_aside(own_daemon, work):
    own_daemon.state.mkdir()
    (own_daemon.state / "history.db").write_bytes(b"not a database" * 500)
    client = own_daemon.start().client(work.root)
    client.write(path="a", content="")
    client.undo()
    assert "damaged" in client.status()["history_problem"]
    assert (own_daemon.state / "history.db.damaged").read_bytes() == b"not a database" * 500


def test_a_damaged_version_never_reaches_a_file(own_daemon, work):
    work.put("a", TEXT)
    change = own_daemon.start().client(work.root).write(path="a", content="new")["change_id"]
    own_daemon.stop()
    with store(own_daemon) as db:
        db.execute("UPDATE versions SET data = ?", [zstandard.compress(b"wrong")])
    own_daemon.start().client(work.root).refused("not_found", "undo", change_id=change)
    assert work.text("a") == "new"


def test_a_newer_store_is_left_alone_and_editing_goes_on(own_daemon, work):
    own_daemon.state.mkdir()
    with store(own_daemon) as db:
        db.executescript("CREATE TABLE future (x); PRAGMA user_version = 99")
    before = (own_daemon.state / "history.db").read_bytes()
    client = own_daemon.start().client(work.root)
    assert client.write(path="a", content="")["status"] == "created"
    assert "newer editd" in client.refused("io", "history").message
    assert (own_daemon.state / "history.db").read_bytes() == before


def test_editing_goes_on_without_a_state_folder(own_daemon, work):
    own_daemon.state.write_text("a file is in the way")
    client = own_daemon.start().client(work.root)
    assert client.write(path="a", content="")["status"] == "created"
    assert "history_problem" in client.status()


def test_history_can_be_turned_off(own_daemon, work):
    client = own_daemon.configure("[history]\nenabled = false\n").start().client(work.root)
    client.write(path="a", content="")
    assert "history.enabled" in client.refused("not_found", "undo").message
    assert not (own_daemon.state / "history.db").exists()


def test_a_secret_stays_one_under_another_name(own_daemon, work):
    repository(work, {".gitignore": ".env*\n", "plain": "public text"})
    for name in (".env", ".env.linked", "site.pem", "shared/settings"):
        work.put(name, f"SECRET of {len(name)}")
    (work.root / ".env.local").symlink_to("shared/settings")
    client = own_daemon.start().client(work.root)
    assert client.checkpoint()["files"] == 2
    shell(work, "mv .env aside; ln .env.linked linked")
    client.apply(ops=[{"op": "move", "path": "site.pem", "to": "moved"}])
    client.checkpoint()
    own_daemon.stop()
    client = own_daemon.start().client(work.root)
    for name in ("aside", "linked", "moved", "shared/settings"):
        client.write(path=name, content="\nSECRET too", append=True)
    assert client.checkpoint()["files"] == 2
    assert {file.get("kept") for entry in client.history()["entries"] for file in entry["files"]} == {False}
    stored = stored_bytes(own_daemon)
    assert (b"public text" in stored, b"SECRET" in stored) == (True, False)


def test_a_secret_that_is_edited_through_a_symlink_is_not_stored(own_daemon, work):
    work.put("settings", "SECRET=1")
    (work.root / ".env").symlink_to("settings")
    own_daemon.start().client(work.root).edit(path=".env", old_string="1", new_string="2")
    assert b"SECRET" not in stored_bytes(own_daemon)


@pytest.mark.parametrize("name", [".env.example", "id_rsa.pub", "credentials/provider.go", ".env/pyvenv.cfg"])
def test_what_only_looks_like_a_secret_can_be_undone(daemon, tmp_path, name):
    (root := tmp_path.resolve() / "credentials" / "app").mkdir(parents=True)
    client = daemon.client(root)
    client.write(path=name, content="")
    assert client.undo()["files"][0]["path"] == name


def test_a_users_pattern_may_mean_a_folder_and_have_exceptions(own_daemon, work):
    client = own_daemon.configure('[history]\nsecrets = ["vault", "!README"]\n').start().client(work.root)
    for name in ("vault/token", "vault/README"):
        client.write(path=name, content="")
    assert [entry["files"][0].get("kept", True) for entry in client.history()["entries"]] == [True, False]


def test_forget_erases_the_backups_copies_but_not_a_content_that_another_file_has(own_daemon, work):
    work.put("Qz7!", TEXT + "LEAKED")
    client = own_daemon.start().client(work.root)
    client.checkpoint()
    client.write(path="Qz7!", content=TEXT + "harmless")
    work.put("twin", TEXT + "harmless")
    client.checkpoint(name="then")
    client.write(path="Qz7!", content=TEXT + "LEAKED again")
    client.forget(path="Qz7!")
    assert (client.checkpoint()["files"], backup_of(client, work)["skipped"]) == (1, 1)
    own_daemon.stop()
    client = own_daemon.start().client(work.root)
    os.unlink(work.root / "twin")
    client.restore(to="then")
    assert work.text("twin") == TEXT + "harmless"
    assert [word for word in (b"LEAKED", b"Qz7!") if word in stored_bytes(own_daemon)] == []
    shell(work, "sed -i s/LEAKED// Qz7!")
    assert [file["path"] for file in client.restore(to="then")["skipped"]] == ["Qz7!"]


def test_a_hash_opens_only_the_versions_of_its_own_file(client, work):
    other = client.write(path="other", content=TEXT)["content_hash"]
    client.write(path="a", content=TEXT + "more\n")
    client.clear()
    assert "diff" not in client.read(path="a", known_hash=other)


@pytest.mark.parametrize("has_new_names", [False, True])
def test_generated_files_push_out_neither_an_agents_records_nor_the_backup(own_daemon, work, has_new_names):
    work.put("a", TEXT)
    work.put("untouched", TEXT * 2)
    client, chance = (
        own_daemon.configure("[history]\nmax_bytes = 3000000\n").start().client(work.root),
        random.Random(1),
    )
    client.checkpoint(name="start")
    client.write(path="a", content="precious")
    for build in range(25):
        shell(work, "rm -rf dist")
        for n in range(6):
            work.put(f"dist/{n}-{build * has_new_names}.js", chance.randbytes(40_000))
        client.checkpoint()
    assert sum(file.stat().st_size for file in own_daemon.state.glob("history.db*")) <= 3_000_000
    assert any(not file.get("kept", True) for entry in client.history(limit=99)["entries"] for file in entry["files"])
    assert "incomplete" not in client.undo(client=client.name)
    os.unlink(work.root / "untouched")
    client.restore(to="start")
    assert (work.names(), work.text("a"), work.text("untouched")) == (["a", "untouched"], TEXT, TEXT * 2)


def test_once_records_are_pruned_an_undo_says_so_and_earlier_points_are_refused(own_daemon, work):
    client = own_daemon.configure("[history]\nmax_bytes = 300000\n").start().client(work.root)
    client.write(path="a", content="0")
    client.checkpoint(name="start")
    for n in range(60):  # It is the records that take the room, and not the copies.
        client.apply(ops=[{"op": "write", "path": f"{k:0200}", "content": f"{n % 2}"} for k in range(10)])
    assert client.undo(client=client.name)["incomplete"]
    client.refused("not_found", "restore", to="start")


def test_a_store_that_is_damaged_while_in_use_gets_a_new_backup(own_daemon, work):
    repository(work, {"a": TEXT})
    client = own_daemon.start().client(work.root)
    client.checkpoint()
    with store(own_daemon) as db:
        db.execute("DROP TABLE manifest")
    client.write(path="a", content="written")
    assert "damaged" in client.status()["history_problem"]
    client.refused("not_found", "undo", anyone=True)
    client.checkpoint(name="anew")
    before = tree(work)
    os.unlink(work.root / "a")
    client.restore(to="anew")
    assert tree(work) == before


def test_the_log_never_quotes_what_sqlite_says(own_daemon, work):
    client = own_daemon.start().client(work.root)
    client.write(path="a", content="")
    with store(own_daemon) as db:  # SQLite's message for a value that is not UTF-8 quotes the value.
        db.execute("UPDATE changes SET method = CAST(? AS TEXT)", [b"QUOTED\xff"])
    assert "QUOTED" not in client.refused("io", "history").message
    assert ("history" in (log := own_daemon.log.read_text()), "QUOTED" in log) == (True, False)
