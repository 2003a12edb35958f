import ast
import json
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from support.wheel import TOP, install_wheel


def _imported_packages():
    for file in (*TOP.glob("daemon/**/*.py"), *TOP.glob("clients/python/**/*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
                yield from (name.split(".")[0] for name in names)


def test_every_import_is_declared_and_every_dependency_is_imported():
    needs = tomllib.loads((TOP / "pyproject.toml").read_text())["project"]["dependencies"]
    declared = {re.match(r"[\w-]+", need)[0] for need in needs}
    providers = packages_distributions()
    imported = set(_imported_packages()) - sys.stdlib_module_names - {"editd", "editd_client"}
    used = {providers[package][0].lower().replace("_", "-") for package in imported}
    assert used == {name for name in declared if not name.startswith("tree-sitter-")}  # Grammars load by name.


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
