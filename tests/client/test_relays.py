import json
import os
import shutil
import signal
from pathlib import Path

import pytest
from PIL import Image

from editd.protocol import VERSION
from support.waiting import PATIENCE, until
from support.wheel import TOP

SMALL_MESSAGES = "[limits]\nmessage_bytes = 2000000\n"
STATELESS = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}


def _freeze(daemon):
    daemon.process.send_signal(signal.SIGSTOP)
    os.waitpid(daemon.process.pid, os.WUNTRACED)


def _catch_up(host):
    """The relay refuses an oversized line by itself, and by then it has passed on all that came before."""
    request_id = host.send_tool("write", path="huge.txt", content="x" * 2_100_000)
    reply = host.receive()
    assert (reply["id"], host.unpacked(reply["result"])["kind"]) == (request_id, "too_large")


def test_a_host_keeps_its_name_and_claims_across_a_crash(relay, own_daemon, work):
    work.put("a.txt", "one\n")
    host = relay(own_daemon.start()).initialize()
    claim = host.tool("read", path="a.txt")["content_hash"]
    (before,) = own_daemon.connect().status()["clients"]
    own_daemon.kill()
    assert host.tool("edit", path="a.txt", old_string="one", new_string="two", known_hash=claim)["status"] == "edited"
    assert [client["name"] for client in own_daemon.connect().status()["clients"]] == [before["name"]]


@pytest.mark.parametrize("stateless", [False, True])
def test_in_flight_a_read_is_resent_and_a_change_is_not(relay, own_daemon, work, stateless):
    work.put("a.txt", "one\n")
    host = relay(own_daemon.configure(SMALL_MESSAGES).start())
    meta = {"_meta": STATELESS} if stateless else {}
    (host if stateless else host.initialize()).call("tools/list", **meta)
    _freeze(own_daemon)
    host.send("tools/call", 'a,"é"' * 60, name="read", arguments={"path": "a.txt"}, **meta)
    host.send("tools/call", 0, name="write", arguments={"path": "a.txt", "content": "x", "append": True}, **meta)
    _catch_up(host)
    own_daemon.kill()
    results = {reply["id"]: reply["result"] for reply in (host.receive(), host.receive())}
    assert host.unpacked(results['a,"é"' * 60])["text"] == "one\n"
    unknown = host.unpacked(results[0])
    assert (unknown["isError"], unknown["kind"]) == (True, "io") and "unknown" in unknown["message"]
    assert results[0].get("resultType") == results['a,"é"' * 60].get("resultType")
    assert host.process.communicate(timeout=PATIENCE) == (b"", b"")
    assert work.text("a.txt") == "one\n"


@pytest.mark.parametrize("stateless", [False, True])
def test_the_instructions_start_with_the_habit_and_the_root(relay, daemon, work, stateless):
    handshake = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "host", "version": "1"}}
    host = relay(daemon)
    result = host.call("server/discover", _meta=STATELESS) if stateless else host.call("initialize", **handshake)
    assert all(word in result["instructions"][:250] for word in ("known_hash", str(work.root)))


def test_a_change_that_was_only_half_sent_is_sent_again(relay, own_daemon, work):
    host = relay(own_daemon.configure(SMALL_MESSAGES).start()).initialize()
    _freeze(own_daemon)
    host.send_tool("write", path="a.txt", content="x" * 1_500_000, append=True)
    _catch_up(host)
    own_daemon.kill()
    assert host.unpacked(host.receive()["result"])["status"] == "created"
    assert work.text("a.txt") == "x" * 1_500_000


def test_an_idle_relay_leaves_a_stopped_daemon_stopped(relay, own_daemon, alone):
    host = relay(own_daemon).initialize()
    assert alone("stop").returncode == 0
    host.write(b'{"jsonrpc":"2.0","method":"notifications/roots/list_changed"}')
    assert host.call("ping") == {}
    assert own_daemon.pid() is None
    assert host.call("tools/list")["tools"]


def test_a_daemon_that_cannot_restart_fails_the_call_and_not_the_relay(relay, own_daemon, work):
    work.put("a.txt", "one\n")
    host = relay(own_daemon.start()).initialize()
    own_daemon.configure("[limit]\n").kill()
    refusal = host.tool("read", path="a.txt")
    assert refusal["isError"] and "config.toml" in refusal["message"]
    own_daemon.configure("")
    assert host.tool("read", path="a.txt")["text"] == "one\n"


def test_a_relay_replaces_an_older_daemon(relay, own_daemon, as_version):
    relay(own_daemon.start(as_version("0.0.1"))).initialize()
    assert own_daemon.connect().status()["version"] == VERSION


