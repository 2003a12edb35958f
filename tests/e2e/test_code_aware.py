"""Outlines, syntax errors and formatting, through the daemon."""

from support.formatters import PATH, require, script


def test_an_outline_reads_any_encoding_and_gives_no_claim(work, client):
    work.put("a.py", "x = 1\r\ndef é():\r\n    pass\r\n".encode("utf-16"))
    reply = client.read(path="a.py", outline=True)
    assert reply["outline"] == [{"line": 2, "end_line": 3, "kind": "function", "name": "é"}]
    assert "file_hash" in reply
    assert not {"content", "content_hash"} & reply.keys()


def test_an_outline_that_may_be_incomplete_says_so(work, client):
    work.put("a.c", "int f(void) {}\n")
    assert "hint" not in client.read(path="a.c", outline=True)
    work.put("a.c", "int f(void) {}\nint g(void) {\n  if (a) {\n}\nint h(void) {\n}\n")
    assert "from line 2" in client.read(path="a.c", outline=True)["hint"]


def test_another_language_has_no_outline(work, client):
    work.put("a.hs", "f = 1\n")
    assert "no outline" in client.refused("invalid_params", "read", path="a.hs", outline=True).message


def test_only_the_change_that_breaks_a_file_says_so(work, client):
    work.put("a.py", "def f():\n    x = 1\n    return x\n")
    assert client.edit(path="a.py", old_string="    return", new_string="      return")["syntax_error"]["line"] == 3
    assert "      return" in work.text("a.py")
    assert "syntax_error" not in client.edit(path="a.py", old_string="1", new_string="2")


def test_every_kind_of_change_is_checked(work, client):
    for name in "abc":
        work.put(f"{name}.json", "[1]\n")
    assert client.write(path="a.json", content="[1\n")["syntax_error"]
    assert client.batch_edit(path="b.json", edits=[["]", ""]], dry_run=True)["syntax_error"]
    assert client.apply(ops=[{"op": "edit", "path": "c.json", "old_string": "]"}])["files"][0]["syntax_error"]


def test_the_compilers_warnings_stay_out_of_the_log(own_daemon, work):
    work.put("a.py", "x = 1\n")
    own_daemon.start().client(work.root).edit(path="a.py", old_string="1", new_string=r"'\d' is 1")
    assert "Warning" not in own_daemon.log.read_text()


def test_formatting_is_part_of_the_change(daemon, work):
    client = daemon.client(work.root, path_env=PATH)
    work.put("a.py", before := "import os\r\n\r\nx = 'é'\r\n".encode("utf-8-sig"))
    reply = client.edit(path="a.py", old_string="x = ", new_string="y=1\nx=", auto_format=True)
    assert reply["formatted"]
    assert work.data("a.py") == 'import os\r\n\r\ny = 1\r\nx = "é"\r\n'.encode("utf-8-sig")
    assert [entry["change_id"] for entry in client.history()["entries"]] == [reply["change_id"]]
    client.undo()
    assert work.data("a.py") == before


def test_a_new_file_goes_through_prettier(daemon, work):
    require("prettier")
    assert daemon.client(work.root, path_env=PATH).write(path="new/a.js", content="f( 1 )", auto_format=True)[
        "formatted"
    ]
    assert work.text("new/a.js") == "f(1);\n"


def test_a_formatter_that_fails_leaves_the_change(daemon, work):
    work.put("a.py", "x = 1\n")
    reply = daemon.client(work.root, path_env=PATH).edit(path="a.py", old_string="1", new_string="(", auto_format=True)
    assert "ruff failed" in reply["format_error"]
    assert reply["syntax_error"]
    assert work.text("a.py") == "x = (\n"


def test_a_formatter_that_hangs_leaves_the_change(own_daemon, work):
    hang = script(work, "hang", "sleep 600")
    client = own_daemon.configure(f'[format]\ntimeout_s = 0.1\n"*.txt" = ["{hang}"]\n').start().client(work.root)
    assert "timed out" in client.write(path="a.txt", content="one\n", auto_format=True)["format_error"]
    assert work.text("a.txt") == "one\n"


def test_a_new_file_is_checked_but_a_moved_one_is_not_blamed(work, client):
    assert client.write(path="a.py", content="def f(:\n")["syntax_error"]["line"] == 1
    assert "syntax_error" not in client.apply(ops=[{"op": "move", "path": "a.py", "to": "b.py"}])["files"][0]
