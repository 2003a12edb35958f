"""Fixtures. No test sees the real home, socket or state folder."""

import contextlib
import tempfile

import pytest
from hypothesis import HealthCheck, settings

from support import gits
from support.daemon import Daemon
from support.work import Work

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@contextlib.contextmanager
def _private_daemon():
    with tempfile.TemporaryDirectory(prefix="editd-") as home:  # tmp_path can be too long for a socket.
        daemon = Daemon(home)
        try:
            yield daemon
        finally:
            daemon.disconnect()
            daemon.kill()


def _lent(daemon):
    logged = daemon.log.stat().st_size
    yield daemon
    daemon.disconnect()
    log = daemon.log.read_bytes()[logged:].decode()
    assert "Traceback" not in log, log


@pytest.fixture(autouse=True)
def _private_home(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("EDITD_SOCKET", str(home / "editd.sock"))
    monkeypatch.setenv("EDITD_STATE_DIR", str(home / "state"))
    for name in ("CONFIG_HOME", "STATE_HOME", "DATA_HOME", "CACHE_HOME", "RUNTIME_DIR"):
        monkeypatch.setenv(f"XDG_{name}", str(home / name.lower()))


@pytest.fixture(scope="session")
def _shared_daemon():
    with _private_daemon() as daemon:
        yield daemon.start()


@pytest.fixture
def daemon(_shared_daemon):
    """A running daemon that tests share. It must log no crash."""
    yield from _lent(_shared_daemon)


@pytest.fixture(params=gits.KINDS)
def each_git(request, monkeypatch):
    """Runs the test with the system's git and the newest, in both ref formats. For a daemon, take `git_daemon`."""
    for name, value in gits.variables(request.param).items():
        monkeypatch.setenv(name, value)
    return request.param


@pytest.fixture(scope="session")
def _daemon_with_newest_git():
    with _private_daemon() as daemon:
        daemon.env["PATH"] = f"{gits.NEWEST}:{daemon.env['PATH']}"
        yield daemon.start()


@pytest.fixture
def git_daemon(each_git, _shared_daemon, request):
    """As `daemon`, but it runs the git of `each_git`."""
    is_newest = each_git.startswith("newest")
    yield from _lent(request.getfixturevalue("_daemon_with_newest_git") if is_newest else _shared_daemon)


@pytest.fixture
def own_daemon():
    """A daemon for this test alone, not yet started."""
    with _private_daemon() as daemon:
        yield daemon


@pytest.fixture
def work(tmp_path):
    return Work(tmp_path.resolve() / "work")


@pytest.fixture
def client(daemon, work):
    return daemon.client(work.root)


@pytest.fixture
def other(daemon, work):
    return daemon.client(work.root, "beta")
