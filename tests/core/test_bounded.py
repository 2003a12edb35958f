import random

from editd.core.bounded import Bounded, BoundedEach


def test_it_keeps_the_newest_entries_that_fit_and_reports_the_others():
    chance, dropped, expected_drops = random.Random(1), [], []
    bounded, model = Bounded(20, weigh=int, on_drop=dropped.append), []  # The model is pairs, the oldest first.
    for _ in range(2000):
        key, value, action = chance.randrange(9), chance.randrange(23), chance.choice(["set", "use", "get", "pop"])
        same, others = [pair for pair in model if pair[0] == key], [pair for pair in model if pair[0] != key]
        if action == "set":
            bounded[key] = value
        else:
            assert getattr(bounded, action)(key, *[None] * (action == "pop")) == dict(same).get(key)
        model = {"set": [*others, (key, value)], "use": others + same, "get": model, "pop": others}[action]
        while sum(weight for _, weight in model) > 20:
            expected_drops.append(model.pop(0)[1])
        assert (list(bounded.items()), bounded.weight) == (model, sum(weight for _, weight in model))
    assert dropped == expected_drops


def test_a_busy_owner_pushes_out_only_its_own_entries():
    table = BoundedEach(2)
    table["slow", 0] = "waits"
    for number in range(5):
        table["busy", number] = number
    assert dict(table) == {("slow", 0): "waits", ("busy", 3): 3, ("busy", 4): 4}
    del table["slow", 0]
    assert len(table) == 2 and ("slow", 0) not in table
