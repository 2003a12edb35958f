import json
import os
import socket
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from editd.protocol import VERSION
from editd_client import Client, launch
from editd_client.versions import is_older
from support.daemon import EDITD
from support.waiting import PATIENCE, until


def _status(alone):
    return json.loads(alone("call", "status").stdout)


def test_status_and_stop_start_nothing(alone, own_daemon):
    for command in ("status", "stop"):
        done = alone(command)
        assert (done.returncode, done.stdout) == (1, b"")
        assert b"not running" in done.stderr
    assert own_daemon.pid() is None


def test_a_started_daemon_takes_nothing_from_its_client(own_daemon, work):
    ours, theirs = os.pipe()
    env = {**own_daemon.env, "NOTIFY_SOCKET": str(work.root / "notify"), "LISTEN_FDS": "1", "GIT_DIR": "elsewhere"}
    subprocess.run([EDITD, "call", "ping"], cwd=work.root, env=env, pass_fds=[theirs], capture_output=True, check=True)
    os.close(theirs)
    with open(ours, "rb") as pipe:
        assert pipe.read() == b""
    pid = own_daemon.pid()
    assert (os.getsid(pid), os.readlink(f"/proc/{pid}/cwd"), os.readlink(f"/proc/{pid}/fd/0")) == (pid, "/", os.devnull)
    names = {entry.split(b"=")[0] for entry in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0")}
    assert not names & {b"NOTIFY_SOCKET", b"LISTEN_FDS", b"GIT_DIR"}
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (own_daemon.state, own_daemon.state / "daemon.log")]
    assert modes == [0o700, 0o600]


def test_the_daemon_is_not_the_clients_child(private, work):
    with Client(work.root) as client, pytest.raises(ChildProcessError):
        os.waitpid(client.status()["pid"], os.WNOHANG)


def test_racing_clients_reach_one_daemon(alone):
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(lambda _: _status(alone)["pid"], range(8)))) == 1


def test_a_client_outlasts_a_daemon_that_is_turning_clients_away(alone, own_daemon):
    with ThreadPoolExecutor(1) as pool:
        with socket.socket(socket.AF_UNIX) as stopping:
            stopping.bind(str(own_daemon.address))
            stopping.listen()
            stopping.settimeout(PATIENCE)
            asking = pool.submit(_status, alone)
            for _ in range(6):
                stopping.accept()[0].close()
        assert asking.result(PATIENCE)["pid"] == own_daemon.pid()


def test_relative_places_are_those_of_the_clients_folder(own_daemon):
    env = {"EDITD_SOCKET": "run/editd.sock", "EDITD_STATE_DIR": "state"}
    assert own_daemon.cli("call", "ping", cwd=own_daemon.home, env=env).returncode == 0
    assert own_daemon.pid() and (own_daemon.state / "daemon.log").exists()


def test_a_module_in_the_workspace_is_not_imported(alone, work):
    for name in ("editd.py", "editd_client.py", "json.py"):
        work.put(name, "raise SystemExit('imported')")
    assert alone("read", "json.py").returncode == 0


def test_a_mistake_in_the_settings_is_shown(alone, own_daemon):
    own_daemon.configure("\n[limits]\nfile_byte = 3\n")
    done = alone("read", "a.txt")
    assert done.returncode == 1
    assert b"line 3" in done.stderr and b"file_byte" in done.stderr


def test_a_long_log_is_set_aside(alone, own_daemon):
    own_daemon.state.mkdir(mode=0o700)
    (own_daemon.state / "daemon.log").write_bytes(b"x" * (launch.LOG_BYTES + 1))
    alone("call", "ping")
    assert (own_daemon.state / "daemon.log").stat().st_size < 1000


def test_an_unsafe_socket_folder_is_refused_with_the_reason(alone, own_daemon):
    (own_daemon.home / "link").symlink_to("run")
    (own_daemon.home / "open").mkdir()
    (own_daemon.home / "open").chmod(0o755)
    for folder, reason in (("link", b"symlink"), ("open", b"permissions"), ("x" * 110, b"too long")):
        done = alone("read", "a.txt", env={"EDITD_SOCKET": str(own_daemon.home / folder / "s")})
        assert done.returncode == 1 and reason in done.stderr
    assert not os.listdir(own_daemon.home / "open")


def test_serve_becomes_the_daemon_and_stop_waits_for_its_end(alone, own_daemon):
    own_daemon.start([EDITD, "serve"])
    assert own_daemon.pid() == own_daemon.process.pid
    assert alone("serve").returncode == 1
    assert alone("stop").returncode == 0
    assert own_daemon.process.poll() == 0


def test_a_newer_client_replaces_the_daemon(alone, own_daemon, as_version):
    own_daemon.start(as_version("0.0.1"))
    assert b"0.0.1" in alone("status").stdout
    assert _status(alone)["version"] == VERSION
    assert own_daemon.process.wait(PATIENCE) == 0


def test_an_older_daemon_that_systemd_brings_back_is_replaced_only_once(alone, own_daemon, as_version):
    activate = ["sh", "-c", 'export LISTEN_FDS=1 LISTEN_PID=$$; exec "$@" 3<&0 </dev/null', "sh", *as_version("0.0.1")]
    with socket.socket(socket.AF_UNIX) as listener, ThreadPoolExecutor(1) as pool:
        listener.bind(str(own_daemon.address))
        listener.listen()
        own_daemon.start(activate, stdin=listener)
        first = pool.submit(_status, alone)
        assert own_daemon.process.wait(PATIENCE) == 0
        own_daemon.start(activate, stdin=listener)
        assert first.result(PATIENCE)["pid"] == _status(alone)["pid"] == own_daemon.process.pid


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can listen as another user")
def test_another_users_listener_is_told_nothing(alone, own_daemon):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(own_daemon.address))
        os.seteuid(65534)
        try:
            listener.listen()
        finally:
            os.seteuid(0)
        assert b"Another user" in alone("write", "a.txt", stdin=b"secret").stderr
        with listener.accept()[0] as connection:
            assert connection.recv(100) == b""


def test_an_older_client_keeps_the_daemon(alone, own_daemon, as_version):
    own_daemon.start(as_version("999.0"))
    assert _status(alone)["pid"] == own_daemon.process.pid


@pytest.mark.parametrize(("older", "newer"), [("0.9.0", "0.10.0"), ("1.2rc1", "1.2"), ("1.2.dev3", "1.2.0")])
def test_versions_compare_by_number(older, newer):
    assert is_older(older, newer) and not is_older(newer, older)


def test_status_lists_clients_and_workspaces(editd, client, work):
    until(lambda: client.status()["workspaces"])
    rows = [line.split() for line in editd("status", "--all").stdout.decode().splitlines()]
    assert rows[rows.index([client.name]) + 1][:3] == ["script,", "pid", f"{os.getpid()},"]
    assert [str(work.root)] in [row[:1] for row in rows]
