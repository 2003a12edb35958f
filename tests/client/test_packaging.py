import json
import subprocess
from pathlib import Path

from support.wheel import install_wheel


def test_the_wheel_does_the_main_job_outside_the_checkout(own_daemon, work, tmp_path):
    def run(*command, stdin=b""):
        done = subprocess.run(command, cwd=work.root, env=own_daemon.env, input=stdin, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout

    venv = install_wheel(tmp_path, own_daemon.env)
    python, editd = venv / "bin/python", venv / "bin/editd"
    (packages,) = venv.glob("lib/*/site-packages")
    where = run(python, "-c", "import editd, editd_client; print(editd.__file__, editd_client.__file__)")
    assert where.count(bytes(packages)) == 2 and (packages / "editd_client/py.typed").exists()

    run(editd, "write", "a.py", stdin=b"x = 1\n")
    claim = json.loads(run(editd, "read", "a.py", "--json"))["content_hash"]
    run(editd, "edit", "a.py", "--old", "1", "--new", "2", "--known-hash", claim)
    assert Path(f"/proc/{own_daemon.pid()}/cmdline").read_bytes().startswith(bytes(python))
    assert run(python, "-c", "import editd_client as e; print(e.Client().read('a.py')['content'])") == b"x = 2\n\n"
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "host", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "read", "arguments": {"path": "a.py"}}},
    ]
    lines = "".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages)
    assert b"x = 2" in run(editd, "mcp", stdin=lines.encode())
