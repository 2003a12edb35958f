"""Servers that hang, die or send nonsense, and the life of a server's process."""

import json
import os
import signal
import sys
from pathlib import Path

import pytest

from support.servers import places, running_in
from support.waiting import until

SERVER = Path(__file__).parents[1] / "support/scripted_server.py"
PULL, RENAME = "textDocument/diagnostic", "textDocument/rename"
SPOIL = {"path": "a.toy", "content": "BAD\n", "append": True, "check": True}


class Script:
    """Starts a daemon whose server for `*.toy` is scripted, and tells that server what to do."""

    def __init__(self, daemon, work):
        self._daemon, self._work = daemon, work
        self._file = daemon.home / "script.json"
        self.command = json.dumps([sys.executable, "-S", str(SERVER), str(self._file)])
        self.tell({})

    def start(self, settings=""):
        self._daemon.configure(f'[servers]\n{settings}\n"*.toy" = {self.command}\n').start()
        self._work.put("a.toy", "let name\nuse name\n")
        return self._daemon.client(self._work.root)

    def tell(self, behaviour):
        self._file.with_name("next").write_text(json.dumps(behaviour))
        self._file.with_name("next").replace(self._file)

    def await_request(self):
        until(self._file.with_name("waiting").exists)


@pytest.fixture
def script(own_daemon, work):
    yield Script(own_daemon, work)
    log = own_daemon.log.read_text()
    assert "Traceback" not in log and "SECRET" not in log, log


def framed(body):
    return {"raw": f"Content-Length: {len(body)}\r\n\r\n{body}"}


def renaming(*edits):
    """A reply to a rename. Each edit is a file, a line, and the first and last character."""
    changes = {}
    for file, line, *characters in edits:
        start, end = ({"line": line, "character": character} for character in characters)
        uri = file if isinstance(file, str) else file.as_uri()
        changes.setdefault(uri, []).append({"range": {"start": start, "end": end}, "newText": "new"})
    return {RENAME: {"result": {"changes": changes}}}


def test_a_reply_that_waits_for_its_check_is_not_noted_early_nor_over_a_later_one(script, work):
    client = script.start()
    claim = client.claim("a.toy")
    work.put("a.toy", "let name\nuse name\n\n\n\nmissed\n")
    script.tell({PULL: "wait"})
    slow = client.send(
        "edit", {"path": "a.toy", "old_string": "let", "new_string": "BAD", "known_hash": claim, "check": True}
    )
    script.await_request()
    client.refused("stale", "write", path="a.toy", content="")  # It has yet to get `missed`.
    client.read(path="a.toy")
    client.write(path="a.toy", content="BAD later\n")
    script.tell({})
    assert "missed" in client.result(slow)
    assert client.write(path="a.toy", content="BAD later\nlast\n")["status"] == "updated"


def test_a_changes_own_result_counts_before_its_reply_is_sent(script, work):
    client = script.start()
    client.read(path="a.toy")
    script.tell({PULL: "wait"})
    slow = client.send("write", SPOIL)
    script.await_request()
    assert client.write(path="a.toy", content="all new\n")["status"] == "updated"
    script.tell({})
    client.result(slow)


def test_a_request_keeps_what_it_shows_apart_from_those_that_it_lets_start(script, work):
    client = script.start()
    work.put("c", "")
    calls = [
        ("references", {"path": "a.toy", "symbol": "name", "line": 1}),
        ("write", {"path": "b", "content": ""}),
        ("read", {"path": "c"}),
    ]
    lines = (json.dumps({"jsonrpc": "2.0", "id": name, "method": name, "params": given}) for name, given in calls)
    client.socket.sendall("\n".join((*lines, "")).encode())
    assert client.result("references")["files"]
    work.put("a.toy", "first\nlet name\nuse name\n")
    client.refused("stale", "edit", path="a.toy", start_line=1, end_line=1, new_string="")


