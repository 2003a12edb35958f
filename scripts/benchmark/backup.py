"""What the backup costs, beside git, and how a large restore fares."""

import shutil
import subprocess
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmark import processes, sources
from benchmark.lab import Daemon, Lab
from benchmark.report import Row, compared, mb, ratio_row
from benchmark.timing import Samples, alternate, check, timed
from benchmark.wire import Native

_SOURCE_BYTES = 30_000_000
_FILES = 20_000


def git(lab: Lab, root: Path, *words: str) -> bytes:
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
    git(lab, root, "init", "-q")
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
        git(lab, root, "init", "-q")
        return timed(lambda: git(lab, root, "add", "-A"))[0]

    ours, gits = alternate([back_up, add_all], 3)
    yield compared(f"First backup of {mb(size)} in {count:,} files", ours, "`git add -A`", gits, 2)

    git(lab, root, "commit", "-qm", "all")
    client = lab.daemon().client(root)
    client.call("checkpoint")
    trials = [lambda: timed(lambda: client.call("checkpoint"))[0], lambda: timed(lambda: git(lab, root, "status"))[0]]
    ours, gits = alternate(trials, lab.scaled(200))
    check(not client.call("history")["entries"], "nothing has changed")
    yield compared("Checkpoint with nothing changed", ours, "`git status`", gits, 0.5)

    git(lab, root, "worktree", "add", "-q", str(second := lab.folder()))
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


def large_repository(lab: Lab) -> tuple[Path, int]:
    """A repository whose committed files lie in folders of 100, and their number."""
    root, count, texts = lab.folder(), lab.scaled(_FILES), list(sources.modules().values())
    for number in range(count):
        (root / f"d{number // 100}").mkdir(exist_ok=True)
        (root / f"d{number // 100}/f{number}.py").write_text(f"# {number}\n{texts[number % len(texts)][:6000]}")
    for words in (("init", "-q"), ("add", "-A"), ("commit", "-qm", "all")):
        git(lab, root, *words)
    return root, count


def large_restore(lab: Lab) -> Iterator[Row]:
    """git works in a copy that no daemon watches. The removal is on record before either is timed."""
    root, count = large_repository(lab)
    shutil.copytree(root, copy := lab.folder(), dirs_exist_ok=True)
    size = sum(file.stat().st_size for file in root.rglob("*.py"))
    daemon = lab.daemon()
    client = daemon.client(root)
    check(client.call("checkpoint", name="whole")["files"] == count, "every file is copied")
    before = processes.rss(daemon.process.pid)

    def bring_back(top: Path, way: Callable[[], object]) -> float:
        for folder in top.glob("d*"):
            shutil.rmtree(folder)
        client.call("checkpoint")
        subprocess.run(["sync", "-f", top], check=True)
        seconds, _ = timed(way)
        check(sum(file.stat().st_size for file in top.rglob("*.py")) == size, "all is back")
        return seconds

    def reset() -> None:
        git(lab, copy, "reset", "-q", "--hard")
        subprocess.run(["sync", "-f", copy], check=True)

    trials = [lambda: bring_back(root, lambda: client.call("restore", to="whole")), lambda: bring_back(copy, reset)]
    ours, gits = alternate(trials, 3)
    yield compared(f"Restore of {count:,} removed files, {mb(size)}", ours, "`git reset --hard` and a sync", gits, 3)
    yield Row("Growth of the peak memory by that", mb(processes.peak_rss(daemon.process.pid) - before), "")
