import os
import random
from pathlib import Path

import pytest

from support.waiting import until
from support.work import numbered


def found(client, pattern="needle", **params):
    return {file["path"]: file.get("lines") for file in client.grep(pattern=pattern, **params)["files"]}


@pytest.fixture
def project(work):
    work.put(".gitignore", "build/\n*.log\n")
    for name in (".hidden", "a.py", "build/out.py", "run.log", "src/b.py", "src/deep/c.js", "src/[id]/d.py"):
        work.put(name, "needle\n")
    work.put("blob.bin", b"\0needle\n")


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (None, [".hidden", "a.py", "src/[id]/d.py", "src/b.py", "src/deep/c.js"]),
        ("src/deep", ["src/deep/c.js"]),
        ("src/[id]", ["src/[id]/d.py"]),
        ("src/[id]/*.py", ["src/[id]/d.py"]),
        ("*.py", ["a.py", "src/[id]/d.py", "src/b.py"]),
        ("./*.py", ["a.py"]),
        ("src/*", ["src/b.py"]),
        ("src/**/*.{js,ts}", ["src/deep/c.js"]),
        ("run.log", ["run.log"]),
        ("build/out.py", ["build/out.py"]),
        ("nowhere/*.py", []),
        ("deep/c.js", ["src/deep/c.js"]),
        ("!src/**", [".hidden", "a.py"]),
        ("build", ["build/out.py"]),
        ("build/*.py", ["build/out.py"]),
        ("{build,src/deep}/*", ["build/out.py", "src/deep/c.js"]),
        ("**/build/**", ["build/out.py"]),
        ("b*/*.py", []),
    ],
)
def test_what_path_selects(project, client, path, expected):
    assert list(found(client, path=path)) == expected


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"glob": "*.js"}, ["src/deep/c.js"]),
        ({"glob": ["*.js", "a.*"]}, ["a.py", "src/deep/c.js"]),
        ({"glob": ["*.{js,py}", "!src/**"]}, ["a.py"]),
        ({"glob": "!src"}, [".hidden", "a.py"]),
        ({"glob": "build/**"}, ["build/out.py"]),
        ({"path": "src", "glob": "deep/*"}, ["src/deep/c.js"]),
        ({"path": "src", "glob": "src/deep/*"}, ["src/deep/c.js"]),
        ({"exclude": ["deep", "*.py"]}, [".hidden"]),
        ({"exclude": "src/*"}, [".hidden", "a.py"]),
        ({"path": "src/deep", "exclude": "src"}, ["src/deep/c.js"]),
        ({"path": "a.py", "glob": "*.js"}, ["a.py"]),
        ({"path": "a.py", "exclude": "*.py"}, []),
    ],
)
def test_glob_and_exclude_narrow_the_files(project, client, params, expected):
    assert list(found(client, **params)) == expected


@pytest.mark.parametrize(
    "rules", [{".gitignore": "out/\n*.js\n"}, {".gitignore": "out/*\n"}, {"out/.gitignore": "*\n"}]
)
def test_all_of_a_named_ignored_folder_is_searched(work, client, rules):
    for name, text in {**rules, "out/pkg/a.js": "needle", "out/.git/b": "needle"}.items():
        work.put(name, text)
    assert found(client) == {}
    assert list(found(client, path="out")) == list(found(client, path="out/pkg")) == ["out/pkg/a.js"]


def test_words_and_matches_across_lines(work, client):
    work.put("a.txt", "größe\r\ngrößer(\r\n  x)\r\n")
    assert found(client, "größe", word=True) == {"a.txt": ["1:größe"]}
    assert found(client, r"\(\n\s+x", multiline=True, context_lines=1) == {"a.txt": ["1-größe", "2:größer(", "3:  x)"]}


def test_an_absolute_glob_works(project, work, client):
    assert list(found(client, path=f"{work.root}/src/*.py")) == ["src/b.py"]


def test_a_missing_path_suggests_others(project, client):
    assert "src/b.py" in client.refused("not_found", "grep", pattern="x", path="src/bb.py").data["similar"]


def test_it_sees_a_change_that_keeps_size_and_mtime(work, client):
    file = work.put("a.txt", "noodle\n")
    before = file.stat()
    assert found(client) == {}
    file.write_text("needle\n")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert found(client) == {"a.txt": ["1:needle"]}


