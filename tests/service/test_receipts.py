"""Random scripts read files, and print some of what they read. The oracle is the texts that reached the model."""

import random

import pytest

from editd.service.clients.sights import Sights
from editd.service.hooks.events import Transcript
from editd.service.hooks.receipts import Receipts


@pytest.mark.parametrize("seed", range(20))
def test_a_text_counts_as_shown_only_while_the_model_holds_it(seed):
    pick, receipts, sights = random.Random(seed), Receipts(), Sights()
    versions, held, outputs = dict.fromkeys("abc", 0), set(), []
    for place in range(30):
        versions[pick.choice("abc")] += 1
        receipts.on_transcript(sights, Transcript(place, outputs[-4:]))
        reads = [(real, f"<{real}{versions[real]}>", pick.random() < 0.6) for real in pick.choices("abc", k=3)]
        for real, text, _ in reads:
            before = {real: sights[real]}
            sights.saw(real, text)
            receipts.add(sights, text, before)
        printed = [text for _, text, is_printed in reads if is_printed]
        outputs.append((place, "\n".join(printed)))
        held.update(printed)
        if is_compacted := pick.random() < 0.2:
            receipts.on_compaction(sights)
            held.clear()

        receipts.on_transcript(sights, Transcript(place + 1, outputs[-4:]))
        shown = {sight.known for _, sight in sights.items() if sight.unread == ()}
        assert shown <= held and (is_compacted or shown >= set(printed))
        assert all(sights[real].known for real, _, _ in reads)


def test_an_agent_is_as_far_behind_as_before_several_reads_that_were_cut():
    receipts, sights = Receipts(), Sights()
    sights.saw("a", "first")
    original = sights["a"]
    receipts.on_transcript(sights, Transcript(0, []))
    for text in ("second", "third"):
        before = {"a": sights["a"]}
        sights.saw("a", text)
        receipts.add(sights, text, before)
    receipts.on_transcript(sights, Transcript(9, [(0, "cut")]))
    assert sights["a"] == original
