"""A small repository with every kind of uncommitted work, in which a command is read and then really run."""

import os
import shutil
import subprocess

import pytest

from editd.core.shell.reader import read_command
from editd.system.shell_disk import ShellDisk
from support.formatters import PATH, TOP

_TEXT = "one\ntwo\nthree\n"
_COMMITTED = {
    **{name: f"{_TEXT}{name}\n" for name in ("a.txt", "b.txt", "c.txt", "docs/guide.md", "docs/api.md")},
    ".gitignore": ".env\nbuild/\nnode_modules/\n",
    "run.txt": "touch ran.txt\n",
    "src/app.py": "import os\nx = { 'a':1 }\n",
    "src/util.py": "import sys\ny = [ sys ]\n",
    "src/deep/leaf.py": "import re\nz = ( re,2 )\n",
    "web/app.js": "const a = {b:'c'}\n",
    "web/site.css": "a{color:red;}\n",
    "main.go": "package main\nfunc main( ) { }\n",
    "package.json": '{"name":"app","version":"1.0.0"}\n',
    "vendor/dep/package.json": '{"name":"dep","version":"1.0.0"}\n',
}
_HISTORY = """
    git init -q -b main --template= && git config user.name A && git config user.email a@example.com
    ln -s a.txt link.txt && git add -A && git commit -qm start
    git switch -qc other && echo other >> c.txt && git commit -qam other && git switch -q main
    echo stashed >> docs/api.md && git stash -q
    echo unstaged >> a.txt && echo 'w = 1' >> src/util.py && echo staged >> b.txt && git add b.txt
    echo mine > notes.txt && echo mine > src/todo.cfg && echo KEY=1 > .env && mkdir build && echo o > build/out.o
"""


class Scratch:
    """`base` holds the repository and the home folder."""

    def __init__(self, base):
        self.base, self.root = base, base / "repo"
        path = f"{PATH}:{TOP}/.tools/servers/go/bin"
        self.environment = {"PATH": path, "HOME": str(base / "home"), "GIT_CONFIG_NOSYSTEM": "1", "LC_ALL": "C"}
        self.environment |= {"npm_config_offline": "true", "npm_config_update_notifier": "false"}

    def read(self, command):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("HOME", self.environment["HOME"])
            return read_command(command, str(self.root), ShellDisk())

    def run(self, command, **options):
        options = {"cwd": self.root, "env": self.environment, "input": "", **options}
        return subprocess.run(["bash", "-c", command], capture_output=True, text=True, errors="replace", **options)

    def files(self, top=None):
        """Each file and symlink outside the tools' own folders: its bytes, its mode, and when it was touched."""
        found = {}
        for folder, subfolders, names in os.walk(top or self.base):
            subfolders[:] = [name for name in subfolders if name not in (".git", ".npm", ".config")]
            for path in (os.path.join(folder, name) for name in (*subfolders, *names) if name != ".git"):
                status = os.lstat(path)
                if os.path.islink(path):
                    found[path] = (os.readlink(path).encode(), status.st_mode, status.st_mtime_ns)
                elif os.path.isfile(path):
                    with open(path, "rb") as file:
                        found[path] = (file.read(), status.st_mode, status.st_mtime_ns)
        return found


@pytest.fixture(scope="session")
def new_scratch(tmp_path_factory):
    model = Scratch(tmp_path_factory.mktemp("model").resolve())
    (model.base / "home").mkdir()
    for name, text in _COMMITTED.items():
        (model.root / name).parent.mkdir(parents=True, exist_ok=True)
        (model.root / name).write_text(text)
    model.run(f"set -e{_HISTORY}", check=True)
    base = tmp_path_factory.mktemp("scratch").resolve() / "copy"

    def make():
        shutil.rmtree(base, ignore_errors=True)
        shutil.copytree(model.base, base, symlinks=True)
        return Scratch(base)

    return make


@pytest.fixture
def scratch(new_scratch):
    return new_scratch()
