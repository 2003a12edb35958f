import asyncio

from editd.core.find.pattern import Pattern
from editd.service.watch import signatures
from editd.service.watch.signatures import Signatures


def test_a_change_that_made_no_event_counts_after_the_next_check_of_stamps(tmp_path, monkeypatch):
    file = tmp_path / "one.txt"
    file.write_text("straw\n")
    reals, choices = [str(file)], Pattern("needle").clues

    async def search(known):
        candidates = known.may_hold(reals, choices)
        known.sign_soon(reals, 1 << 20)
        await known._worker
        return candidates

    async def scenario():
        known = Signatures(lambda real: True)
        assert await search(known) == reals
        file.write_text("needle\n")
        assert await search(known) == []
        monkeypatch.setattr(signatures, "_CHECK_EVERY_S", 0)
        await search(known)
        assert await search(known) == reals

    asyncio.run(scenario())
