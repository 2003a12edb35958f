"""`replace`: one pattern in many files."""

import codecs
import os
import random
import re
import subprocess

import pytest

from lsp.raw import RawEditor
from support.daemon import EDITD
from support.trees import described


def counts(reply):
    return {file["path"]: file["replaced"] for file in reply["files"]}


def skipped(said):
    return {file["path"]: file["reason"] for file in said.get("skipped", ())}


def test_it_changes_what_grep_searches_as_one_change_that_undo_takes_back(client, work):
    work.put(".gitignore", "dist/\n")
    for name in ("a.ts", "src/b.ts", "src/keep.ts", "dist/c.js"):
        work.put(name, "old(old)\n")
    work.put("logo.png", b"\x89PNG\0\1\2old")
    (work.root / "link.ts").symlink_to("a.ts")
    before = described(work.root)
    reply = client.replace(pattern="old", replacement="new", exclude=["keep.ts"])
    files = [{"path": "a.ts", "replaced": 2}, {"path": "src/b.ts", "replaced": 2}]
    assert reply == {"status": "replaced", "change_id": reply["change_id"], "replaced": 4, "files": files}
    changed = {name: (mode, b"new(new)\n") for name, (mode, _) in before.items() if name in counts(reply)}
    assert described(work.root) == before | changed
    assert client.undo()["undid"] == [reply["change_id"]]
    assert described(work.root) == before
    assert counts(client.replace(pattern="old", replacement="new", path="dist")) == {"dist/c.js": 2}


@pytest.mark.parametrize(
    ("text", "pattern", "replacement", "options", "expected"),
    [
        ("a.b axb", "a.b", r"$1\1\n$$", {}, r"$1\1\n$$ axb"),
        ("id ids _id idé id.", "id", "key", {"word": True}, "key ids _id idé key."),
        ("Été été", "ÉTÉ", "x", {"case_sensitive": False}, "x x"),
        ("aaa", "aa", "b", {}, "ba"),
        ("drop this", "drop ", "", {}, "this"),
        ("a\nb\n", "a\nb", "c", {}, "c\n"),
        ("f(x, 1)", r"f\((\w+), (?P<n>\d)\)", r"$2 ${n} $n \g<n> \1 ${1}0 $1_a", {"regex": True}, "1 1 1 1 x x0 x_a"),
        ("x", "x", r"$0$& $$1 \$1 \\1 $HOME \d $ \t", {"regex": True}, "xx $1 $1 \\1 $HOME \\d $ \t"),
        ("ab b", "(a)?b", "[$1]", {"regex": True}, "[a] []"),
        ("a\nb\n", "^", "# ", {"regex": True}, "# a\n# b\n"),
        ("a \nb\t", r"[ \t]+$", "", {"regex": True}, "a\nb"),
        ("f(\n  x\n)\n", r"f\(\s*(\w+)\s*\)", "g($1)", {"regex": True}, "g(x)\n"),
        ("é€", "x*", "-", {"regex": True}, "-é-€-"),
        ("a\r\nb\r\n", "(.+)$", "<$1>", {"regex": True}, "<a>\r\n<b>\r\n"),
        ("a\r\nb\r\n", "a\nb", "1\n2\n3", {}, "1\r\n2\r\n3\r\n"),
        ("x\r\nx\nx", "x", r"1\n2", {"regex": True}, "1\r\n2\r\n1\n2\n1\n2"),
        ("a\r\nb\nc\r\n", r"(?s)a(.*)c", "A${1}C", {"regex": True}, "A\r\nb\nC\r\n"),
        ("a\rb\r", "^b", "1\n2", {"regex": True}, "a\r1\r2\r"),
    ],
)
def test_what_a_pattern_and_its_replacement_mean(client, work, text, pattern, replacement, options, expected):
    work.put("a.txt", text)
    client.replace(pattern=pattern, replacement=replacement, **options)
    assert work.text("a.txt") == expected


@pytest.mark.parametrize(
    ("bom", "codec", "head"),
    [
        (codecs.BOM_UTF8, "utf-8", ""),
        (codecs.BOM_UTF16_LE, "utf-16-le", ""),
        (codecs.BOM_UTF32_BE, "utf-32-be", ""),
        (b"", "latin-1", "# coding: latin-1\r\n"),
    ],
)
def test_a_file_keeps_its_encoding(client, work, bom, codec, head):
    work.put("a.py", bom + f"{head}café = 'ü'\r\n".encode(codec))
    client.replace(pattern=r"^(\w+) =", replacement="# ñ\n${1}s =", regex=True)
    assert work.data("a.py") == bom + f"{head}# ñ\r\ncafés = 'ü'\r\n".encode(codec)


