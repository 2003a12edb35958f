"""Real language servers, and the processes that a daemon has started."""

import contextlib
import os
import shutil
from pathlib import Path

import pytest

BIN = Path(__file__).resolve().parents[2] / ".tools/servers/bin"
PATH = f"{BIN}:{os.environ['PATH']}"


def require(name):
    if not shutil.which(name, path=BIN):
        advice = f"{name} is missing: run scripts/install-servers"
        pytest.fail(advice) if os.environ.get("CI") else pytest.skip(advice)


def agent(daemon, work, server, name="alpha"):
    """A client that has the real servers on its PATH. Of the three, only Go has telemetry."""
    require(server)
    mode = daemon.home / "config/go/telemetry/mode"
    mode.parent.mkdir(parents=True, exist_ok=True)
    mode.write_text("off")
    return daemon.client(work.root, name, path_env=PATH)


def running_in(folder):
    """The living processes whose current folder is `folder`, as a server's is."""
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (entry / "cwd").readlink() == folder:
                found.append(int(entry.name))
    return found


def places(check):
    assert check["status"] == "complete", check
    return [(error["path"], error["line"]) for error in check["errors"]]


def numbers(files):
    """For a list in grep's form, each path's line numbers."""
    return {file["path"]: [int(line.partition(":")[0]) for line in file["lines"]] for file in files}