def test_a_failure_is_a_timeout_keeps_the_edit_and_is_recovered_from(script, work):
    client = script.start()
    failures = [
        {"initialize": "exit"},
        {"initialize": {"result": 5}},
        {"initialize": {"error": {"code": -32603, "message": "no"}}},
        {PULL: "exit"},
        {PULL: {"raw": "x" * 5000}},
        {PULL: {"raw": "Content-Length: 99999999999\r\n\r\n"}},
        {PULL: framed("{not json")},
        {PULL: framed("[" * 100_000)},
        {PULL: framed('{"id": 987, "result": {"items": []}}')},
        {PULL: {"result": None}},
        {PULL: {"result": {"kind": "unchanged", "resultId": "1"}}},
        {PULL: {"result": {"items": [{"message": 5}]}}},
        {PULL: {"error": {"code": -32603, "message": "panic"}}},
    ]
    for failure in failures:
        script.tell(failure)
        check = client.write(**SPOIL)["check"]
        assert (check["status"], check["errors"], check["unchecked"]) == ("timeout", [], ["a.toy"]), failure
    assert work.text("a.toy").count("BAD") == len(failures)
    script.tell({})
    assert places(client.write(**SPOIL)["check"]) == [("a.toy", len(failures) + 3)]
    until(lambda: len(running_in(work.root)) == 2)  # The server and its child.


@pytest.mark.parametrize("method", ["initialize", PULL])
def test_a_hung_server_times_out_and_is_replaced(script, work, method):
    client = script.start("timeout_s = 1")
    script.tell({method: "hang"})
    check = client.write(**SPOIL)["check"]
    assert (check["status"], "timeout_s" in check["hint"]) == ("timeout", True)
    until(lambda: not running_in(work.root))
    script.tell({})
    assert places(until(lambda: (check := client.check())["status"] == "complete" and check)) == [("a.toy", 3)]


def test_a_server_that_is_only_slow_is_kept(script, work):
    client = script.start("timeout_s = 2")
    assert places(until(lambda: (check := client.check(paths=["a.toy"]))["status"] == "complete" and check)) == []
    processes = running_in(work.root)
    script.tell({PULL: "compute"})
    assert [client.write(**SPOIL)["check"]["status"] for _ in range(3)] == ["timeout"] * 3
    script.tell({})
    assert (client.check()["total"], running_in(work.root)) == (3, processes)


def test_a_timeout_still_has_the_errors_near_the_change(script, work):
    for name in ("DEADLY", *range(30)):
        work.put(f"far/{name}.toy", "")
    check = script.start().write(**SPOIL)["check"]
    assert (check["status"], check["errors"]) == ("timeout", [{"path": "a.toy", "line": 3, "message": "bad"}])


@pytest.mark.parametrize("changes_meanwhile", [False, True])
def test_an_unfinished_check_goes_on_where_it_stopped_unless_a_file_changes(script, work, changes_meanwhile):
    first, *_, last = (work.put(f"far/{number:03}.toy", "").as_uri() for number in range(300))
    client, failure = script.start(), {"error": {"code": -32603, "message": "panic"}}
    client.checkpoint()
    client.write(**{**SPOIL, "check": False})
    script.tell({last: failure})
    assert client.check()["status"] == "timeout"
    if changes_meanwhile:
        work.put("notes.txt", "")
    script.tell({first: failure})
    check = client.check()
    assert (check["status"], check["total"]) == ("timeout" if changes_meanwhile else "complete", 1)


def test_no_change_waits_for_the_server(script, work):
    client = script.start()
    script.tell({PULL: "wait"})
    slow = [client.send("write", SPOIL)]
    script.await_request()
    slow += [client.send("check", {}), client.send("references", {"path": "a.toy", "symbol": "name", "line": 1})]
    client.write(path="a.toy", content="BAD again\n", append=True)
    assert (work.text("a.toy").count("BAD"), client.inbox) == (2, [])
    script.tell({})
    assert places(client.result(slow[0])["check"]) == [("a.toy", 3)]


def test_a_server_without_pull_diagnostics_checks_nothing(script):
    script.tell({PULL: {"error": {"code": -32601, "message": "unknown method"}}})
    assert script.start().write(**SPOIL)["check"]["status"] == "no_server"


def test_a_server_that_was_killed_while_idle_is_started_again(script, work):
    client = script.start()
    client.write(**SPOIL)
    (server,) = (pid for pid in running_in(work.root) if b"scripted" in Path(f"/proc/{pid}/cmdline").read_bytes())
    os.kill(server, signal.SIGKILL)
    until(lambda: not running_in(work.root))
    assert places(client.write(**SPOIL)["check"]) == [("a.toy", 4)]