def test_it_agrees_with_python_on_random_texts(client, work):
    chance = random.Random(7)
    for pattern in (r"a+", r"(a|ab)(b?)", r"(\w) (\w)", r"(?s)a(.{0,3})é", r"\bab\b", r"b\n+(a)?"):
        texts = {f"{number}.txt": "".join(chance.choices("aab é\n", k=200)) for number in range(5)}
        for name, text in texts.items():
            work.put(name, text + " ab ")
        replacement = "<" + "".join(f"\\{group}|" for group in range(re.compile(pattern).groups, 0, -1))
        reply = client.replace(pattern=pattern, replacement=replacement, regex=True)
        expected = {name: re.subn(pattern, replacement, text + " ab ") for name, text in texts.items()}
        assert {name: (work.text(name), counts(reply).get(name, 0)) for name in texts} == expected


@pytest.mark.parametrize(
    ("asked", "kind"),
    [
        ({"pattern": ""}, "invalid_params"),
        ({"pattern": "(", "regex": True}, "invalid_params"),
        ({"replacement": "$1", "regex": True}, "invalid_params"),
        ({"replacement": "${x}", "regex": True}, "invalid_params"),
        ({"pattern": "(old)", "replacement": "$10", "regex": True}, "invalid_params"),
        ({"replacement": "\ud800"}, "encoding"),
        ({"replacement": "old"}, "no_change"),
        ({"pattern": "absent"}, "no_match"),
        ({"exclude": ["*.txt"]}, "no_match"),
        ({"path": "missing"}, "not_found"),
        ({"path": ".."}, "outside_root"),
        ({"path": ".git/note"}, "protected"),
        ({"expect": 1}, "ambiguous"),
        ({"expect": 3}, "ambiguous"),
    ],
)
def test_a_refusal_changes_nothing(client, work, asked, kind):
    for name in ("a.txt", "b.txt", ".git/note"):
        work.put(name, "old\n")
    refusal = client.refused(kind, "replace", **{"pattern": "old", "replacement": "new", **asked})
    assert refusal.data.get("match_count") == (2 if kind == "ambiguous" else None)
    assert {work.text(name) for name in ("a.txt", "b.txt", ".git/note")} == {"old\n"}


def test_no_match_names_the_likely_cause(client, work):
    work.put(".gitignore", "*.log\n")
    work.put("a.log", "old1\n")
    assert "a.log" in client.refused("no_match", "replace", pattern="old", replacement="").message
    assert "set regex" in client.refused("no_match", "replace", pattern=r"old\d", replacement="").message
    assert (
        "leave out regex"
        in client.refused("invalid_params", "replace", pattern="(", replacement="", regex=True).message
    )


@pytest.mark.parametrize("kind", ["permission", "reserved", "encoding", "unsaved"])
def test_one_file_that_cannot_be_changed_stops_all(daemon, client, other, work, kind):
    work.put("a.txt", "old\n")
    file = work.put("b.txt", b"old \xe9\n" if kind == "encoding" else "old\n")
    if kind == "permission":
        file.chmod(0o444)
    elif kind == "reserved":
        other.reserve(paths=["b.txt"])
    elif kind == "unsaved":
        editor = RawEditor(daemon).start(work.root)
        editor.open(file, "old\n")
        editor.type(file, "old, typed\n")
    assert client.refused(kind, "replace", pattern="old", replacement="né").data["path"] == "b.txt"
    assert work.text("a.txt") == "old\n"
    assert counts(client.replace(pattern="old", replacement="né", exclude=["b.txt"])) == {"a.txt": 1}


def test_files_that_it_had_to_pass_over_are_named(own_daemon, work):
    client = own_daemon.configure("[limits]\nfile_bytes = 1000\n").start().client(work.root)
    work.put("plain.txt", "caf café\n")
    work.put("large.txt", "caf\n" * 1000)
    work.put("wide.txt", "caf\n".encode("utf-16-le"))
    work.put("legacy.txt", b"caf caf\xe9\n")
    work.put("unrelated.txt", b"th\xe9\n")
    reply = client.replace(pattern="caf", replacement="bar", word=True)
    assert skipped(reply) == {"large.txt": "too_large", "wide.txt": "binary", "legacy.txt": "encoding"}
    assert (work.text("plain.txt"), work.data("legacy.txt")) == ("bar café\n", b"bar caf\xe9\n")
    refusal = client.refused("no_match", "replace", pattern="th.$", replacement="tea", regex=True)
    assert skipped(refusal.data) == {"large.txt": "too_large", "unrelated.txt": "encoding"}
    assert "large.txt, unrelated.txt" in refusal.message


