"""Clients that outlive their connections, requests that can be stopped, and nobody held up by another."""

import json
import os
import random
import select
import socket

import pytest

from faults.rig.dialects import Mcp, Native, encoded
from support.leases import leased, until_wanted
from support.waiting import until

SLOW_PATTERN = r"a[ab]{900}[^ab]{2}"


def names(wire):
    return [client["name"] for client in wire.status()["clients"]]


@pytest.fixture
def slow_files(work):
    """grep takes minutes over these for `SLOW_PATTERN`."""
    letters = bytes(97 + (n & 1) for n in range(256))
    for n in range(400):
        work.put(f"slow/{n}", random.Random(n).randbytes(20_000).translate(letters) + b"\n")


@pytest.fixture
def gate(own_daemon, work, tmp_path):
    """A formatter that, once it has started, waits until the test opens the gate."""

    class Gate:
        edit = staticmethod(
            lambda: {"path": "a.slow", "old_string": "draft", "new_string": "final", "auto_format": True}
        )
        reached = staticmethod(lambda: until((tmp_path / "reached").exists))
        open = staticmethod(lambda: (tmp_path / "gate").write_text("\n"))

    os.mkfifo(tmp_path / "gate")
    command = ["sh", "-c", f"touch {tmp_path}/reached; read _ < {tmp_path}/gate; cat"]
    own_daemon.configure(f'[format]\ntimeout_s = 100\n"*.slow" = {json.dumps(command)}\n').start()
    work.put("a.slow", "draft\n")
    return Gate


def cancel(host, id):
    host.send(encoded("notifications/cancelled", {"requestId": id}))


def test_a_guard_and_a_label_outlive_the_connection_and_many_other_clients(daemon, work, other):
    work.put("a", "old\n")
    first = daemon.client(work.root, label="Fix the login")
    first.read(path="a")
    first.close()
    until(lambda: first.name not in names(other))
    for _ in range(300):
        passer = daemon.client(work.root)
        passer.read(path="a")
        passer.close()
    work.put("a", "theirs\n")
    again = daemon.client(work.root, resume=first.name)
    again.refused("stale", "write", path="a", content="mine\n")
    assert [c.get("label") for c in other.status()["clients"] if c["name"] == first.name] == ["Fix the login"]


def test_a_client_that_gave_up_on_a_slow_request_resumes_at_once(daemon, work, slow_files):
    first = daemon.client(work.root)
    first.send("grep", {"pattern": SLOW_PATTERN})
    first.close()
    assert daemon.client(work.root, resume=first.name).name == first.name


def test_a_connected_client_cannot_be_resumed(daemon, work, client):
    assert daemon.client(work.root, resume=client.name).name != client.name


def test_a_client_is_named_in_full_by_a_prefix_or_as_me(daemon, work, tmp_path):
    one, two = (daemon.client(work.root, "codex") for _ in range(2))
    third = daemon.client(work.root, "gemini")
    (tmp_path / "elsewhere").mkdir()
    stranger = daemon.client(tmp_path / "elsewhere", "gemini")
    for number, client in enumerate((one, two, third, stranger)):
        client.write(path=f"f{number}", content="x")

    def authors(word):
        return [entry["by"] for entry in one.history(client=word)["entries"]]

    assert (authors("codex"), authors("me"), authors(two.name)) == ([two.name, one.name], [one.name], [two.name])
    assert two.name in one.refused("ambiguous", "undo", client="codex").message
    hint = one.history(client="claude")["hint"]
    assert third.name in hint and stranger.name not in hint
    assert third.name in one.refused("not_found", "undo", client="claude").data["hint"]
    third.close()
    one.undo(client="gem")
    assert work.names() == ["f0", "f1"]


