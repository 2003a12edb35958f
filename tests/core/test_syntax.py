import inspect
import random
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest

from editd.core.code.syntax import MAX_BYTES, broken_by, can_check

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
    assert can_check(name)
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


def test_a_new_file_did_not_parse_before():
    assert broken_by("a.py", None, b"x = = 1\n") is None


def compiles(text):
    try:
        compile(text, "a", "exec")
    except SyntaxError:
        return False
    return True


def test_python_agrees_with_the_compiler_on_real_code():
    text, choose = inspect.getsource(textwrap), random.Random(1)
    lines = text.splitlines(keepends=True)
    for _ in range(300):
        n = choose.randrange(len(lines))
        line = choose.choice(["", " " + lines[n], lines[n][4:], "    " + lines[n], lines[n] * 2, lines[n][:-2] + "\n"])
        after = "".join([*lines[:n], line, *lines[n + 1 :]])
        assert (broken_by("a.py", text.encode(), after.encode()) is None) == compiles(after), (n + 1, line)


def test_a_run_of_edits_in_several_threads_reports_each_break():
    def run(_):
        versions = [f"// é\nfunction f() {{\n  return {n}{' +' * (n % 3 == 2)};\n}}\n".encode() for n in range(60)]
        return [bool(broken_by("a.js", versions[n - 1], versions[n])) for n in range(1, 60)]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, range(8))) == [[n % 3 == 2 for n in range(1, 60)]] * 8