def test_a_nul_in_the_replacement_earns_a_warning(client, work):
    work.put("a.txt", "old\n")
    assert "NUL" in client.replace(pattern="old", replacement="\0")["warning"]


def test_hard_links_are_changed_once(client, work):
    os.link(work.put("a", "x\n"), work.root / "b")
    assert counts(client.replace(pattern="x", replacement="xx")) == {"a": 1, "b": 1}
    assert (work.text("a"), work.text("b")) == ("xx\n", "xx\n")


def test_a_dry_run_shows_the_diff_and_a_broken_file(client, work):
    work.put("a.py", "f(1)\n")
    reply = client.replace(pattern=")", replacement="", dry_run=True, show_diff=True)
    (file,) = reply["files"]
    assert (reply["status"], "change_id" in reply, work.text("a.py")) == ("would_replace", False, "f(1)\n")
    assert ("-f(1)\n+f(1\n" in file["diff"], file["syntax_error"]["line"]) == (True, 1)


def test_it_is_no_sight_of_what_others_changed(client, other, work):
    for name in "ab":
        work.put(name, "old\n")
        client.read(path=name)
    other.write(path="a", content="theirs\n", append=True)
    client.replace(pattern="old", replacement="new")
    assert work.text("a") == "new\ntheirs\n"
    client.refused("stale", "write", path="a", content="mine\n")
    client.write(path="b", content="mine\n")


def plugin(daemon, work):
    return RawEditor(daemon).start(work.root, "plugged", experimental={"editd": {}})


def test_unsaved_text_is_matched_and_changed_in_its_editor(daemon, client, work):
    editor, file = plugin(daemon, work), work.put("open.txt", "saved\n")
    work.put("closed.txt", "old\n")
    editor.open(file, "saved\n")
    editor.type(file, "old typed\n", modified=True)
    number = client.send("replace", {"pattern": "old", "replacement": "new"})
    assert editor.take_edit(file, "old typed\n") == "new typed\n"
    assert client.result(number)["files"][1] == {
        "path": "open.txt",
        "replaced": 1,
        "source": "buffer",
        "on_disk": False,
    }
    assert (work.text("closed.txt"), work.text("open.txt")) == ("new\n", "saved\n")


def test_matches_that_another_change_moves_after_the_search_are_found_again(daemon, client, other, work):
    editor, file = plugin(daemon, work), work.put("open.txt", "saved\n")
    work.put("a.txt", "old\n")
    editor.open(file, "saved\n")
    editor.type(file, "typed\n", modified=True)
    edit = {"op": "edit", "path": "open.txt", "old_string": "typed", "new_string": "edited"}
    moving = other.send("apply", {"ops": [edit, {"op": "move", "path": "a.txt", "to": "b.txt"}]})
    editor.inbox.append(editor.asked("editd/edit"))  # The move has its turn, and waits for the editor.
    replacing = client.send("replace", {"pattern": "old", "replacement": "new"})
    daemon.client(work.root).grep(pattern="old")
    editor.take_edit(file, "typed\n")
    other.result(moving)
    assert (counts(client.result(replacing)), work.text("b.txt")) == ({"b.txt": 1}, "new\n")


def test_a_long_line_full_of_matches_takes_linear_time(client, work):
    work.put("a.txt", "x\r\n\n" + "ab " * 100_000)
    assert client.replace(pattern="(a)(b)", replacement=r"$2\n$1", regex=True)["replaced"] == 100_000
    assert work.text("a.txt") == "x\r\n\n" + "b\na " * 100_000


def test_more_than_ten_thousand_files_are_refused(client, work):
    first = work.put("first", "x")
    for number in range(10_000):
        os.link(first, work.root / str(number))
    client.refused("too_large", "replace", pattern="x", replacement="y")


def test_the_command_line_works_in_the_current_folder(daemon, work):
    for name in ("top.txt", "sub/a.txt"):
        work.put(name, "f(1) F(2)\n")
    command = [EDITD, "replace", "--root", work.root, "-E", "-i", r"f\((\d)\)", "g[$1]"]
    done = subprocess.run(command, cwd=work.root / "sub", env=daemon.env, capture_output=True, text=True)
    assert (done.returncode, done.stdout, "2 places in 1 file." in done.stderr) == (0, "a.txt:2\n", True)
    assert (work.text("sub/a.txt"), work.text("top.txt")) == ("g[1] g[2]\n", "f(1) F(2)\n")