def test_it_follows_new_files_moves_and_ignore_rules(work, client):
    assert found(client) == {}
    work.put("new/deep/a.txt", "needle\n")
    assert list(found(client)) == ["new/deep/a.txt"]
    (work.root / "new").rename(work.root / "old")
    assert list(found(client)) == ["old/deep/a.txt"]
    work.put("old/.gitignore", "deep\n")
    assert found(client) == {}


def test_it_reads_every_encoding_and_line_end(work, client):
    work.put("wide.txt", "a\r\nné\r\n".encode("utf-16"))
    work.put("marked.txt", "né\n".encode("utf-8-sig"))
    work.put("old.py", "# coding: latin-1\nné\n".encode("latin-1"))
    work.put("odd.txt", "a\fb\rc\u2028d\nné")
    assert found(client, "^né$") == {
        "marked.txt": ["1:né"],
        "odd.txt": ["2:né"],
        "old.py": ["2:né"],
        "wide.txt": ["2:né"],
    }


def test_it_never_leaves_the_root(work, client):
    work.put("../outside/secret.txt", "needle\n")
    (work.root / "folder").symlink_to("../outside")
    (work.root / "file.txt").symlink_to("../outside/secret.txt")
    (work.root / "loop").symlink_to(".")
    os.mkfifo(work.root / "pipe")
    assert found(client) == found(client, path="*/secret.txt") == found(client, path="{..,x}/outside/*") == {}
    for path in ("folder", "file.txt", "folder/*.txt", "../outside", "../*/*.txt", "/*"):
        client.refused("outside_root", "grep", pattern="needle", path=path)
    client.refused("not_a_file", "grep", pattern="needle", path="pipe")


def test_complete_says_whether_more_matches_exist(work, client):
    work.put("a.txt", numbered(3))
    work.put("b.txt", numbered(2))

    def outcome(**limits):
        reply = client.grep(pattern="says", **limits)
        return reply["total_matches"], reply["complete"], len(reply["files"])

    assert outcome(max_matches=5, max_files=2) == (5, True, 2)
    assert outcome(max_matches=4) == (4, False, 2)
    assert outcome(max_matches=3) == (3, False, 1)
    assert outcome(max_files=1) == (3, False, 1)


def test_counts_and_paths_are_not_cut_by_max_matches(work, client):
    work.put("a.txt", "x x\n" * 150)
    work.put("b.txt", "x\n")
    counted = client.grep(pattern="x", output="count")
    assert counted["files"] == [{"path": "a.txt", "count": 150}, {"path": "b.txt", "count": 1}]
    assert (counted["total_matches"], counted["complete"]) == (151, True)
    assert client.grep(pattern="x", output="paths")["files"] == [{"path": "a.txt"}, {"path": "b.txt"}]


def test_many_files_come_in_order(work, client):
    names = [f"{n % 7}/{n:04}.txt" for n in range(1500)]
    for name in names:
        work.put(name, "needle\n")
    assert list(found(client, max_files=2000, max_matches=2000)) == sorted(names)


def test_a_huge_reply_is_cut(work, client):
    work.put("a.txt", "needle\n" + numbered(600_000))
    reply = client.grep(pattern="needle", context_lines=10**12)
    assert not reply["complete"]
    assert 1000 < len(reply["files"][0]["lines"]) < 600_000


def test_a_pattern_that_spans_lines_is_explained(work, client):
    work.put("a.txt", "a\nb\n")
    assert "one line" in client.grep(pattern=r"a\nb")["hint"]


def test_a_file_past_the_size_limit_is_named(own_daemon, work):
    work.put("large.txt", "needle\n" * 100)
    reply = own_daemon.configure("[limits]\nfile_bytes = 100\n").start().client(work.root).grep(pattern="needle")
    assert not reply["complete"]
    assert "large.txt" in reply["hint"]


def test_grep_does_not_count_as_reading(work, client):
    work.put("a.txt", "one\n")
    client.read(path="a.txt")
    work.put("a.txt", "needle\n")
    assert found(client)
    client.refused("stale", "write", path="a.txt", content="mine\n")


def test_a_grep_whose_client_has_gone_ends_even_within_one_long_line(own_daemon, work):
    work.put("noise.txt", bytes(random.Random(1).choices(b"ab", k=100_000)) * 300)
    client = own_daemon.configure("[history]\nenabled = false\n").start().client(work.root)
    client.changes()

    def children():
        return "".join(file.read_text() for file in Path(f"/proc/{own_daemon.pid()}/task").glob("*/children"))

    client.send("grep", {"pattern": "a[ab]{900}c"})  # Minutes of work, which a child process does.
    until(children)
    client.close()
    until(lambda: not children())
