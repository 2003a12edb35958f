"""Plays a scene again and again, with a fault at each of its system calls in turn."""

import itertools

from faults.rig.daemon import outcome
from faults.rig.injection import CHANGING, SYNCS, Fault
from faults.rig.scenes import stage

# To a process that is killed, a sync changes nothing.
STEPS = tuple(name for name in CHANGING if name not in SYNCS)


def crash(rigged, work, make, *faults):
    """Returns the scene, with the daemon dead; or None if the faults did not all strike."""
    rigged.arm()
    client = rigged.client(work.root)
    scene = stage(make, client, work)
    rigged.arm(*faults)
    if outcome(client, scene.send(client)) != "crashed":
        return None
    assert len(rigged.struck()) == len(faults)
    rigged.process.wait()
    return scene


def crashes(rigged, work, make, faults_at):
    """Yields a crashed scene for each of `faults_at(1)`, `faults_at(2)`…; the caller starts the daemon again."""
    rigged.start()
    for nth in itertools.count(1):
        if not (scene := crash(rigged, work, make, *faults_at(nth))):
            assert nth > 1
            return
        yield scene


def crash_with_all_switched(rigged, work, make):
    """Before the last write, which marks the change as done: recovery then has the most to do."""
    client = rigged.client(work.root)
    rehearsal = stage(make, client, work)
    rigged.arm()
    assert outcome(client, rehearsal.send(client)) == "done"
    return crash(rigged, work, make, Fault("crash", rigged.trace().count(("pwrite", "-")), ("pwrite",)))


def recovered(rigged, scene):
    trace = rigged.trace()
    rigged.start()
    assert scene.version() in ("old", "new"), trace
    assert not list(rigged.state.glob("journal/*"))
    assert not (rigged.state / "rescued").exists(), trace
    return scene.version()


def sweep(rigged, work, make, faults_at):
    """Runs the scene with `faults_at(1)`, `faults_at(2)`… while they strike, and yields each scene and outcome."""
    client = rigged.start().client(work.root)
    for nth in itertools.count(1):
        rigged.arm()
        scene = stage(make, client, work)
        rigged.arm(*faults_at(nth))
        ended = outcome(client, scene.send(client))
        if not rigged.struck():
            assert (ended, scene.version()) == ("done", "new")
            assert nth > 1
            return
        yield client, scene, ended


def require_whole(rigged, scene, ended):
    assert ended in ("done", "io", "permission"), rigged.trace()
    assert scene.version() == ("new" if ended == "done" else "old"), (ended, rigged.trace())
