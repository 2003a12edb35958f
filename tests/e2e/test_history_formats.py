"""Stores of every format open whole, and a migration that fails loses nothing."""

import contextlib
import os
import random
import resource
import sqlite3
import subprocess
from pathlib import Path

import pytest
import zstandard

from editd.core.text.version import hash_of
from editd.system.history.manifest import backup_id
from support.daemon import SERVE
from support.waiting import until
from support.work import numbered

TEXT = numbered(60)
FOREVER = "[history]\ndays = 36500\n"
FORMAT_1_IDS = [1798200411466682, 1798200411462857, 1798200411460801, 1798200411458124, 1798200411450878]


def store(daemon):
    return contextlib.closing(sqlite3.connect(daemon.state / "history.db", isolation_level=None))


def load_fixture(daemon, work, number):
    daemon.configure(FOREVER).state.mkdir(mode=0o700)
    dump = Path(__file__).with_name(f"history_format_{number}.sql").read_text()
    with store(daemon) as db:
        db.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
        db.executescript(dump.replace(b"/ROOT".hex().upper(), os.fsencode(work.root).hex()))
        if number > 1:  # A backup's id is a digest of its root, which differs here.
            db.execute("UPDATE manifest SET backup = ?", [backup_id(str(work.root))])
            db.execute("UPDATE backups SET id = ?", [backup_id(str(work.root))])
    work.put("a", TEXT.replace("0001", "one").replace("0060", "sixty"))


def add_ballast(daemon, megabytes):
    """Versions that give a migration something to do."""
    chance = random.Random(1)
    with store(daemon) as db:
        for data in (chance.randbytes(1 << 20) for _ in range(megabytes)):
            db.execute("INSERT INTO versions VALUES (NULL, 'x', ?, NULL, NULL, 0, 0, 0, ?)", (hash_of(data), data))


def format_of(daemon):
    with store(daemon) as db:
        return db.execute("PRAGMA user_version").fetchone()[0]


def check_format_1_is_whole(client, work):
    entries = client.history()["entries"]
    assert [int(entry["change_id"], 36) for entry in entries] == FORMAT_1_IDS
    undone = [("undo", None), ("write", True), ("delete", None), ("edit", None), ("edit", None)]
    assert [(entry["method"], entry.get("undone")) for entry in entries] == undone
    client.undo(client=entries[0]["by"])
    assert (work.text("a"), work.text("run"), (work.root / "run").stat().st_mode & 0o777) == (TEXT, "#!\n", 0o755)


def test_a_store_of_format_1_opens_whole(own_daemon, work):
    load_fixture(own_daemon, work, 1)
    check_format_1_is_whole(own_daemon.start().client(work.root), work)
    assert format_of(own_daemon) == 3


def test_contents_that_format_1_stored_for_each_path_are_merged(own_daemon, work):
    load_fixture(own_daemon, work, 1)
    old, new, path = TEXT.encode(), TEXT.encode() + b"more\n", os.fsencode(work.put("twin", TEXT + "more\n"))
    with store(own_daemon) as db:
        sql = "INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?, ?, 0, ?)"
        db.execute(sql, (10, path, hash_of(old), None, None, 0, 0, zstandard.compress(old)))
        db.execute(sql, (11, path, hash_of(new), 10, 10, 1, len(old), zstandard.compress(b"more\n")))
        db.execute("INSERT INTO changes VALUES (?, 'beta-0000', 'edit', '', 0, 0)", [id := FORMAT_1_IDS[0] + 1])
        db.execute("INSERT INTO files VALUES (?, 0, ?, ?, 33188, ?, 33188)", (id, path, hash_of(old), hash_of(new)))
    own_daemon.start().client(work.root).undo(client="beta")
    with store(own_daemon) as db:
        assert db.execute("SELECT count(*) FROM versions WHERE hash = ?", [hash_of(old)]).fetchone() == (1,)
    assert work.text("twin") == TEXT


def test_a_migration_that_is_killed_loses_nothing(own_daemon, work):
    load_fixture(own_daemon, work, 1)
    add_ballast(own_daemon, 60)
    log = own_daemon.state / "history.db-wal"
    with subprocess.Popen(SERVE, env=own_daemon.env, stderr=subprocess.DEVNULL) as migrating:
        try:
            until(lambda: log.exists() and log.stat().st_size > 1 << 20)
        finally:
            migrating.kill()
    assert format_of(own_daemon) == 1
    check_format_1_is_whole(own_daemon.start().client(work.root), work)


def test_a_migration_that_runs_out_of_space_loses_nothing_and_editing_goes_on(own_daemon, work):
    load_fixture(own_daemon, work, 1)
    add_ballast(own_daemon, 3)
    own_daemon.start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)))
    client = own_daemon.client(work.root)
    assert client.write(path="new", content="")["status"] == "created"
    assert "could not be brought to the new format" in client.status()["history_problem"]
    own_daemon.stop()
    assert format_of(own_daemon) == 1
    check_format_1_is_whole(own_daemon.start().client(work.root), work)


@pytest.mark.parametrize("way", ["undo", "restore"])
def test_a_store_of_format_2_opens_whole(own_daemon, work, way):
    load_fixture(own_daemon, work, 2)
    work.put("moved", "#!\n").chmod(0o755)
    client = own_daemon.start().client(work.root)
    client.checkpoint()
    entries = client.history(since="start")["entries"]
    assert [entry["method"] for entry in entries] == ["undo", "apply", "disk", "edit", "edit"]
    assert [file.get("undone") for file in entries[1]["files"]] == [None, None, True]
    client.restore(to="start") if way == "restore" else client.undo(anyone=True, since="start")
    assert (work.names(), work.text("a"), work.text("removed")) == (["a", "removed", "run"], TEXT, "by rm\n")


def test_a_store_of_format_3_opens_whole(own_daemon, work):
    load_fixture(own_daemon, work, 3)
    work.put("made", "x")
    client = own_daemon.start().client(work.root)
    client.checkpoint()
    entries = client.history(since="start")["entries"]
    assert [entry["method"] for entry in entries] == ["edit", "disk", "shell", "shell", "edit"]
    assert entries[1]["maybe"] == [entries[2]["by"]]
    assert [agent["label"] for agent in client.overview()["agents"] if agent["label"]] == ["Number the lines"]
    assert [file["path"] for file in client.restore(to="start")["skipped"]] == [".env"]
    assert (work.names(), work.text("a"), work.text("removed")) == (["a", "removed"], TEXT, "by rm\n")
