"""Which saves take an agent's change back."""

from itertools import pairwise

import pytest

from editd.core.buffer import received
from editd.core.buffer.received import Received
from editd.core.text.version import Version


def version(words):
    return Version("".join(f"{word}\n" for word in words.split()).encode())


@pytest.mark.parametrize(
    ("texts", "saved", "authors"),
    [
        (["a b c d", "a B c d"], "a b c d", ["0"]),
        (["a b c d", "a B c d"], "a b c d typed", ["0"]),
        (["a b c d", "a B c d"], "a B c d typed", []),
        (["a b c d", "a B c d"], "a reworded c d", []),
        (["a b c d", "a b new c d"], "a b c d", ["0"]),
        (["a b c d", "a b new c d"], "a b reworded c d", []),
        (["a b c d", "a c d"], "a b c d", ["0"]),
        (["a b c d", "a c d"], "a c d typed", []),
        (["a b c d", "a B c d", "a BB c d"], "a b c d", ["0", "1"]),
        (["a b c d", "a B c d", "a B c D"], "a B c d", ["1"]),
        (["a b c d", "a B c d", "a b c d"], "a b c d typed", []),
    ],
)
def test_only_a_change_that_was_undone_counts(texts, saved, authors):
    changes = [Received(*pair, str(by)) for by, pair in enumerate(pairwise(map(version, texts)))]
    assert received.undone_in(version(saved), changes, lambda each: each.data) == authors
