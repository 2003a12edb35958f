"""Edits that wait for one file share a save, and each still stands on its own."""

import contextlib
import itertools
import os

import pytest

from faults.rig.daemon import outcome
from faults.rig.dialects import Lsp, Mcp, encoded, kind_of
from faults.rig.injection import CHANGING, EVERY, SYNCS, Fault
from support.waiting import until

TEXT = "".join(f"line {n}: old\n\n" for n in range(6))
SWAPS = ("rename_with",)


def edit(n, **more):
    return "edit", {"path": "a", "old_string": f"line {n}: old", "new_string": f"line {n}: new", **more}


def edited(*numbers):
    return "".join(f"line {n}: {'new' if n in numbers else 'old'}\n\n" for n in range(6))


class Queue:
    """Clients whose requests wait behind a change to `a` whose save stalls, and in the end fails."""

    def __init__(self, rigged, work, count):
        self._rigged = rigged
        self._first = rigged.client(work.root, name="first")
        self.clients = [rigged.client(work.root, name=f"agent{n}") for n in range(count)]

    @contextlib.contextmanager
    def held_up(self, *faults):
        self._rigged.arm(Fault("stall", 1, ("listxattr",)))
        self._first.send("write", {"path": "a", "content": "more\n", "append": True})
        until(self._rigged.struck)
        yield
        self._rigged.arm(*faults)

    def send(self, requests, *faults):
        with self.held_up(*faults):
            return [started(client, *request) for client, request in zip(self.clients, requests, strict=False)]

    def run(self, requests, *faults):
        return [outcome(*pair) for pair in zip(self.clients, self.send(requests, *faults), strict=False)]


def started(client, method, params):
    number = client.send(method, params)
    client.ping()  # The request has been read.
    client.ping()  # Its task has run.
    return number


@pytest.fixture
def queue(rigged, work):
    work.put("a", TEXT)
    return Queue(rigged.start(), work, 4)


def saves(rigged):
    return sum(name in SWAPS for name, _ in rigged.trace())


def authors(client):
    return [
        change["by"] for change in reversed(client.history(path="a", limit=1000)["entries"]) if change["by"] != "disk"
    ]


def test_each_edit_of_one_save_has_its_own_reply_record_and_event(rigged, work, queue):
    claims = [client.claim("a") for client in queue.clients]
    numbers = queue.send([edit(n, known_hash=claim) for n, claim in enumerate(claims)])
    replies = [client.result(number) for client, number in zip(queue.clients, numbers, strict=True)]
    assert (saves(rigged), work.text("a")) == (1, edited(0, 1, 2, 3))
    assert [reply.get("missed", "").count("\n+line") for reply in replies] == [0, 1, 2, 3]
    assert authors(queue.clients[0]) == [client.name for client in queue.clients]
    for client, reply, following in zip(queue.clients, replies, queue.clients[1:], strict=False):
        last = client.pushed_so_far("claims/invalidated")[-1]
        assert (last["known_hash"], last["by"]) == (reply["content_hash"], following.name)
    assert replies[-1]["content_hash"] == queue.clients[0].claim("a")
    queue.clients[0].undo(change_id=replies[1]["change_id"])
    assert work.text("a") == edited(0, 2, 3)


def test_an_edit_sees_those_before_it_and_a_refusal_touches_no_other(rigged, work, queue):
    on_top = "edit", {"path": "a", "old_string": "line 0: new", "new_string": "line 0: newer"}
    assert queue.run([edit(0), edit(0), on_top, edit(3)]) == ["done", "no_match", "done", "done"]
    assert (saves(rigged), work.text("a")) == (1, edited(0, 3).replace("0: new", "0: newer"))


def test_edits_that_cancel_out_are_both_recorded(work, queue):
    back = "edit", {"path": "a", "old_string": "line 0: new", "new_string": "line 0: old"}
    assert queue.run([edit(0), back]) == ["done", "done"]
    assert (work.text("a"), len(authors(queue.clients[0]))) == (TEXT, 2)


@pytest.mark.parametrize(
    ("between", "after"),
    [
        (edit(1, dry_run=True), edited(0, 2, 3)),
        (("write", {"path": "a", "content": edited(5)}), edited(2, 3, 5)),
        (
            ("apply", {"ops": [{"op": "edit", **edit(1)[1]}, {"op": "write", "path": "b", "content": ""}]}),
            edited(0, 1, 2, 3),
        ),
        (("delete", {"path": "a"}), None),
    ],
)
def test_other_changes_keep_their_place_in_the_queue(work, queue, between, after):
    later = "done" if after else "not_found"
    assert queue.run([edit(0), between, edit(2), edit(3)]) == ["done", "done", later, later]
    assert (work.text("a") if "a" in work.names() else None) == after


