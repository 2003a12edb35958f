"""What the backup costs, beside git, and how a large restore fares."""

import shutil
import subprocess
import threading
from collections.abc import Iterator
from pathlib import Path

from benchmark import processes, sources
from benchmark.lab import Daemon, Lab
from benchmark.report import Row, compared, mb, ms, ratio_row
from benchmark.timing import Samples, alternate, check, timed
from benchmark.wire import Native

_SOURCE_BYTES = 30_000_000
_FILES = 20_000


def _git(lab: Lab, root: Path, *words: str) -> bytes:
    identity = ("-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0")
    return subprocess.run(["git", *identity, *words], cwd=root, env=lab.env, check=True, capture_output=True).stdout


def _source_tree(lab: Lab) -> tuple[Path, int, int]:
    """A new repository with Python's library in it, cut down to the size wanted. Returns its files and bytes too."""
    root, wanted = lab.folder(), lab.scaled(_SOURCE_BYTES)
    sources.copy_library(root, wanted * 3 // 2)
    count = size = 0
    for file in sorted(file for file in root.rglob("*") if file.is_file()):
        if size >= wanted or file.suffix != ".py":
            file.unlink()
        else:
            count, size = count + 1, size + file.stat().st_size
    _git(lab, root, "init", "-q")
    return root, count, size


def _stored(daemon: Daemon, client: Native) -> int:
    """The store's size once the daemon has closed it, when it is one file."""
    client.call("shutdown")
    daemon.process.wait()
    return (daemon.state / "history.db").stat().st_size


def first_backup(lab: Lab) -> Iterator[Row]:
    root, count, size = _source_tree(lab)

    def back_up() -> float:
        daemon = lab.daemon()
        seconds, reply = timed(lambda: daemon.client(root).call("checkpoint"))
        check((reply["files"], reply["skipped"]) == (count, 0), "every file is copied")
        daemon.client(root).call("shutdown")
        return seconds

    def add_all() -> float:
        shutil.rmtree(root / ".git")
        _git(lab, root, "init", "-q")
        return timed(lambda: _git(lab, root, "add", "-A"))[0]

    ours, gits = alternate([back_up, add_all], 3)
    yield compared(f"First backup of {mb(size)} in {count:,} files", ours, "`git add -A`", gits, 2)

    _git(lab, root, "commit", "-qm", "all")
    client = lab.daemon().client(root)
    client.call("checkpoint")
    trials = [lambda: timed(lambda: client.call("checkpoint"))[0], lambda: timed(lambda: _git(lab, root, "status"))[0]]
    ours, gits = alternate(trials, lab.scaled(200))
    check(not client.call("history")["entries"], "nothing has changed")
    yield compared("Checkpoint with nothing changed", ours, "`git status`", gits, 0.5)

    _git(lab, root, "worktree", "add", "-q", str(second := lab.folder()))
    sizes = []
    for roots in ([root], [root, second]):
        daemon = lab.daemon()
        for each in roots:
            check((client := daemon.client(each)).call("checkpoint")["files"] == count, "every file is copied")
        sizes.append(_stored(daemon, client))
    growth = sizes[1] - sizes[0]
    yield ratio_row(
        "Growth of the store by a second worktree", mb(growth), f"one: {mb(sizes[0])}", growth / sizes[0], 0.05
    )


def edits_during_backup(lab: Lab) -> Iterator[Row]:
    root, _, _ = _source_tree(lab)
    marks = sources.Marks(lab.file(sources.module_of(20_000)), 9)
    daemon = lab.daemon()
    edit = marks.trial(daemon.client(marks.file.parent).edit)
    (quiet,) = alternate([edit], lab.scaled(200))
    backing_up, busy = threading.Thread(target=lambda: daemon.client(root).call("checkpoint")), Samples()
    backing_up.start()
    while backing_up.is_alive():
        busy.append(edit())
    marks.verify()
    yield compared("Native edit during a first backup", busy, "idle", quiet, None)


def large_restore(lab: Lab) -> Iterator[Row]:
    root, count, texts = lab.folder(), lab.scaled(_FILES), list(sources.modules().values())
    for number in range(count):
        (root / f"d{number // 100}").mkdir(exist_ok=True)
        (root / f"d{number // 100}/f{number}.py").write_text(f"# {number}\n{texts[number % len(texts)][:6000]}")
    size = sum(file.stat().st_size for file in root.rglob("*.py"))
    daemon = lab.daemon()
    client = daemon.client(root)
    check(client.call("checkpoint", name="whole")["files"] == count, "every file is copied")
    for folder in root.iterdir():
        shutil.rmtree(folder)
    before = processes.rss(daemon.process.pid)
    seconds, reply = timed(lambda: client.call("restore", to="whole"))
    check(sum(file.stat().st_size for file in root.rglob("*.py")) == size and not reply["skipped"], "all is back")
    growth = processes.peak_rss(daemon.process.pid) - before
    yield Row(f"Restore of {count:,} removed files, {mb(size)}", ms(seconds), f"peak memory grew by {mb(growth)}")
