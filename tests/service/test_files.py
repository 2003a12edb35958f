"""The cache, and the events that loading publishes."""

import pytest

from editd.protocol.settings import Limits
from editd.service.files.events import ChangeEvent, ChangeStream, Source
from editd.service.files.files import Files

SIZE = 10_000


@pytest.fixture
def events():
    return []


@pytest.fixture
def files(events):
    stream = ChangeStream()
    stream.connect(events.append)
    return Files(Limits(file_bytes=2 * SIZE, cache_bytes=int(2.5 * SIZE)), stream, lambda real, version: None)


async def load(files, work, name, letter="x"):
    real = str(work.put(name, letter * SIZE))
    await files.load(real)
    return real


async def test_only_other_bytes_are_an_outside_change(files, events, work):
    for letter in "xxy":
        await load(files, work, "a", letter)
    assert [event.source for event in events] == [Source.FIRST_LOAD, Source.OUTSIDE]
    assert [state.version.data[:1] for state in (events[1].before, events[1].after)] == [b"x", b"y"]


@pytest.mark.parametrize("is_reported", [True, False])
async def test_evicting_a_file_passes_on_an_event_that_was_pending(files, events, work, is_reported):
    real = await load(files, work, "a")
    if is_reported:
        files.reported.add(real)
    for name in "bc":
        await load(files, work, name)
    assert real not in files.cache
    assert [event.real for event in events if event.source is Source.DROPPED] == [real] * is_reported


async def test_a_file_that_grows_too_large_is_dropped_with_an_event(files, events, work):
    real = await load(files, work, "a")
    work.put("a", "x" * 3 * SIZE)
    assert await files.refresh(real)
    assert (events[-1].source, real in files.cache) == (Source.DROPPED, False)


async def test_an_author_who_is_learnt_late_is_kept(files, work):
    real = await load(files, work, "a")
    files.on_change(ChangeEvent(real, Source.AUTHOR, "agent"))
    await files.load(real)
    assert files.cache.entry(real).by == "agent"


def test_listeners_hear_in_the_order_in_which_they_were_connected():
    stream, heard = ChangeStream(), []
    stream.connect(lambda event: heard.append(1), lambda event: heard.append(2))
    stream.connect(lambda event: heard.append(3))
    stream.publish(None)
    assert heard == [1, 2, 3]