def test_no_edit_is_answered_before_the_last_sync(rigged, work, queue):
    numbers = queue.send([edit(0), edit(0), edit(2)], Fault("pause", 2, SYNCS))
    rigged.wait_until_paused()
    assert work.text("a") == edited(0, 2)
    rigged.process.kill()
    assert [outcome(*pair) for pair in zip(queue.clients, numbers, strict=False)] == ["crashed"] * 3


@pytest.mark.parametrize(("error", "among"), [("ENOSPC", CHANGING), ("EIO", EVERY)])
def test_after_a_failed_call_each_edit_is_made_exactly_once(rigged, work, queue, error, among):
    for nth in itertools.count(1):
        work.put("a", "end\n")
        requests = [("edit", {"path": "a", "old_string": "end", "new_string": f"{n}\nend"}) for n in range(3)]
        assert queue.run(requests, Fault(error, nth, among)) == ["done"] * 3, rigged.trace()
        assert work.text("a") == "0\n1\n2\nend\n"
        if not rigged.struck():
            break
    assert nth > 5
    assert len(authors(queue.clients[0])) == 3 * nth


def test_a_refusal_does_not_rest_on_an_edit_that_was_never_saved(rigged, work, queue):
    full = Fault("ENOSPC", 1, SYNCS, lasts=True)
    assert queue.run([edit(0), edit(0), edit(2), edit("none")], full) == ["io", "io", "io", "no_match"]
    assert (work.text("a"), work.names(), authors(queue.clients[0])) == (TEXT, ["a"], [])


def test_edits_that_cannot_be_taken_back_are_not_made_again(rigged, work, queue):
    numbers = queue.send([edit(0), edit(1)], Fault("EIO", 2, SYNCS), Fault("EIO", 1, SWAPS, lasts=True))
    for client, number in zip(queue.clients, numbers, strict=False):
        assert "may be there" in client.receive(lambda m, n=number: m.get("id") == n)["error"]["message"]
    assert work.text("a") == edited(0, 1)


def test_what_another_program_writes_during_the_save_is_kept(rigged, work, queue):
    numbers = queue.send([edit(0), edit(1), edit(2)], Fault("pause", 1, SYNCS))
    rigged.wait_until_paused()
    work.put("a", edited(1, 5))
    rigged.resume()
    assert [outcome(*pair) for pair in zip(queue.clients, numbers, strict=False)] == ["done", "no_match", "done"]
    assert work.text("a") == edited(0, 1, 2, 5)


def test_a_crash_leaves_all_of_the_edits_or_none(rigged, work):
    for nth in itertools.count(1):
        work.put("a", TEXT)
        ended = Queue(rigged.start(), work, 3).run([edit(0), edit(1), edit(2)], Fault("crash", nth, SYNCS + SWAPS))
        if ended == ["done"] * 3:
            break
        assert ended == ["crashed"] * 3
        assert work.text("a") in (TEXT, edited(0, 1, 2))
        rigged.process.wait()
    assert nth > 3
    assert os.listdir(work.root) == ["a"]


def test_a_cancelled_edit_is_left_out_even_if_it_began_the_group(rigged, work, queue):
    host = Mcp(rigged, work.root)
    with queue.held_up():
        host.send(host.request(*edit(0), id="cancelled"))
        host.ask(host.probe())
        numbers = [started(client, *edit(n)) for n, client in enumerate(queue.clients, 1)]
        host.send(encoded("notifications/cancelled", {"requestId": "cancelled"}))
        host.ask(host.probe())
    assert [outcome(*pair) for pair in zip(queue.clients, numbers, strict=True)] == ["done"] * 4
    assert (saves(rigged), work.text("a")) == (1, edited(1, 2, 3, 4))
    assert host.ask(host.probe("next"))["id"] == "next"


def test_a_file_that_is_open_in_an_editor_gets_a_save_for_each_edit(rigged, work, queue):
    editor = Lsp(rigged, work.root)
    document = {"uri": (work.root / "a").as_uri(), "languageId": "text", "version": 1, "text": TEXT}
    editor.send(encoded("textDocument/didOpen", {"textDocument": document}))
    editor.ask(editor.probe())
    assert queue.run([edit(0), edit(1), edit(2)]) == ["done"] * 3
    assert (saves(rigged), work.text("a")) == (3, edited(0, 1, 2))


def test_an_agent_hears_of_the_edit_that_followed_its_own_in_the_same_save(rigged, work, queue):
    host = Mcp(rigged, work.root)
    host.call("read", {"path": "a"})
    with queue.held_up():
        host.send(host.request(*edit(0)))
        host.ask(host.probe("ping"))
        number = started(queue.clients[0], *edit(1))
    assert (kind_of(host.answer()), outcome(queue.clients[0], number), saves(rigged)) == (None, "done", 1)
    _, answer = host.call("glob", {"pattern": "*"})
    assert f'"by":"{queue.clients[0].name}"' in answer["result"]["content"][0]["text"]
