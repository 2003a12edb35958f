"""Any reply can be cut to any size, whatever its shape."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from editd.server.mcp.fitting import fitted
from editd.server.mcp.results import Form

TEXTS = st.builds(str.__mul__, st.sampled_from(["x", "é\n", '"\t', "\x01", "😀", "a line\n"]), st.integers(0, 4000))
FIELDS = st.sampled_from(["message", "hint", "diff", "content", "missed", "path", "reason"])
FLAT = st.dictionaries(FIELDS, TEXTS, max_size=4)
LISTS = st.builds(list.__mul__, st.lists(TEXTS | FLAT | st.integers(), max_size=3), st.integers(1, 40))
NESTED = st.dictionaries(st.sampled_from(["files", "failures", "skipped"]), LISTS, max_size=3)
REPLIES = st.builds(lambda flat, nested, check: {**flat, **nested, "check": check}, FLAT, NESTED, NESTED)


@settings(max_examples=80)
@given(REPLIES, st.integers(875, 20_000), st.booleans())
def test_any_reply_fits_and_no_hash_outlives_its_text(reply, room, is_refusal):
    reply = {**reply, "status": "done", "content_hash": "1" * 16}
    form = Form("apply", is_refusal=is_refusal)
    if form.size(reply) <= room:
        return
    part = fitted(form, reply, room)
    (block,) = form.result(part)["content"]
    head = json.loads(block["text"].partition("\n")[0])
    assert len(block["text"].encode()) <= room
    assert (head["status"], head["truncated"], "cut to fit" in head["hint"]) == ("done", True, True)
    assert part.get("path", reply.get("path")) == reply.get("path")
    assert ("content_hash" in head) == all(part.get(name) == reply.get(name) for name in ("content", "missed"))