def test_a_cancelled_call_is_dropped_unless_it_is_being_saved(own_daemon, work, gate):
    host = Mcp(own_daemon, work.root)
    host.send(host.request("edit", gate.edit(), 1))
    host.send(host.request("delete", {"path": "a.slow"}, 2))
    gate.reached()
    cancel(host, 2)
    cancel(host, 1)
    assert host.ask(host.probe(3))["id"] == 3
    gate.open()
    assert host.answer()["id"] == 1
    assert host.ask(host.request("read", {"path": "a.slow"}, 4))["id"] == 4
    assert work.text("a.slow") == "final\n"


def test_a_change_that_waits_behind_another_clients_can_be_cancelled(own_daemon, work, gate):
    first, host = own_daemon.client(work.root), Mcp(own_daemon, work.root)
    number = first.send("edit", gate.edit())
    gate.reached()
    host.send(host.request("delete", {"path": "a.slow"}, 1))
    host.ask(host.probe(2))
    cancel(host, 1)
    host.ask(host.probe(3))
    gate.open()
    first.result(number)
    assert host.ask(host.request("read", {"path": "a.slow"}, 4))["id"] == 4
    assert work.text("a.slow") == "final\n"


def test_a_cancelled_search_is_not_answered_and_holds_up_nothing(daemon, work, slow_files):
    host = Mcp(daemon, work.root)
    host.send(host.request("grep", {"pattern": SLOW_PATTERN}, 1))
    host.send(host.request("write", {"path": "a", "content": "x"}, 2))
    assert host.ask(host.probe(3))["id"] == 3
    cancel(host, 1)
    assert host.answer()["id"] == 2


@pytest.mark.parametrize("as_batch", [False, True])
def test_a_native_ping_passes_waiting_requests(own_daemon, work, gate, as_batch):
    peer = Native(own_daemon, work.root)
    requests = [peer.request("edit", gate.edit(), 1), peer.request("read", {"path": "a.slow"}, 2)]
    peer.send(b"[" + b",".join(requests) + b"]" if as_batch else b"\n".join(requests))
    gate.reached()
    assert peer.ask(peer.probe(3))["id"] == 3
    gate.open()


@pytest.mark.parametrize("dialect", [Native, Mcp])
def test_a_peer_that_is_gone_loses_its_reservations_and_searches_but_not_its_changes(
    daemon, work, other, slow_files, dialect
):
    peer = dialect(daemon, work.root)
    peer.call("reserve", {"paths": ["held"]})
    peer.send(peer.request("grep", {"pattern": SLOW_PATTERN}, 2))
    peer.send(peer.request("write", {"path": "last", "content": "words"}, 3))
    peer.socket.shutdown(socket.SHUT_WR)
    other.refused("reserved", "write", path="held", content="x")
    peer.wire.close()
    until((work.root / "last").exists)
    assert other.write(path="held", content="x")["status"] == "created"


def test_a_peer_that_has_only_stopped_sending_is_answered(client, work):
    work.put("a", "needle\n")
    number = client.send("grep", {"pattern": "needle"})
    client.socket.shutdown(socket.SHUT_WR)
    assert client.result(number)["total_matches"] == 1


def test_slow_searches_hold_up_no_change_even_to_their_own_files(daemon, work, other, slow_files):
    searchers = [daemon.client(work.root) for _ in range(2)]
    for searcher in searchers * 16:
        searcher.send("grep", {"pattern": SLOW_PATTERN, "output": "count"})
    for round in range(5):
        other.apply(ops=[{"op": "write", "path": f"slow/{n}", "content": str(round)} for n in (0, 399)])
    assert select.select([searcher.socket for searcher in searchers], [], [], 0)[0] == []


def test_a_file_under_a_lease_holds_up_only_its_own_reader(client, other, work):
    work.put("free", "free\n")
    with leased(work.put("leased", "text\n")) as file:
        number = client.send("read", {"path": "leased"})
        until_wanted(file)
        assert other.read(path="free")["content"] == "free\n"
    assert client.result(number)["content"] == "text\n"
