"""When a subscriber's batch goes out."""

import asyncio
from types import SimpleNamespace

import pytest

from editd.service.watch import subscriptions as module
from editd.service.watch.feed import Feed
from editd.service.watch.subscriptions import Subscriptions


@pytest.fixture(autouse=True)
def _no_deadline(monkeypatch):
    monkeypatch.setattr(module, "_QUIET_S", 0)
    monkeypatch.setattr(module, "_MAX_DELAY_S", 3600)


async def _nothing(*_):
    pass


async def first_batch(feed, writer, may_name_author):
    pushed = asyncio.Queue()

    class Subscriber:
        drain, name_of = _nothing, str

        def notify(self, method, batch):
            pushed.put_nowait(batch)

    subscriptions, client = Subscriptions(may_name_author), Subscriber()
    workspace = SimpleNamespace(root="/", feed=feed, tree=None, is_watched=True, catch_up=_nothing)
    subscriptions.begin(client, workspace, None, None)
    feed.record_writer("/f", writer, is_listed=True)
    try:
        return [(change["path"], change["by"]) for change in (await pushed.get())["changes"]]
    finally:
        subscriptions.end(client)


async def test_a_batch_waits_for_the_hook_that_names_its_author():
    feed, rounds = Feed(), iter(range(5, -1, -1))

    def is_call_under_way(root):
        if not (left := next(rounds)):
            feed.attribute("/f", "agent")
        return left > 0

    assert await first_batch(feed, "disk", is_call_under_way) == [("/f", "agent")]


async def test_a_clients_change_waits_for_no_hook():
    assert await first_batch(Feed(), "alpha", lambda root: True) == [("/f", "alpha")]
