import inspect
import json
import random
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest
import tomlkit

from editd.core.code import yaml_events
from editd.core.code.syntax import MAX_BYTES, broken_by

PYTHON = (
    "import os\n\n\nclass A:\n    def f(self):\n        x = 1\n        return x\n\n    def g(self):\n        pass\n"
)
C = "int f(void) {\n  int x = 1;\n  return x;\n}\n"


def problem(name, text, old, new):
    assert old in text
    return broken_by(name, text.encode(), text.replace(old, new, 1).encode())


@pytest.mark.parametrize(
    ("name", "text", "old", "new", "line"),
    [
        ("a.py", PYTHON, "x = 1", "x = = 1", 6),
        ("a.py", PYTHON, "        return", "          return", 7),
        ("a.py", PYTHON, "        return", "      return", 7),
        ("a.py", PYTHON, "        return", "    return", 7),
        ("a.py", PYTHON, "        return", "\treturn", 7),
        ("a.py", PYTHON, "        return x", "y = 2", 9),
        ("a.py", PYTHON, "        pass\n", "", 9),
        ("a.py", PYTHON, "x = 1", "x = f'{1}' +", 6),
        ("a.py", 'x = """\na\nb\n"""\n', '"""', "1", 4),
        ("a.py", "type T = int\nx = 1\n", "1", "= 1", 2),
        ("a.py", '"""A."""\n\nfrom __future__ import annotations\n', '."""\n', '."""\nimport os\n', 4),
        ("a.js", "let a = 1;\nlet b = 2;\n", "2", "= 2", 2),
        ("a.ts", "let a: number = 1;\nf(a);\n", "(a)", "(a", 2),
        ("a.tsx", "let a = 1;\nlet b = <p>x</p>;\n", "</p>", "</p", 2),
        ("a.go", "package a\n\nfunc f() {\n\tx := 1\n}\n", ":= 1", ":= := 1", 4),
        ("a.rs", "fn f() {\n    let x = 1;\n    g();\n}\n", "1;", "1", 2),
        ("a.c", C, "1;", "1", 2),
        ("a.c", C, "1;", "MAX(1;", 2),
        ("a.c", C, C, "#include <a.h>\n\n\n" + C.replace("1;", "1"), 5),
        ("A.java", "class A {\n  int x = 1;\n}\n", "1;", "1", 2),
        ("a.json", '{\n"a": 1\n}\n', "1", '1 "b"', 2),
        ("tsconfig.json", '{\n// why\n"a": 1\n}\n', "1", "", 4),
        ("a.toml", "a = 1\nb = 2\n", "b", "a", 2),
    ],
)
def test_a_break_is_reported_with_its_line(name, text, old, new, line):
    found = problem(name, text, old, new)
    assert found["line"] == line
    assert found["message"]


@pytest.mark.parametrize(
    ("name", "text", "old", "new"),
    [
        ("a.py", PYTHON, "1", "2"),
        ("a.py", PYTHON, "1", r"'\d' is 1"),
        ("a.py", PYTHON, "1", "(" * 5000 + "1" + ")" * 5000 + "\n" * MAX_BYTES),
        ("a.py", PYTHON, "import os", "type T[K = int] = list[K]"),
        ("a.py", PYTHON, "def g(", "def g[T]("),
        ("a.py", PYTHON, "1", 'f"{x["a"]}"'),
        ("a.py", PYTHON, "1", 't"{x}"'),
        ("a.py", PYTHON, "import os", "await main()"),
        ("a.py", "x = = 1\ny = 2\n", "2", "= 2"),
        ("a.c", C, "return x;", "list_for_each(x, all) { g(); }"),
        ("a.c", C, "int f", "API int CALL f"),
        ("a.c", C, "int f(void) {", "#ifdef A\nint f(void) {\n#else\nint f(int a) {\n#endif"),
        ("a.h", C, "int f", "template <class T> int f"),
        ("a.ts", "let a = 1;\n", "let a = 1", "export type * from 'a'"),
        ("a.ts", "type A = {\n  a: B\n}\n", "B", "B\n  in?: string"),
        ("a.tsx", "let b = <p>x</p>;\n", "x", "x & y"),
        ("a.rs", "fn f() {}\n", "fn f() {}", 'unsafe extern "C" { safe fn f(); }'),
        ("a.js", "let a = = 1;\nlet b = 2;\n", "2", "= 2"),
        ("tsconfig.json", '{"a": "//"}', '"//"', '"//", /* why */'),
        ("a.json", '{"a": 1} // why', "1", ""),
        ("a.json", "[]", "[]", "[" * 100_000),
        ("a.toml", "a = {b = 1}\n", "1", "1,\n"),
        ("a.md", "# a\n", "a", "{"),
        ("a.txt", "a\n", "a", "{"),
    ],
    ids=lambda value: value[:30],
)
@pytest.mark.filterwarnings("ignore:::editd-syntax-check")
def test_no_alarm_for_valid_code_or_an_old_break(name, text, old, new):
    assert problem(name, text, old, new) is None


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("a.py", "x = 1\ny = = 2\n", 2),
        ("a.ts", "let a = 1;\nf(a;\n", 2),
        ("a.c", C.replace("1;", "1"), 2),
        ("a.json", '{\n"a": }\n', 2),
        ("a.yml", "a: 1\nb: [x\nc: 2\n", 2),
        ("a.yml", "é: 1\n  b: 2\n", 2),
        ("a.yml", "a:\n\tb: 2\n", 2),
        ("a.yml", "a:\n  b: 1\n  b: 2\n", 3),
        ("a.yml", "a: &x 1\nb: *y\n", 2),
        ("a.yml", "a: [::1]\na: 2\n", 2),
    ],
)
def test_a_new_file_is_checked(name, text, line):
    assert broken_by(name, None, text.encode())["line"] == line


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", ""),
        ("a.yml", "a: !Ref x\nb: !!python/name:os.system\n---\na: &m {k: 1}\nb:\n  <<: *m\n  k: ${{ x }}\n"),
        ("a.yml", "- a: 1\n- a: a\n- [a, a]\n"),
        ("a.yml", "[" * 5000 + "]" * 5000),
        ("chart.yaml", "{{- if .Values.a }}\nb: 1\n{{- end }}\n"),
        ("de.ts", '<?xml version="1.0"?>\n<TS></TS>\n'),
        ("a.h", "void grow(Shape& shape);\n"),
        ("a.ts", "interface L {\n  <K>(key: K): 1\n  <K>(key: K): 2\n}\ntype O<S extends string> = `{${S}`\n"),
        ("a.ts", "interface A<\n  out B = 1,\n  out C = 2,\n> {}\nconst open = /[(]/\n"),
        ("a.yml", "listen: [::1, ?x, localhost]\n"),
        ("a.yml", "a: &x.y 1\nb: *x.y\n: empty key\n"),
        ("a.py", 'x = f"{1!r }"\n'),
    ],
    ids=lambda value: value[:30],
)
def test_no_alarm_for_a_valid_new_file(name, text):
    assert broken_by(name, None, text.encode()) is None