def test_large_messages_cross_while_the_host_is_not_reading(relay, daemon, work):
    text = "a line of text\n" * 200_000
    work.put("big.txt", text)
    host = relay(daemon).initialize()
    reads = []
    for number in range(3):
        reads.append(host.send_tool("read", path="big.txt", max_size=len(text)))
        host.send_tool("write", path=f"{number}.txt", content=text)
    results = {reply["id"]: host.unpacked(reply["result"]) for reply in (host.receive() for _ in range(6))}
    assert all(results[read]["text"] == text for read in reads)
    assert all(work.text(f"{number}.txt") == text for number in range(3))


def test_outstanding_replies_are_delivered_after_stdin_closes(relay, daemon, work):
    host = relay(daemon).initialize()
    sent = {host.send_tool("write", path=f"{number}.txt", content="x") for number in range(20)}
    output, _ = host.process.communicate(timeout=PATIENCE)
    assert {json.loads(line)["id"] for line in output.splitlines()} == sent
    assert (host.process.returncode, len(work.names())) == (0, 20)


def test_a_request_with_any_id_is_known_to_be_answered(relay, daemon):
    host, ids = relay(daemon).initialize(), {-1, 2**40, "a", "a,", 'a,"b', "é" * 300}
    for request_id in ids:
        host.send("tools/call", request_id, name="glob", arguments={"pattern": "*"})
    output, _ = host.process.communicate(timeout=PATIENCE)
    assert sorted(str(json.loads(line)["id"]) for line in output.splitlines()) == sorted(map(str, ids))


@pytest.mark.parametrize(
    "line", [b"{", b"\xff", b"[]", b'{"id":7,"method":"tools/list"}', b'{"id":[],"method":1}', b"[" * 100_000]
)
def test_a_bad_line_neither_ends_nor_holds_up_the_relay(relay, daemon, line):
    host = relay(daemon).initialize()
    host.write(line)
    assert "error" in host.receive()
    assert host.call("tools/list")["tools"]
    assert host.process.communicate(timeout=PATIENCE) == (b"", b"")
    assert host.process.returncode == 0


def _with_batches(host):
    host.call("initialize", protocolVersion="2025-03-26", capabilities={}, clientInfo={"name": "old", "version": "1"})
    return host


def _batch(*entries):
    return json.dumps([{"jsonrpc": "2.0", **entry} if isinstance(entry, dict) else entry for entry in entries]).encode()


def _tool_call(request_id, name, **arguments):
    return {"id": request_id, "method": "tools/call", "params": {"name": name, "arguments": arguments}}


def test_a_batch_runs_in_order_and_is_answered_as_one(relay, daemon):
    host = _with_batches(relay(daemon))
    host.write(_batch({"method": "notifications/initialized"}))
    write, read = _tool_call("w", "write", path="a", content="one"), _tool_call("r", "read", path="a")
    host.write(_batch(write, {"method": "notifications/roots/list_changed"}, 7, {"id": 9, "result": {}}, read))
    answers = {answer["id"]: answer for answer in host.receive()}
    assert answers.keys() == {"w", "r", None}
    assert (host.unpacked(answers["r"]["result"])["text"], answers[None]["error"]["code"]) == ("one", -32600)
    host.write(b"[]")
    assert host.receive()["error"]["code"] == -32600


def test_a_batch_is_answered_across_a_crash_less_what_was_cancelled(relay, own_daemon, work):
    work.put("a", "one")
    host = _with_batches(relay(own_daemon.configure(SMALL_MESSAGES).start()))
    _freeze(own_daemon)
    host.write(_batch(*(_tool_call(name, "read", path="a") for name in "rc"), _tool_call("d", "delete", path="a")))
    host.write(_batch({"method": "notifications/cancelled", "params": {"requestId": "c"}}))
    _catch_up(host)
    own_daemon.kill()
    results = {answer["id"]: host.unpacked(answer["result"]) for answer in host.receive()}
    assert (results.keys(), results["r"]["text"], results["d"]["kind"]) == ({"r", "d"}, "one", "io")


@pytest.fixture
def installed(own_daemon, tmp_path):
    """A copy of editd, from which the daemon and the commands then run."""
    for package in ("daemon/editd", "clients/python/editd_client"):
        shutil.copytree(TOP / package, tmp_path / "installed" / Path(package).name)
    own_daemon.env["PYTHONPATH"] = str(tmp_path / "installed")
    return tmp_path / "installed"


def _upgrade(installed):
    """To a version of which hardly a client's module can be loaded beside the old ones."""
    for file in (installed / "editd/protocol/__init__.py", *installed.glob("editd_client/**/*.py")):
        text = file.read_text()
        if (new := text.replace(f'"{VERSION}"', '"999.0"').replace("PATIENCE_S", "NEW_PATIENCE_S")) != text:
            file.write_text(new)


