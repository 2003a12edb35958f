import json
import re
from pathlib import Path

import pytest

from editd_client.install.doctor import filesystem_type


@pytest.fixture
def problems(alone, tmp_path):
    def run():
        done = alone("doctor", "--json", env={"PATH": str(tmp_path)})
        found = [finding for finding in json.loads(done.stdout)["findings"] if finding["level"] == "problem"]
        assert done.returncode == bool(found)
        return {finding["check"]: finding["message"] for finding in found if finding["check"] != "inotify"}

    return run


def test_a_sound_installation_has_no_problems(problems, alone, own_daemon):
    assert problems() == {} and own_daemon.pid() is None
    alone("setup", "claude")
    alone("service", "install", "--no-enable")
    own_daemon.start()
    assert problems() == {}


def test_each_problem_comes_with_its_fix(problems, alone, own_daemon):
    alone("service", "install", "--no-enable")
    (own_daemon.home / "config/systemd/user/editd.socket").unlink()
    own_daemon.address.parent.chmod(0o755)
    own_daemon.configure("[history]\nday = 1\n")
    own_daemon.state.mkdir()
    own_daemon.state.chmod(0o755)
    (own_daemon.home / ".claude.json").write_text('{"mcpServers": {"editd": {"command": "/gone/editd"}}}')
    fixes = {
        "socket": "mode 700",
        "settings": "Did you mean days",
        "state": "chmod 700",
        "service": "editd service install",
        "hosts": "editd setup claude",
    }
    found = problems()
    assert found.keys() == fixes.keys()
    assert all(fix in found[check] for check, fix in fixes.items())


def test_protections_that_cannot_be_read_are_a_problem(problems, own_daemon):
    own_daemon.state.mkdir(mode=0o700)
    (own_daemon.state / "fences.json").write_text('{"protected": 1}')
    own_daemon.start()
    assert "nothing is protected" in problems()["daemon"]


def test_an_older_daemon_is_reported_and_left_running(problems, own_daemon, as_version):
    own_daemon.start(as_version("0.0.1"))
    assert "editd stop" in problems()["daemon"]
    assert own_daemon.process.poll() is None


def test_the_filesystem_is_that_of_the_nearest_mount():
    mounts = "/dev/a / ext4 rw 0 0\nbox:/ /mnt/my\\040share nfs4 rw 0 0\n"
    assert filesystem_type(Path("/mnt/my share/src"), mounts) == "nfs4"
    assert filesystem_type(Path("/mnt/my shared"), mounts) == "ext4"


def test_it_says_what_is_left_to_do_in_a_host(alone, own_daemon, tmp_path):
    def said():
        findings = json.loads(alone("doctor", "--json", env={"PATH": str(tmp_path)}).stdout)["findings"]
        return " ".join(each["message"] for each in findings if each["check"] == "hosts" and each["level"] != "ok")

    alone("setup", "codex", "--no-hooks")
    assert "has no hooks" in said()
    alone("setup", "codex")
    assert "/hooks" in said()
    hooks = own_daemon.home / ".codex/hooks.json"
    events = [re.sub(r"(?<=[a-z])([A-Z])", r"_\1", event).lower() for event in json.loads(hooks.read_text())["hooks"]]
    assert "pre_tool_use" in events
    with open(hooks.with_name("config.toml"), "a") as config:
        config.writelines(f'[hooks.state."{hooks}:{event}:0:0"]\ntrusted_hash = "sha256:0"\n' for event in events)
    assert said() == ""
    hooks.write_text(hooks.read_text().replace("/bin/editd", "/gone/editd").replace('"Stop"', '"Other"'))
    assert "/gone/editd, which is not there" in said() and "no hook for Stop" in said()
