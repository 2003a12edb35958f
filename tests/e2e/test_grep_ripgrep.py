"""ripgrep may choose the files of a large tree. The whole reply must be the same with it and without it."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from editd.service.finding.sieve import MIN_FILES
from lsp.raw import RawEditor
from support import ripgrep
from support.daemon import reads_of
from support.waiting import until

# These sort after the hay, since the first files of a search do not wait for ripgrep.
ODD_FILES = {
    "z/plain.txt": "a needle\nNEEDLE café\n",
    "z/crlf.txt": b"needle\r\npin\r\n",
    "z/cr.txt": b"pin\rneedle\rpin\r",
    "z/bom.txt": "needle\n".encode("utf-8-sig"),
    "z/wide.txt": "needle café\n".encode("utf-16"),
    "z/wider.txt": "needle\n".encode("utf-32"),
    "z/unmarked/.editorconfig": "[*.txt]\ncharset = utf-16le\n",
    "z/unmarked/wide.txt": "needle\n".encode("utf-16-le"),
    "z/declared.py": "# coding: latin-1\n# café\n".encode("latin-1"),
    "z/unknown.txt": "naïve\n".encode("latin-1"),
    "z/paper.pdf": "%PDF-1.4\n",
    "z/nuls.txt": b"h\0i\0d\0d\0e\0n\0\n",
    "z/binary": b"\1\0needle\n",
    "z/--version": "needle\n",
    "z/two\nlines": "needle\n",
    "z/.hidden": "needle\n",
    "z/.ignore": "plain.txt\n",
    "z/.gitignore": "*.log\nbuilt/\n",
    "z/ignored.log": "needle\n",
    "z/built/made.txt": "needle\n",
}
SEARCHES = [
    *({"pattern": pattern} for pattern in ("needle", "^needle$", "café", "naïve", "hidden", r"caf\w\b", "--version")),
    {"pattern": "nEEdle", "case_sensitive": False, "word": True, "context_lines": 1},
    {"pattern": r"needle\npin", "multiline": True},
    {"pattern": "$(touch made); *", "fixed_string": True},
    {"pattern": "needle", "glob": ["*.txt", "z/built/*"], "output": "count"},
    {"pattern": "straw [0-9]*7$", "max_matches": 70},
]


@pytest.fixture
def hay(work):
    for number in range(MIN_FILES + 100):
        work.put(f"hay/{number}.txt", f"straw {number}\n")


@pytest.fixture
def logged(tmp_path):
    """Makes an `rg` in a folder. It notes its arguments in a file, and runs the real one."""

    def make(folder):
        folder.mkdir(exist_ok=True)
        (folder / "rg").write_text(f'#!/bin/sh\necho "$@" >>{tmp_path}/calls\nexec {ripgrep.program()} "$@"\n')
        (folder / "rg").chmod(0o755)
        return tmp_path / "calls"

    return make


def is_signed(daemon, client):
    before = reads_of(daemon)
    client.grep(pattern="nowhere_at_all")
    return reads_of(daemon) - before < 100


def test_replies_are_the_same_before_and_after_the_files_are_signed(hay, logged, daemon, work, tmp_path):
    for name, content in ODD_FILES.items():
        work.put(name, content)
    os.mkfifo(work.root / "z/fifo")
    os.symlink("plain.txt", work.root / "z/link")
    # Files with a second link never get a signature, so every search of this copy is like a first one.
    shutil.copytree(work.root, linked := tmp_path / "linked", symlinks=True, ignore=shutil.ignore_patterns("fifo"))
    shutil.copytree(linked, tmp_path / "links", symlinks=True, copy_function=os.link)
    calls = logged(tmp_path / "bin")

    def replies(root, path_env):
        client = daemon.client(root, path_env=path_env)
        if root == work.root:
            until(lambda: is_signed(daemon, client))
        return [client.clear() and client.grep(**search) for search in SEARCHES]

    expected = replies(linked, "/nowhere")
    assert len(expected[0]["files"]) == 10 and "z/nuls.txt" in expected[4]["hint"] and not calls.exists()
    assert replies(linked, f"{tmp_path}/bin") == expected
    assert calls.read_text().count("--hidden") >= len(SEARCHES)
    assert replies(work.root, "/nowhere") == replies(work.root, f"{tmp_path}/bin") == expected
    assert "--text" in calls.read_text()


def test_a_file_that_is_too_large_is_named_though_it_has_no_match(hay, own_daemon, work):
    work.put("z/large.txt", "straw\n" * 200_000)
    daemon = own_daemon.configure("[limits]\nfile_bytes = 1_000_000").start()
    reply = daemon.client(work.root, path_env=os.path.dirname(ripgrep.program())).grep(pattern="needle")
    assert not reply["complete"] and "z/large.txt" in reply["hint"]


def test_unsaved_text_counts_in_a_file_that_ripgrep_clears(hay, daemon, work):
    editor = RawEditor(daemon).start(work.root)
    editor.open(file := work.put("z/open.txt", "straw\n"), "straw\n")
    editor.type(file, "needle\n")
    reply = daemon.client(work.root, path_env=os.path.dirname(ripgrep.program())).grep(pattern="needle")
    assert reply["files"] == [{"path": "z/open.txt", "lines": ["1:needle"]}]


def test_a_change_to_several_files_is_not_half_seen_while_ripgrep_runs(hay, daemon, other, work, tmp_path):
    work.put("hay/0.txt", "needle\n")
    until(lambda: is_signed(daemon, other))
    other.clear()
    gate = tmp_path / "gate"
    waiting = f": >{gate}.reached; until [ -e {gate} ]; do /bin/sleep 0.01; done"
    (tmp_path / "rg").write_text(f'#!/bin/sh\n{waiting}\nexec {ripgrep.program()} "$@"\n')
    (tmp_path / "rg").chmod(0o755)
    with ThreadPoolExecutor() as pool:
        search = pool.submit(daemon.client(work.root, path_env=str(tmp_path)).grep, pattern="n.e.l")
        until(gate.with_suffix(".reached").exists)
        texts = {"hay/0.txt": "straw\n", "hay/99.txt": "needle\n"}
        other.apply(ops=[{"op": "write", "path": name, "content": text} for name, text in texts.items()])
        other.clear()
        gate.touch()
        assert [file["path"] for file in search.result()["files"]] == ["hay/0.txt"]


def test_an_rg_of_the_workspace_is_never_run(hay, logged, daemon, work, tmp_path):
    calls = logged(work.root / "bin")
    (tmp_path / "leads_in").mkdir()
    (tmp_path / "leads_in/rg").symlink_to(work.root / "bin/rg")
    logged(tmp_path / "outside")
    (work.root / "leads_out").symlink_to(tmp_path / "outside")
    client = daemon.client(work.root, path_env=f"bin:{work.root}/bin:{tmp_path}/leads_in:{work.root}/leads_out")
    assert client.grep(pattern="straw 99$")["total_matches"] == 1
    assert not calls.exists()


@pytest.mark.parametrize("script", ["exit 2", "printf %s/hay/99.txt {root}", "exec /bin/sleep 600"])
def test_an_rg_that_fails_or_hangs_costs_no_match(script, hay, daemon, work, tmp_path):
    (tmp_path / "rg").write_text(f"#!/bin/sh\n{script.format(root=work.root)}\n")
    (tmp_path / "rg").chmod(0o755)
    assert daemon.client(work.root, path_env=str(tmp_path)).grep(pattern="straw 99$")["total_matches"] == 1
