"""One change of more files than there are descriptors, and of more bytes than are held in memory."""

import pytest

from faults.rig.daemon import outcome
from faults.rig.injection import Fault
from faults.rig.scenes import MARK
from support.trees import described

FILES = 600


@pytest.fixture
def client(rigged, work):
    for number in range(FILES):
        work.put(f"top/{number // 2}/{number}", f"{MARK} old {number}\n" + "padding\n" * 4000)
    rigged.limits = {"RLIMIT_NOFILE": 320}
    return rigged.start().client(work.root)


def texts(work):
    return {work.text(name).split()[1] for name in work.names()}


def test_it_is_saved_reported_and_undone(rigged, client, work):
    before, clock = described(work.root), client.changes()["clock"]
    assert client.replace(pattern=" old ", replacement=" new ")["replaced"] == FILES
    assert (texts(work), len(work.names())) == ({"new"}, FILES)
    assert [change["by"] for change in client.changes(since=clock)["changes"]] == [client.name] * FILES
    assert "new" in client.read(path=f"top/{FILES // 2 - 1}/{FILES - 1}", limit=1)["content"]
    client.apply(ops=[{"op": "delete", "path": "top", "recursive": True}])
    client.undo(client="me")
    assert described(work.root) == before


@pytest.mark.parametrize(("action", "ended"), [("crash", "crashed"), ("EIO", "io")])
def test_a_fault_at_its_last_file_takes_all_back(rigged, client, work, action, ended):
    before = described(work.root)
    rigged.arm(Fault(action, FILES, ("rename_with",)))
    assert outcome(client, client.send("replace", {"pattern": " old ", "replacement": " new "})) == ended
    if action == "crash":
        assert texts(work) == {"old", "new"}
        rigged.restart()
    assert described(work.root) == before
