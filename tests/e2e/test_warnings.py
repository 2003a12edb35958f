"""A caller's likely slips are carried out and named. Ordinary changes get no warning."""

import pytest

CODE = "".join(f"def step_{n}():\n    return {n}\n\n\n" for n in range(30))
FIRST = "def step_0():\n    return 0\n"


@pytest.fixture(autouse=True)
def code(work):
    work.put("a.py", CODE)


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("edit", {"path": "a.py", "old_string": FIRST}),
        ("edit", {"path": "a.py", "old_string": FIRST, "new_string": None}),
        ("edit", {"path": "a.py", "start_line": 1, "end_line": 2}),
        ("batch_edit", {"path": "a.py", "edits": [["step_9(", "nine("], {"old_string": FIRST}]}),
        ("batch_edit", {"path": "a.py", "edits": [[FIRST, None]]}),
        ("apply", {"ops": [{"op": "edit", "path": "a.py", "old_string": FIRST}]}),
    ],
)
def test_a_missing_new_string_deletes_and_says_so(client, work, method, params):
    warning = getattr(client, method)(**params)["warning"]
    assert "new_string" in warning and "undo" in warning
    assert FIRST not in work.text("a.py")
    client.undo()
    assert work.text("a.py") == CODE


@pytest.mark.parametrize(
    "comment",
    [
        "# ... existing code ...",
        "    // ... rest of the file unchanged",
        "/* … other methods … */",
        "<!-- ... same as before ... -->",
        "# Rest of the code remains the same",
        "# ...",
        "... existing code ...",
        "[... remaining functions omitted ...]",
    ],
)
def test_a_placeholder_for_many_lines_is_named(client, work, comment):
    lazy = f"{FIRST}\n\n{comment}\n\n\ndef step_29():\n    return -1\n"
    assert "took the place of" in client.write(path="a.py", content=lazy)["warning"]
    work.put("b.py", CODE)
    assert "took the place of" in client.edit(path="b.py", start_line=5, end_line=40, new_string=comment)["warning"]


def test_pasted_line_numbers_are_named(client):
    numbered = client.read(path="a.py", offset=5, limit=2, line_numbers=True)["content"]
    assert "line numbers" in client.edit(path="a.py", start_line=5, end_line=6, new_string=numbered)["warning"]
    assert "line numbers" in client.write_text_file(file_path="copy.py", content=numbered)["warning"]
    client.undo(client="me")
    trimmed = numbered.replace("     ", "")
    assert "line numbers" in client.edit(path="a.py", start_line=5, end_line=6, new_string=trimmed)["warning"]


def test_a_part_written_back_as_the_whole_is_named_even_after_an_edit(client):
    part = client.read(path="a.py", limit=20)["content"]
    client.edit(path="a.py", old_string="step_0(", new_string="a_much_longer_name(")
    assert "50 lines that you never saw" in client.write(path="a.py", content=part)["warning"]


def test_a_file_that_was_read_in_pages_may_be_replaced(client):
    for offset in (1, 61):
        client.read(path="a.py", offset=offset, limit=60)
    assert "warning" not in client.write(path="a.py", content="x = 1\n")


def test_replacing_anothers_fresh_work_unread_is_named(client, other):
    other.write(path="b.py", content="x = 1\n")
    other.write(path="c.py", content="x = 1\n")
    assert other.name in client.write(path="b.py", content="y = 2\n")["warning"]
    client.read(path="c.py")
    assert "warning" not in client.write(path="c.py", content="y = 2\n")


def test_a_nul_is_named(client):
    assert "NUL" in client.edit(path="a.py", old_string="return 7", new_string="return '\0'")["warning"]


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("edit", {"old_string": FIRST, "new_string": ""}),
        ("edit", {"start_line": 5, "end_line": 80, "new_string": "def rest():\n    ...\n"}),
        ("edit", {"start_line": 5, "end_line": 80, "new_string": "# The other steps moved to steps.py.\n"}),
        ("edit", {"start_line": 5, "end_line": 80, "new_string": "merged = {\n  ...existing,\n  ...rest\n}\n"}),
        ("edit", {"old_string": "    return 7", "new_string": "    # ... existing code ...\n    return 7"}),
        ("write", {"content": "1\tapple\n2\tpear\n3\tplum\n"}),
        ("write", {"content": "x = 1\n"}),
        ("write", {"content": "# ... rest unchanged ...\n", "append": True}),
    ],
)
def test_ordinary_changes_get_no_warning(client, method, params):
    assert "warning" not in getattr(client, method)(path="a.py", **params)


def test_the_command_line_prints_the_warning(daemon, work):
    done = daemon.cli("write", "a.py", stdin=b"# ... existing code ...\n", cwd=work.root)
    assert (done.returncode, b"took the place of" in done.stderr) == (0, True)
