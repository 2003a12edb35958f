"""An empty result says why, where a cause is known."""

import os

import pytest

from support.daemon import SERVE


@pytest.fixture(autouse=True)
def _project(work):
    work.put(".gitignore", "build/\n.env\n")
    work.put("src/deep/View.tsx", "def load(): ...\n")
    work.put("build/gen/out.js", "generated\n")
    work.put(".env", "TOKEN=1\n")
    work.put("menu.txt", "Le café est fermé.\n".encode("cp1252"))
    work.put("wide.txt", "unmarked\n".encode("utf-16-le"))
    work.put("logo.png", b"\x89PNG\r\n\x1a\n\0")


@pytest.mark.parametrize(
    ("method", "params", "says"),
    [
        ("grep", {"pattern": "generated"}, "Ignored files match: build/gen/out.js."),
        ("grep", {"pattern": "TOKEN"}, "Ignored files match: .env."),
        ("grep", {"pattern": "x", "glob": "*.js"}, "No file matches the glob. Ignored files match: build/gen/out.js."),
        ("grep", {"pattern": "load", "path": "src/*.tsx"}, "Write src/**/*.tsx."),
        ("grep", {"pattern": "load", "path": "src", "exclude": "deep"}, "excluded"),
        ("grep", {"pattern": r"load\|save"}, "a|b"),
        ("grep", {"pattern": "def.*load", "fixed_string": True}, "plain text"),
        ("grep", {"pattern": "café"}, "could not be decoded may match: menu.txt."),
        ("grep", {"pattern": "unmarked"}, "could not be decoded may match: wide.txt."),
        ("grep", {"pattern": "PNG", "path": "logo.png"}, "binary"),
        ("glob", {"pattern": "*.tsx"}, "Matches lie deeper: src/deep/View.tsx. Write **/*.tsx."),
        ("glob", {"pattern": "View.tsx"}, "Write **/View.tsx."),
        ("glob", {"pattern": "**/view.tsx"}, "another case match: src/deep/View.tsx."),
        ("glob", {"pattern": "**/*.js"}, "Ignored files match: build/gen/out.js."),
        ("glob", {"pattern": "src/**/*.tsx", "directory": "src"}, "starts inside src"),
        ("glob", {"pattern": "**/*.@(tsx|jsx)"}, "{a,b}"),
        ("glob", {"pattern": r".*\.tsx$"}, "not a regular expression"),
        ("glob", {"pattern": "**/*.tsx", "cached_only": True}, "none is cached"),
        ("glob", {"pattern": "sr?"}, "Set folders"),
        ("glob", {"pattern": ".git/*"}, "never searched"),
        ("search", {"query": "generated"}, "Ignored files match: build/gen/out.js."),
        ("search", {"query": "café"}, "menu.txt"),
        ("search", {"query": "=>"}, "no word"),
    ],
)
def test_the_hint_names_the_cause(client, method, params, says):
    reply = getattr(client, method)(**params)
    assert not (reply.get("files") or reply.get("matches"))
    assert says in reply["hint"]


def test_there_is_no_hint_where_there_is_just_nothing(client):
    assert client.grep(pattern="absent") == {"total_matches": 0, "complete": True, "files": []}
    assert client.glob(pattern="**/*.rs") == client.search(query="absent") == {"matches": [], "complete": True}


def test_ignored_files_that_are_too_many_to_try_are_named(work, client):
    for n in range(40):
        work.put(f"build/{n}.js", "")
    assert "What is ignored was left out: .env, build." in client.grep(pattern="absent")["hint"]


def test_files_and_folders_that_may_not_be_read_are_named(own_daemon, work):
    locked = [work.put("locked.txt", "needle\n"), work.put("vault/a.txt", "needle\n").parent]
    for path in locked:
        path.chmod(0)
    without_privilege = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    client = own_daemon.start([*without_privilege, *SERVE]).client(work.root)
    reply = client.grep(pattern="needle")
    for path in locked:
        path.chmod(0o700)
    assert not reply["complete"]
    assert "Files could not be read: locked.txt." in reply["hint"]
    assert "Folders could not be read: vault." in reply["hint"]
    assert client.grep(pattern="needle", output="paths")["files"] == [{"path": "locked.txt"}, {"path": "vault/a.txt"}]


def test_the_command_line_gives_the_hint_with_its_own_flags(daemon, work):
    done = daemon.cli("grep", "-w", "-g", "*.tsx", "load()x", cwd=work.root)
    assert (done.returncode, done.stdout) == (0, b"")
    assert b"pass -F" in done.stderr
    assert daemon.cli("glob", "--folders", "*", cwd=work.root / "src").stdout == b"deep/\n"
