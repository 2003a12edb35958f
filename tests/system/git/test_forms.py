"""The two forms of a file and the index's entries, against what git itself stores and checks out."""

import itertools
import os
import random
import subprocess

import pytest

from editd.core.text.version import State, Version
from editd.system import disk
from editd.system.git import GitError, entries, forms
from support.shell import repository, shell

TEXT = ("", "text", "-text", "text=auto", "crlf", "crlf=input", "binary")
RULES = [" ".join(words) for words in itertools.product(TEXT, ("", "eol=lf", "eol=crlf"), ("", "ident"))]
PIECES = [b"a", b"\n", b"\n", b"\r\n", b"\r\n", b"$Id$", b"$Id: 1 $", b"x" * 128, b"\xe9"] * 3 + [
    b"\r",
    b"\0",
    b"\1",
    b"\x1a",
    b"$Id: of cvs $",
]


def plain(data):
    return State(Version(data), 0o100644)


def data_of(states):
    return {real: state.version.data for real, state in states.items()}


def in_index(top):
    return dict(forms.read(top, entries.in_index(top).blobs))


@pytest.mark.parametrize("setting", ["autocrlf=false", "autocrlf=true", "autocrlf=input", "eol=crlf"])
def test_both_conversions_are_gits(work, each_git, setting):
    rng, top = random.Random(setting + each_git), str(work.root)
    work.git("init", "-q", "--object-format", "sha256" if setting == "eol=crlf" else "sha1")
    work.git("config", *f"core.{setting}".split("="))
    work.put(".git/info/attributes", "".join(f"{n}-* {rule}\n" for n, rule in enumerate(RULES)))
    reals = [f"{top}/{n}-{k}" for n in range(len(RULES)) for k in range(4)]
    old, new = ({real: plain(b"".join(rng.choices(PIECES, k=rng.randrange(7)))) for real in reals} for _ in range(2))
    entries.write(top, old)
    assert in_index(top) == data_of(old)
    work.git("checkout-index", "-a")
    on_disk = {real: work.data(real) for real in reals}
    assert {real: version.data for real, version in forms.checked_out(top, entries.in_index(top).blobs)} == on_disk
    entries.write(top, old)  # So that git trusts no file's time.
    ours = data_of(forms.to_git(top, new))
    for real, data in data_of(new).items():
        work.put(real, data)
    work.git("add", "-A")
    assert ours == in_index(top)


def test_text_is_guessed_as_git_guesses_it(work, each_git):
    samples = [b"a\r\n\x1a", b"\x1a\r\n", b"x" * 127 + b"\1\r\n", b"x" * 128 + b"\1\r\n", b"\x7f\r\n", b"\x1b\f\r\n"]
    states = {f"{work.root}/{n}": plain(data) for n, data in enumerate(samples)}
    repository(work, {".git/info/attributes": "* text=auto\n", **data_of(states)})
    assert data_of(forms.to_git(str(work.root), states)) == in_index(str(work.root))


def test_an_encoding_is_converted_and_a_filter_or_a_symlink_is_not(work, each_git):
    rules = "* text eol=crlf\nwide working-tree-encoding=UTF-16\nlfs filter=lfs\n"
    repository(work, {".git/info/attributes": rules, "wide": "é\r\n".encode("utf-16"), "lfs": "1"})
    top = str(work.root)
    wide, lfs, link = (f"{top}/{name}" for name in ("wide", "lfs", "link"))
    states = {wide: plain(work.data("wide")), lfs: plain(b"1"), link: State(Version(b"a\r\n\n"), 0o120777)}
    stored = forms.to_git(top, states)
    assert data_of(stored) == {wide: in_index(top)[wide], link: b"a\r\n\n"}
    checkout = work.git("cat-file", "--filters", ":wide")  # Its byte order is that of git's iconv.
    entries.write(top, {link: stored[link]})
    checked_out = {real: version.data for real, version in forms.checked_out(top, entries.in_index(top).blobs)}
    assert checked_out == {wide: checkout, link: b"a\r\n\n"}
    with pytest.raises(GitError, match="BOM"):
        forms.to_git(top, {wide: plain(b"no mark!")})


def test_the_number_of_files_does_not_add_processes(work, monkeypatch):
    repository(work, {".gitattributes": "* text=auto eol=crlf\n"})
    top, started, run = str(work.root), [], subprocess.run
    monkeypatch.setattr(subprocess, "run", lambda *words, **more: started.append(words) or run(*words, **more))
    entries.write(top, forms.to_git(top, {f"{top}/{n}": plain(b"%d\r\n" % n) for n in range(50)}))
    assert len(dict(forms.checked_out(top, entries.in_index(top).blobs))) == 51
    assert len(started) < 20


def test_head_and_the_index_leave_out_what_is_no_file_here(work, each_git):
    repository(work, {"both": "0", "sparse": "s", "large": "12345"})
    top = str(work.root)
    work.git("update-index", "--add", "--cacheinfo", f"160000,{entries.head_commit(top)},module")
    for command in ("switch -qc theirs", "switch -q main"):
        work.git(*command.split())
        work.put("both", command[-1])
        work.git("add", "both")
        work.git("commit", "-qm", "change")
        work.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},module2")
        work.git("commit", "-qm", "module")
    work.git("update-index", "--skip-worktree", "sparse")
    shell(work, "! git -c user.name=a -c user.email=a@example.com merge theirs")
    index = entries.in_index(top)
    assert (index.unmerged, index.sparse) == ({f"{top}/both"}, {f"{top}/sparse"})
    assert dict(forms.read(top, index.blobs, most=4)) == {f"{top}/both": b"n", f"{top}/sparse": b"s"}
    assert sorted(entries.in_head(top)) == [f"{top}/both", f"{top}/large"]
    assert list(entries.read(top, ["2" * 40])) == []


def test_git_has_a_file_as_it_is_only_if_head_does(work, each_git):
    names = ("d/same", "d/edited", "d/staged")
    repository(work, dict.fromkeys(names, "1"))
    work.put("d/staged", "2")
    for name in names:
        os.utime(work.root / name, (1, 1))
    work.git("add", "-A")
    work.put("d/edited", "2")
    work.put("d/.git", "")
    stamps = {str(work.root / name): disk.look(str(work.root / name)) for name in names}
    assert entries.unchanged(f"{work.root}/d", stamps) == {f"{work.root}/d/same"}
    os.utime(work.root / ".git/index", (1, 1))  # A second write in the index's own tick would not show.
    assert entries.unchanged(f"{work.root}/d", stamps) == set()