def test_a_relay_runs_through_an_upgrade_with_all_that_is_in_flight(relay, own_daemon, installed, work):
    work.put("a", "one")
    host = _with_batches(relay(own_daemon.configure(SMALL_MESSAGES).start(), "--tools", "read,write,delete"))
    (before,) = own_daemon.connect().status()["clients"]
    _freeze(own_daemon)
    host.write(_batch(_tool_call("r", "read", path="a"), _tool_call("d", "delete", path="a")))
    _upgrade(installed)
    _catch_up(host)
    line = json.dumps({"jsonrpc": "2.0", **_tool_call("w", "write", path="b", content="x" * 200_000)}).encode()
    host.process.stdin.write(line[:-9])  # More than a pipe holds, so the relay has the start of it.
    host.process.stdin.flush()
    own_daemon.kill()
    results = {answer["id"]: host.unpacked(answer["result"]) for answer in host.receive()}
    assert (results["r"]["text"], results["d"]["outcome_unknown"]) == ("one", True)
    host.write(line[-9:])
    assert (host.receive()["id"], work.text("b")) == ("w", "x" * 200_000)
    assert len(host.call("tools/list")["tools"]) == 3
    host.write(_batch({"id": 5, "method": "ping"}))
    assert host.receive() == [{"jsonrpc": "2.0", "id": 5, "result": {}}]
    status = own_daemon.connect().status()
    assert (status["version"], [client["name"] for client in status["clients"]]) == ("999.0", [before["name"]])
    assert host.process.communicate(timeout=PATIENCE) == (b"", b"")


def test_a_relay_outlasts_a_half_installed_editd(relay, own_daemon, installed, work):
    work.put("a", "one")
    host = relay(own_daemon.start()).initialize()
    own_daemon.kill()
    away = (installed / "editd_client/relay/host.py").rename(installed / "away")
    assert "being upgraded" in host.tool("read", path="a")["message"]
    away.rename(installed / "editd_client/relay/host.py")
    _upgrade(installed)
    assert host.tool("read", path="a")["text"] == "one"


def test_later_revisions_have_no_batches(relay, daemon):
    host = relay(daemon).initialize()
    host.write(_batch({"id": 5, "method": "ping"}))
    assert host.receive()["error"]["code"] == -32600


def test_a_relay_ends_when_its_host_stops_listening(relay, daemon):
    host = relay(daemon).initialize()
    host.process.stdout.close()
    assert (host.process.wait(PATIENCE), host.process.stderr.read()) == (0, b"")


@pytest.mark.parametrize("options", [("--tools", "reed"), ("--max-size", "0"), ("--root", "missing")])
def test_a_bad_option_is_a_usage_error(editd, options):
    done = editd("mcp", *options)
    assert (done.returncode, done.stdout) == (2, b"")
    assert done.stderr.startswith(b"editd: ")


def test_a_workspace_variable_that_the_host_did_not_fill_in_is_ignored(relay, daemon, work):
    work.put("a.txt", "one\n")
    assert relay(daemon, "--root", "${workspaceFolder}").initialize().tool("read", path="a.txt")["text"] == "one\n"


def _frame(**message):
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


def _initialized_editor(spawn, daemon, work):
    process = spawn(daemon, "lsp", "--stdio")
    params = {"processId": None, "rootUri": work.root.as_uri(), "capabilities": {}}
    process.stdin.write(_frame(id=1, method="initialize", params=params))
    process.stdin.flush()
    assert process.stdout.readline().startswith(b"Content-Length")
    return process


def test_lsp_starts_the_daemon_and_ends_with_its_editor(spawn, own_daemon, work):
    process = _initialized_editor(spawn, own_daemon, work)
    process.stdin.close()
    assert process.wait(PATIENCE) == 0
    until(lambda: not own_daemon.connect().status()["clients"])


def test_lsp_ends_with_the_daemon(spawn, own_daemon, work):
    process = _initialized_editor(spawn, own_daemon.start(), work)
    own_daemon.kill()
    assert process.wait(PATIENCE) == 0


@pytest.mark.parametrize(("shuts_down", "status"), [(True, 0), (False, 1)])
def test_lsp_exits_with_1_unless_it_was_shut_down_first(spawn, daemon, work, shuts_down, status):
    process = _initialized_editor(spawn, daemon, work)
    text = json.dumps({"method": "exit" if shuts_down else "shutdown"})  # A buffer's text is no message.
    document = {"uri": work.put("a.json", text).as_uri(), "languageId": "json", "version": 1, "text": text}
    opening = _frame(method="textDocument/didOpen", params={"textDocument": document})
    process.communicate(opening + _frame(id=2, method="shutdown") * shuts_down + _frame(method="exit"), PATIENCE)
    assert process.returncode == status


def test_pillow_is_loaded_only_when_a_model_asks_for_an_image(relay, own_daemon, work):
    Image.new("RGB", (1, 1)).save(work.root / "a.png")
    host, libraries = relay(own_daemon.start()).initialize(), Path(f"/proc/{own_daemon.pid()}/maps")
    own_daemon.client(work.root).read_image(path="a.png")
    assert "_imaging" not in libraries.read_text()
    host.call("tools/call", name="read_image", arguments={"path": "a.png"})
    assert "_imaging" in libraries.read_text()
