"""What the watcher reports of a save, and while it is muted."""

import os
import select

import pytest

from editd.system import paths
from editd.system.linux.watcher import Watcher, WatchKind
from editd.system.saving import calls


@pytest.fixture
def watcher(tmp_path):
    (tmp_path / "a").write_text("old")
    watcher = Watcher(paths.is_temporary)
    watcher.watch(str(tmp_path))
    yield watcher
    watcher.close()


@pytest.fixture
def temporary(tmp_path):
    (file := tmp_path / paths.temporary_name()).write_text("new")
    return file


def kinds(watcher):
    return [event.kind for event in watcher.events()]


def test_a_file_that_a_save_replaces_is_never_reported_gone(watcher, temporary):
    folder = calls.open_folder(str(temporary.parent))
    calls.exchange(folder, temporary.name, "a")
    os.close(folder)
    assert kinds(watcher) == [WatchKind.MOVED_IN]


def test_a_removal_before_a_save_is_reported(watcher, temporary, tmp_path):
    (tmp_path / "a").unlink()
    temporary.rename(tmp_path / "a")
    assert kinds(watcher) == [WatchKind.REMOVED, WatchKind.MOVED_IN]


def test_a_save_that_removes_one_file_and_creates_another_is_reported_whole(watcher, temporary, tmp_path):
    (tmp_path / "a").rename(tmp_path / paths.temporary_name())
    temporary.rename(tmp_path / "b")
    assert kinds(watcher) == [WatchKind.REMOVED, WatchKind.MOVED_IN]


def test_muted_events_wake_nobody_until_later(watcher, tmp_path):
    watcher.mute(True)
    (tmp_path / "a").unlink()
    assert not select.select([watcher.descriptor], [], [], 0)[0]
    watcher.mute(False)
    assert select.select([watcher.descriptor], [], [], 0)[0]
    assert kinds(watcher) == [WatchKind.REMOVED]
