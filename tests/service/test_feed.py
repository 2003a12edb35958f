"""The change feed's clocks and its bound."""

import pytest

from editd.service.watch import feed as module
from editd.service.watch.feed import Feed, FeedEntry

CREATED, MODIFIED, DELETED = FeedEntry(False, True, "a"), FeedEntry(True, True, "b"), FeedEntry(True, False, "c")


@pytest.fixture
def feed(monkeypatch):
    monkeypatch.setattr(module, "MAX_NOTES", 3)
    return Feed()


def test_notes_since_a_clock_add_up_to_one_a_file(feed):
    start = feed.clock()
    feed.record("/f", CREATED)
    middle = feed.clock()
    feed.record("/f", MODIFIED)
    assert (feed.since(start).notes, feed.since(middle).notes) == (
        {"/f": FeedEntry(False, True, "b")},
        {"/f": MODIFIED},
    )
    feed.record("/f", DELETED)
    assert (feed.since(start).notes, feed.since(middle).notes) == ({}, {"/f": DELETED})


def test_past_the_bound_old_clocks_are_void_and_recent_ones_complete(feed):
    clocks = []
    for name in "abcd":
        clocks.append(feed.clock())
        feed.record(name, MODIFIED)
    assert feed.since(clocks[0]) is None
    assert list(feed.since(clocks[1]).notes) == ["b", "c", "d"]


def test_one_burst_past_the_bound_voids_every_clock(feed):
    clock = feed.clock()
    for name in "abcd":
        feed.record(name, MODIFIED)
    assert feed.since(clock) is None


def test_a_file_that_keeps_changing_takes_one_note(feed):
    clock = feed.clock()
    for _ in range(10):
        feed.record("log", MODIFIED)
    assert list(feed.since(clock).notes) == ["log"]


def test_naming_a_writer_touches_only_a_files_latest_note_and_only_if_it_has_none(feed):
    unknown = FeedEntry(True, True, "disk")
    start = feed.clock()
    feed.record("/f", unknown)
    feed.record("/g", unknown)
    feed.clock()
    feed.record("/g", MODIFIED)
    end = feed.clock()
    for real in ("/f", "/g", "/absent"):
        feed.attribute(real, "agent")
    assert feed.since(start).notes == {"/f": FeedEntry(True, True, "agent"), "/g": MODIFIED}
    assert feed.since(end).notes == {}
