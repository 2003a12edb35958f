"""A check that parses only a part of the file finds what a whole parse finds."""

import random
import tomllib

import pytest

from editd.core.code import syntax, syntax_data, syntax_python, syntax_trees
from editd.core.code.verdicts import TextChange

TOML = 'top.x = 1\n[a]\nb.c = 1\nl = [\n[1],\n]\n[d.e]\ns = """\n[a]\n"""\n["f"]\nk = 1\n[[g]]\n[h]\nk = 2\n  [a.z]\n'
TOML_LINES = [
    "[a]",
    "[a.b]",
    "[a.y]",
    "[d]",
    "[d.e]",
    "[f]",
    "[g]",
    "[[g]]",
    "[top]",
    "[new]",
    "k = 3",
    "z = 1",
    "]",
    '"""',
]
C = "".join(f"/* {n}\n*/\nint f{n}(int a) {{\n  if (a) {{\n    a = {n};\n  }}\n  return a;\n}}\n" for n in range(4))
C_LINES = ["a = 1;", "a = ;", "}", "{", "/*", "*/", "int b;", "f(a;"]


def changed(chance, text, new_lines):
    rows = text.split("\n")
    at = chance.randrange(len(rows))
    rows[at : at + chance.randint(0, 1)] = chance.sample(new_lines, chance.randint(0, 1))
    return "\n".join(rows)


def is_toml(text):
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return False
    return True


def test_toml_tables_that_clash_are_found_however_far_apart():
    chance = random.Random(1)
    for after in {changed(chance, TOML, TOML_LINES) for _ in range(1500)}:
        if syntax_data._changed_tables_parse(TextChange.between(TOML.encode(), after.encode())):
            assert is_toml(after), after
    assert syntax.broken_by("a.toml", TOML.encode(), TOML.replace("[h]", "[a.b]").encode())


def test_c_that_is_passed_by_one_function_parses_as_a_whole():
    chance, passed = random.Random(1), 0
    for after in {changed(chance, C, C_LINES) for _ in range(800)}:
        if syntax_trees._changed_function_parses(TextChange.between(C.encode(), after.encode())):
            passed += 1
            assert syntax_trees.may_parse("c", after.encode()), after
    assert passed > 20


def test_edits_in_a_broken_python_function_compile_the_file_once_and_a_later_break_is_reported(monkeypatch):
    def text(statement):
        return f"import os\n\n\ndef f():\n    {statement}\n\n\ndef g():\n    pass\n".encode()

    assert syntax.broken_by("a.py", text("a = = 0"), text("a = = 1")) is None
    with monkeypatch.context() as patch:
        patch.setattr(syntax_python._VERDICTS, "_fault_in", lambda body: pytest.fail("the file is compiled"))
        for n in (1, 2, 3):
            assert syntax.broken_by("a.py", text(f"a = = {n}"), text(f"a = = {n + 1}")) is None
    assert syntax.broken_by("a.py", text("a = = 4"), text("a = 4")) is None
    assert syntax.broken_by("a.py", text("a = 4"), text("a = = 4"))["line"] == 5
