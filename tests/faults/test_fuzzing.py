"""Seeded nonsense. EDITD_TEST_SEEDS sets how many seeds are tried."""

import json
import os
import random
import socket
from collections import Counter
from typing import get_args

import pytest

from editd.protocol.errors import Kind
from editd.protocol.methods import METHODS, TOOLSETS
from faults.rig.arguments import FILES, ODD, Arguments
from faults.rig.dialects import Mcp, Native, encoded, kind_of
from faults.rig.scenes import MARK
from support.work import Work

SEEDS = range(int(os.environ.get("EDITD_TEST_SEEDS", "1")))
CODES = (-32700, -32600, -32601, -32602, -32000)
PIECES = [b"", b"\0", b"\xff", b"\xed\xa0\x80", b"\\", b'"', b"[", b"]", b"{", b"}", b",", b"\r", b"\\ud800", b"1e999"]
PIECES += [b"NaN", b"null", b"\xef\xbb\xbf", b"MCP ", b"Content-Length: 5\r", b'"id":', b"9" * 5000, b"\n"]

pytestmark = [pytest.mark.parametrize("seed", SEEDS), pytest.mark.parametrize("dialect", [Native, Mcp])]


def furnished(root):
    work = Work(root)
    for name, data in FILES.items():
        work.put(name, data)
    (root / "link").symlink_to("a.txt")
    (root / "loop").symlink_to("loop")
    os.mkfifo(root / "fifo")
    return work


def require_proper(answer, sent):
    assert answer["jsonrpc"] == "2.0"
    assert len(answer.keys() & {"result", "error"}) == 1
    assert "has a bug" not in json.dumps(answer), (sent, answer)
    assert kind_of(answer) in (None, *CODES, *get_args(Kind)), (sent, answer)
    assert kind_of(answer) != "io", (sent, answer)
    if "error" in answer:
        assert answer["error"]["code"] in CODES, (sent, answer)
        assert answer["error"]["message"], (sent, answer)


def reply_in(answer):
    result = answer.get("result", {})
    return json.loads(result["content"][0].get("text", "{}").partition("\n")[0]) if "isError" in result else result


def test_any_arguments_get_a_reply_or_a_proper_refusal(rigged, work, dialect, seed):
    chance, served = random.Random(seed), Counter()
    methods = TOOLSETS["all"] if dialect is Mcp else [each for each in METHODS.values() if each.scope != "daemon"]
    rigged.configure("[format]\nenabled = false\n").start()
    for round in range(20):
        peer, arguments = dialect(rigged, furnished(work.root / f"{round}/root").root), Arguments(chance)
        for method in chance.sample([*methods] * 5, 5 * len(methods)):
            given = arguments.request(method.params) if chance.random() < 0.98 else arguments.anything()
            kind, answer = peer.call(method.name, given)
            require_proper(answer, (method.name, given))
            arguments.learn(reply_in(answer))
            served[method.name] += kind is None
        assert os.listdir(peer.root.parent) == ["root"]
        assert not list(peer.root.rglob(".editd-*"))
    # Those need a language server, a repository or a real hunk. Their refusals have been checked all the same.
    hard_to_hit = {"references", "rename", "stage", "unstage", "plan_commit", "assign", "undo_hunks"}
    assert {name for name, count in served.items() if not count} <= hard_to_hit


def mangled(chance, arguments, body):
    if chance.random() < 0.4:
        message = json.loads(body)
        inner = chance.choice([message, message["params"]])
        inner[chance.choice([*inner, "_meta", "result", "error"])] = arguments.anything()
        return json.dumps(message if chance.random() < 0.8 else [message, arguments.anything()]).encode()
    for _ in range(chance.randint(1, 3)):
        at = chance.randint(0, len(body))
        body = body[:at] + chance.choice(PIECES) + body[at + chance.choice([0, 1, 5, 1000]) :]
    return body


def samples(peer):
    host = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "host", "version": "1"}}
    return [
        peer.request("read", {"path": "a.txt"}),
        peer.request("edit", {"path": "a.txt", "old_string": MARK, "new_string": MARK + "!", "dry_run": True}),
        encoded("status", {}, 1),
        encoded("initialize", host, 1),
        encoded("tools/list", {"cursor": "x"}, 1),
        encoded("notifications/cancelled", {"requestId": 1}),
    ]


def test_a_mangled_message_gets_a_proper_answer_and_the_connection_stays_usable(rigged, work, dialect, seed):
    chance, kinds = random.Random(seed), set()
    peer, arguments = dialect(rigged.start(), furnished(work.root).root), Arguments(chance)
    for number in range(1500):
        peer.send(sent := mangled(chance, arguments, chance.choice(samples(peer))))
        peer.send(peer.probe(f"probe {number}"))
        while isinstance(answer := peer.answer(), list) or answer["id"] != f"probe {number}":
            for each in answer if isinstance(answer, list) else [answer]:
                require_proper(each, sent)
                kinds.add(kind_of(each))
    assert kinds >= {None, -32700, -32600, -32601, "invalid_params"}


def test_a_client_of_any_name_can_change_a_file(rigged, work, dialect, seed):
    rigged.start()
    for number, name in enumerate(ODD):
        peer = dialect(rigged, work.root, name)
        assert peer.call("write", {"path": f"f{number}", "content": MARK})[0] is None
        assert peer.call("undo", {})[0] is None


def test_any_opening_is_answered_or_ends_only_its_own_connection(rigged, work, dialect, seed):
    chance, answered = random.Random(seed), 0
    client, arguments = rigged.start().client(work.root), Arguments(chance)
    for _ in range(200):
        given = arguments.record(METHODS["hello"].params) | {"root": str(work.root)}
        given |= {chance.choice(["root", "name", "tools", "max_size", "resume"]): arguments.anything()}
        opening = b"MCP " + json.dumps(given).encode() if dialect is Mcp else encoded("hello", given, 1)
        wire = rigged.connect()
        wire.socket.sendall(opening + chance.choice([b"", b"", *PIECES]) + b"\n" + encoded("tools/list", {}, 2))
        wire.socket.shutdown(socket.SHUT_WR)
        lines = [json.loads(line.removeprefix(b"MCP ")) for line in wire.lines]
        assert lines, opening
        assert "has a bug" not in str(lines)
        answered += len(lines) > 1
        wire.close()
    assert answered
    assert client.ping() == {}
