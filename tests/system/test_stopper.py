import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from editd.core.find.pattern import Pattern
from editd.system.stopper import Stopped, Stopper
from support.waiting import until

HARD = "a[ab]{900}c"  # RE2 takes microseconds over each byte of the text below.
NOISE = bytes(random.Random(1).choices(b"ab", k=100_000))


def children():
    return {pid for file in Path("/proc/self/task").glob("*/children") for pid in file.read_text().split()}


def test_a_long_line_is_searched_whole_by_a_child_that_ends_with_the_search():
    before = children()
    with Stopper() as stopper:
        pattern = Pattern("(x).{0,900}(y+).*z", groups=True, runner=stopper)
        assert list(pattern.occurrences(b"-xy" + b"-" * 99_000 + b"z")) == [[(1, 99_004), (1, 2), (2, 3)]]
        assert list(pattern.occurrences(b"-" * 99_000)) == []
        assert len(children() - before) == 1
    until(lambda: children() <= before)


@pytest.mark.parametrize("separator", [b"", b"\n"], ids=["one line", "many lines"])
def test_a_search_of_minutes_ends_when_it_is_stopped(separator):
    before = children()
    with ThreadPoolExecutor() as pool, Stopper() as stopper:
        _, matches = Pattern(HARD, runner=stopper).in_lines((NOISE + separator) * 300)
        search = pool.submit(list, matches)
        until(lambda: children() - before if not separator else matches.gi_running)
        stopper.stop()
        assert isinstance(search.exception(20), Stopped)
    until(lambda: children() <= before)
