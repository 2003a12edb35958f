"""Turns, eager starts and cancellation."""

import asyncio

from editd.service.tasks.background import CoalescedTask, spawn, start_eagerly
from editd.service.tasks.requests import cancel_unless_protected, protect_from_cancel
from editd.service.tasks.turns import Turns


async def settle():
    for _ in range(10):
        await asyncio.sleep(0)


class Holder:
    """Takes a turn, and keeps it until it is released."""

    def __init__(self, turns, *keys):
        self.has_turn, self._released = False, asyncio.Event()
        self.release = self._released.set
        self.task = asyncio.create_task(self._hold(turns, keys))

    async def _hold(self, turns, keys):
        async with turns.take(keys):
            self.has_turn = True
            await self._released.wait()


async def test_turns_come_in_order_of_arrival_and_other_keys_do_not_wait():
    turns = Turns()
    holders = [Holder(turns, *keys) for keys in ("a", "ab", "b", "c")]
    for released, expected in ((None, "1001"), (0, "1101"), (1, "1111")):
        if released is not None:
            holders[released].release()
        await settle()
        assert "".join(str(int(holder.has_turn)) for holder in holders) == expected


async def test_a_cancelled_waiter_lets_nobody_pass_the_holder():
    turns = Turns()
    first, second, third = (Holder(turns, "a") for _ in range(3))
    await settle()
    second.task.cancel()
    await settle()
    assert not third.has_turn
    first.release()
    await settle()
    assert third.has_turn and not second.has_turn
    third.release()
    await turns.all_taken()
    assert "a" not in turns


async def test_a_newcomer_waits_for_the_holder_after_the_last_waiter_was_cancelled():
    turns = Turns()
    _, second = Holder(turns, "a"), Holder(turns, "a")
    await settle()
    second.task.cancel()
    await settle()
    third = Holder(turns, "a")
    await settle()
    assert not third.has_turn


async def test_an_eager_start_makes_a_task_only_of_work_that_waits():
    steps, event = [], asyncio.Event()

    async def work(waits):
        steps.append("began")
        try:
            if waits:
                await event.wait()
        finally:
            steps.append("ended")

    assert (start_eagerly(work(False)), steps) == (None, ["began", "ended"])
    steps.clear()
    cancelled, finished = start_eagerly(work(True)), start_eagerly(work(True))
    cancelled.cancel()
    await settle()
    assert (steps, cancelled.cancelled()) == (["began", "began", "ended"], True)
    event.set()
    await finished
    assert steps.count("ended") == 2


async def test_a_protected_request_is_not_cancelled():
    event = asyncio.Event()

    async def change():
        protect_from_cancel()
        return await event.wait()

    protected, plain = spawn(change()), spawn(event.wait())
    await settle()
    for task in (protected, plain):
        cancel_unless_protected(task)
    event.set()
    assert await protected and plain.cancelled()


async def test_wakes_during_a_run_lead_to_one_more_run():
    runs = []

    async def work():
        runs.append(len(runs))
        if len(runs) == 1:
            task.wake()
            task.wake()

    task = CoalescedTask(work)
    task.wake()
    task.wake()
    await settle()
    assert runs == [0, 1]


async def test_a_failure_is_logged_without_its_message(caplog):
    text = "".join(["a user's ", "text"])

    async def fail():
        raise ValueError(text)

    spawn(fail())
    await settle()
    assert "ValueError" in caplog.text and text not in caplog.text
