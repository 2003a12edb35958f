"""Departed clients, reservations and snapshots."""

import time
import tracemalloc

import pytest

from editd.core.edit.sight import Sight
from editd.core.text.version import hash_of
from editd.protocol.params import Hello
from editd.service.clients.client import Client
from editd.service.clients.clients import KEPT_S, Clients
from editd.service.clients.reservations import Reservations
from editd.service.clients.scopes import Scope, scope_of
from editd.service.view.snapshots import Snapshots


@pytest.mark.parametrize(("away_s", "is_kept"), [(KEPT_S - 60, True), (KEPT_S + 60, False)])
def test_what_a_client_was_shown_is_kept_for_a_day(work, away_s, is_kept):
    clients = Clients(set(), set())
    first = clients.join(Hello(root=str(work.root)), "native")
    first.sights.saw("/a", "hash")
    clients.leave(first)
    clients.expire(time.monotonic() + away_s)
    assert ("/a" in clients.join(Hello(root=str(work.root), resume=first.name), "native").sights) == is_kept


def test_a_client_that_comes_back_finds_each_sight_as_it_was_and_in_order(work):
    clients = Clients(set(), set())
    first = clients.join(Hello(root=str(work.root)), "native")
    sights = {
        "/z": Sight("a", ((0, 5), (9, 12)), ("b", "c"), ("d", ((1, 2),)), "e", "f", ("g",)),
        "/not utf-8 \udce9": Sight("a", ()),
        "/b": Sight("missing"),
    }
    for real, sight in {**sights, "/listed": Sight(listed_numbers="h")}.items():
        first.sights[real] = sight
    clients.leave(first)
    clients.expire(time.monotonic())
    first.sights.saw("/late", "i")  # By a change that was still being saved.
    again = clients.join(Hello(root=str(work.root), resume=first.name), "native").sights
    assert list(again.items()) == [*sights.items(), ("/late", Sight("i", (), read_numbers="i"))]
    assert again["/listed"] == Sight(listed_numbers="h")


def test_departed_clients_keep_a_small_part_of_their_memory(work):
    clients = Clients(set(), set())
    client = clients.join(Hello(root=str(work.root)), "native")
    tracemalloc.start()
    try:
        for n in range(5000):
            client.sights.saw(f"{work.root}/package/module{n}.py", hash_of(b"%d" % n))
        clients.leave(client)
        before, _ = tracemalloc.get_traced_memory()
        clients.expire(time.monotonic())
        after, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert after < before / 5


async def test_a_change_is_compared_only_with_the_reservations_above_it(work, monkeypatch):
    holder, reservations = Client("holder", "native", [str(work.root)]), Reservations()
    patterns = [*(f"a/f{n}" for n in range(100)), *(f"c/d{n}/*.py" for n in range(100)), "b/*.md"]
    await reservations.take(holder, {pattern: scope_of(holder, pattern) for pattern in patterns}, None, 60)
    compared, covers = [], Scope.covers
    monkeypatch.setattr(Scope, "covers", lambda scope, real: compared.append(scope) or covers(scope, real))
    assert (reservations.covering(f"{work.root}/b/x.py"), len(compared)) == (None, 1)
    assert reservations.covering(f"{work.root}/c/d7/x.py").name == "c/d7/*.py"
    assert reservations.covering(f"{work.root}/a/f7/inner").name == "a/f7"
    reservations.release(holder)
    assert reservations.covering(f"{work.root}/b/x.md") is None


def test_a_snapshot_keeps_each_file_as_it_was_before_the_first_overlapping_change():
    snapshots = Snapshots(None)
    with snapshots.take(None) as before:
        with snapshots.switching({"a": 1, "b": 1}), snapshots.take(None) as during:
            assert during.earlier == {"a": 1, "b": 1}
        with snapshots.take(None) as between, snapshots.switching({"b": 2, "c": 2}):
            assert between.earlier == {"b": 2, "c": 2}
        with pytest.raises(OSError), snapshots.switching({"c": 3, "d": 3}):
            raise OSError
        assert before.earlier == {"a": 1, "b": 1, "c": 2}