def test_a_server_starts_at_first_use_and_stops_when_idle(script, work):
    client = script.start("idle_s = 0.2")
    client.write(**{**SPOIL, "check": False})
    assert not running_in(work.root)
    assert places(client.check()) == [("a.toy", 3)]
    until(lambda: not running_in(work.root))
    assert places(client.check()) == [("a.toy", 3)]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_nothing_outlives_the_daemon(script, own_daemon, work, number):
    script.start().write(**SPOIL)
    assert len(running_in(work.root)) == 2
    own_daemon.process.send_signal(number)
    own_daemon.process.wait()
    until(lambda: not running_in(work.root))


def test_one_setting_turns_all_servers_off(script, work):
    client = script.start("enabled = false")
    assert client.write(**SPOIL)["check"]["status"] == "no_server"
    assert "enabled" in client.refused("unavailable", "rename", path="a.toy", symbol="name", new_name="new").message
    assert not running_in(work.root)


def test_a_missing_server_is_named_with_the_way_to_install_it(daemon, work):
    work.put("a.go", "package a\n")
    client = daemon.client(work.root, path_env="/nowhere")
    assert "go install" in client.refused("unavailable", "references", path="a.go", symbol="a").message
    assert client.check(paths=["a.go"])["status"] == "no_server"


def test_a_wrong_rename_changes_nothing(script, work, tmp_path):
    client, file, outside = script.start(), work.root / "a.toy", tmp_path / "outside.toy"
    outside.write_text("let name\n")
    (work.root / "link.toy").symlink_to(outside)
    good = (file, 0, 4, 8)
    wrong = [
        ("outside_root", renaming(good, (outside, 0, 4, 8))),
        ("outside_root", renaming(good, (work.root / "link.toy", 0, 4, 8))),
        ("outside_root", renaming(good, ("untitled:1", 0, 4, 8))),
        ("protected", renaming(good, (work.root / ".git/config", 0, 0, 0))),
        ("unavailable", renaming(good, (file, 1, 0, 3))),
        ("unavailable", renaming(good, (file, 0, 5, 8))),
        ("unavailable", renaming(good, (file, 99, 4, 8))),
        ("unavailable", renaming(good, (work.root / "gone.toy", 0, 4, 8))),
        ("unavailable", {RENAME: "exit"}),
        ("invalid_params", {RENAME: {"result": {"documentChanges": [{"kind": "delete", "uri": file.as_uri()}]}}}),
    ]
    for kind, behaviour in wrong:
        script.tell(behaviour)
        client.refused(kind, "rename", path="a.toy", symbol="name", new_name="new", line=1)
        assert (work.text("a.toy"), outside.read_text()) == ("let name\nuse name\n", "let name\n")


def test_a_rename_is_never_made_to_a_version_that_the_server_did_not_see(script, work):
    client, file = script.start(), work.root / "a.toy"
    script.tell({RENAME: "wait"})
    number = client.send("rename", {"path": "a.toy", "symbol": "name", "new_name": "new", "line": 1})
    script.await_request()
    work.put("a.toy", "let name\nuse this, not name\n")
    script.tell(renaming((file, 0, 4, 8), (file, 1, 4, 8)))
    assert client.receive(lambda message: message.get("id") == number)["error"]["data"]["kind"] == "unavailable"
    assert work.text("a.toy") == "let name\nuse this, not name\n"


def test_a_server_that_is_still_loading_is_not_believed(script, work):
    script.tell({"loading": True})
    client = script.start("timeout_s = 1.5")
    check = client.write(**SPOIL)["check"]
    assert (check["status"], check["unchecked"]) == ("timeout", ["a.toy"])
    assert "still loading" in client.refused("unavailable", "references", path="a.toy", symbol="name").message
    script.tell({})
    assert places(client.check()) == [("a.toy", 3)]


def test_references_from_a_server_that_is_still_loading_are_unchecked(script, work):
    script.tell({"loading": True})
    client = script.start('timeout_s = 3\n"*.lua" = ' + script.command)
    work.put("a.lua", "function wrap() end\n")
    work.put("b.lua", "wrap()\n")
    reply = client.references(path="a.lua", symbol="wrap")
    assert (reply["complete"], reply["unchecked"], "still loading" in reply["hint"]) == (
        False,
        ["a.lua", "b.lua"],
        True,
    )
    assert "still loading" in client.refused("unavailable", "rename", path="a.lua", symbol="wrap", new_name="x").message
