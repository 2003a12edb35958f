import json
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from editd_client import codec

# File names bring the low surrogates, one for each byte that is not UTF-8.
texts = st.text() | st.binary().map(os.fsdecode)
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=10)


@given(values)
def test_a_value_is_one_line_that_means_the_same_to_the_standard_library(value):
    line = codec.encode(value)
    assert line.index(b"\n") == len(line) - 1
    assert json.loads(line.decode()) == codec.decode(line) == codec.decode(json.dumps(value).encode()) == value


def test_paths_are_sent_as_text():
    assert codec.encode([Path("é")]) == '["é"]\n'.encode()
    assert codec.encode([Path(os.fsdecode(b"\xe9"))]) == b'["\\udce9"]\n'


def test_nesting_is_left_for_the_daemon_to_refuse():
    line = b"[" * 300 + b"]" * 300 + b"\n"
    assert codec.encode(codec.decode(line)) == line


@pytest.mark.parametrize(("value", "error"), [(b"bytes", TypeError), (float("nan"), ValueError)])
@pytest.mark.parametrize("beside", ["", "\udce9"], ids=["text", "surrogate"])
def test_what_json_cannot_hold_is_not_sent(value, error, beside):
    with pytest.raises(error):
        codec.encode([beside, value])


@pytest.mark.parametrize("line", [b"", b"{", b"1 2", b'"\xff"', pytest.param(b"[" * 1_000_000, id="endless")])
def test_what_is_not_json_is_a_value_error(line):
    with pytest.raises(ValueError):
        codec.decode(line)