def notebook(*sources, language="python"):
    cells = [{"cell_type": "code", "source": source.splitlines(keepends=True), "outputs": []} for source in sources]
    return json.dumps({"cells": cells, "metadata": {"kernelspec": {"language": language}}}, indent=1)


def test_a_notebook_is_checked_as_json_as_a_notebook_and_as_python():
    text = notebook("x = = 1", "a = 1\nprint(a)")
    assert problem("n.ipynb", text, "print(a)", 'print("a")')["line"] == 14
    assert "source" in problem("n.ipynb", text, '"source"', '"src"')["message"]
    assert problem("n.ipynb", text, "print(a)", "print(a") == {
        "line": 14,
        "message": "'(' was never closed, on line 2 of cell 2",
    }
    assert problem("n.ipynb", text, "= = 1", "= = 2") is None


@pytest.mark.parametrize(
    "source", ["%matplotlib inline", "files = !ls", "len?", "pip install x", " x = 1", "await f()"]
)
def test_what_ipython_accepts_is_no_break(source):
    assert broken_by("n.ipynb", None, notebook(source).encode()) is None
    assert broken_by("n.ipynb", None, notebook("f <- function(x) x", language="R").encode()) is None


def compiled(text):
    return compile(text, "a", "exec")


def valid_yaml(text):
    yaml_events.validate(text.encode())


def is_valid(parse, text):
    try:
        parse(text)
    except (SyntaxError, ValueError, tomlkit.exceptions.TOMLKitError, yaml_events.Invalid):
        return False
    return True


@pytest.mark.parametrize(
    ("name", "parse", "text"),
    [
        ("a.py", compiled, '"""One.\n\nTwo.\n"""\n' + PYTHON + "x = [\n  1,\n]\n" + PYTHON),
        ("a.json", json.loads, json.dumps({"a": [1, {"b": 2}], "c": {"d": "e"}, "f": 3}, indent=1) + "\n"),
        ("a.toml", tomlkit.parse, 'a = 1\nb = """\nc = 2\n"""\n[t]\nd = [\n1,\n]\ne.f = 3\n[t.u]\ng = "h"\n'),
        (
            "a.yml",
            valid_yaml,
            'a: 1\nb:\n  - c: &x1 [1, 2]\n    d: |\n      e: 1\n  - "1"\nf1: *x1\nf7: {g1: 1, g7: 2}\n',
        ),
    ],
    ids=["python", "json", "toml", "yaml"],
)
def test_remembered_verdicts_hide_no_break_in_a_run_of_edits(name, parse, text):
    """Lines are damaged and mended at random, so that runs pass through broken versions and back."""
    choose, original = random.Random(2), text.splitlines(keepends=True)
    lines, reported = list(original), 0
    for _ in range(500):
        before, damaged = "".join(lines), [n for n, line in enumerate(lines) if line != original[n]]
        if damaged and choose.random() < 0.65:
            n = choose.choice(damaged)
            lines[n] = original[n]
        else:
            line = original[n := choose.randrange(len(lines))]
            lines[n] = choose.choice(
                ["", " " + line, line * 2, line[:-2] + "\n", line.replace("1", "7"), line[:-1] + "(\n"]
            )
        after = "".join(lines)
        is_reported = broken_by(name, before.encode(), after.encode()) is not None
        assert is_reported == (is_valid(parse, before) and not is_valid(parse, after)), (before, after)
        reported += is_reported
    assert reported > 30


def test_python_agrees_with_the_compiler_on_real_code():
    text, choose = inspect.getsource(textwrap), random.Random(1)
    lines = text.splitlines(keepends=True)
    for _ in range(300):
        n = choose.randrange(len(lines))
        line = choose.choice(["", " " + lines[n], lines[n][4:], "    " + lines[n], lines[n] * 2, lines[n][:-2] + "\n"])
        after = "".join([*lines[:n], line, *lines[n + 1 :]])
        assert (broken_by("a.py", text.encode(), after.encode()) is None) == is_valid(compiled, after), (n + 1, line)


def test_a_run_of_edits_in_several_threads_reports_each_break():
    def run(_):
        versions = [f"// é\nfunction f() {{\n  return {n}{' +' * (n % 3 == 2)};\n}}\n".encode() for n in range(60)]
        return [bool(broken_by("a.js", versions[n - 1], versions[n])) for n in range(1, 60)]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, range(8))) == [[n % 3 == 2 for n in range(1, 60)]] * 8
