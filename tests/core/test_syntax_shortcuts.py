"""Each shortcut gives the verdict of a whole parse, on random changes to lines that are meant to mislead it."""

import random
from collections import Counter
from itertools import product

import pytest

from editd.core.code import python_excerpt, syntax, syntax_data, syntax_python, syntax_trees
from editd.core.code.verdicts import TextChange

PYTHON = '''\
"""One.
def fake():
"""
from __future__ import annotations
import os
x = [
a,
b
]
s = \'\'\'
class Fake:
    def fake(self):
\'\'\'  # """
@wrap
class A:
    """Two."""
    y = 1
    @cached
    def f(self):
        z = 1
        def inner():
            nonlocal z
        return """
    def fake(self):
        """
    w = (
    v
    )
    async def g(self):
        await h()
    if y:
        def i(self): pass
    else:
        pass
def j():
    k = 1
    def l():
        nonlocal k
    def m(): pass
    for n in k:
        break
t = 1 + \\
u
try:
    pass
except E:
    pass
global late
def last(a: f(b=1, b=2)): pass
'''
PYTHON_LINES = (
    *("import re", "from __future__ import division", "from a import *", "late = 1", "global x", "global y"),
    *("nonlocal k", "return 1", "break", "await a", "pass", "@wrap", "def new():", "def new(): pass", "class N:"),
    *("else:", "if a:", "if a: \\", "(", ")", "]", "a = 1", "a,", '"""', "'''", '"', "# '''", "a = = 1", "\tb", "\r"),
)
FUNCTIONS = '''\
def f(a):
    a = 2
    a += 1  # (
    b = g(
        c = 1
    )
    if a: b = 1
    else: b = 2
    if b: \\
        c = 1
    s = """
    d = 1
    """
    e = [
        1]
    class C:
        h = 1
        i = 2
    match a:
        case 1: pass
    return b
def i():
    j = 1
    def k():
        nonlocal j
'''
SIMPLE_LINES = (
    *("a = 1", "a = 1; b = 2", "a.b = 'c'  # d", "g(a)", "pass", "return", "await a", "from a import *", "global a"),
    *("[(z := 1) for y in a]", "x = [(z := 1) for y in a]", 'a = """b"""', "a = (", "a = 1 \\", "# a", "a = = 1"),
)
TOML = (
    'top.x = 1\n[a]\nb.c = 1\nb.d = 2\nl = [\n1,\n]\n[d.e]\ns = "="\n["f"]\nk = 1\n'
    "[[g]]\n[g.i]\n[h]\nk = 2\n[[g]]\n[g.i]\n  [a.z]\n"
)
TOML_LINES = (
    *(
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
        '["\\u0061"]',
        "z = 1",
        "k = 3",
    ),
    *(
        "k = [",
        "k = ",
        "b = {c = 1}",
        "b.c = {}",
        "b.d = '",
        "s = [1]",
        "]",
        '["a"]',
        "[1],",
        '"""',
        '# """',
        "# k = 1",
    ),
)
YAML = 'a: one\nb:\n  - c: &x two\n    d: |\n      e: f\n  - "g h"\ni: {\n  j: k, l,\n  m: *x\n  }\nn: o\n  p\nq: [r]\n'
YAML_LINES = (
    "a: b c",
    "a: -",
    "a: b #",
    "- c: d",
    '- "g"',
    '- "g',
    "j: k, j,",
    "j: k, m,",
    "n: 1.5",
    "q: [s",
    "e: g",
    "q: [a b]",
)
C = "".join(f"/* {n}\n*/\nint f{n}(int a) {{\n  if (a) {{\n    a = {n};\n  }}\n  return a;\n}}\n" for n in range(3))
C_LINES = ("a = 1;", "a = ;", "}", "{", "/*", "*/", "int b;", "f(a;", "#if A", "#endif", '"', "else")
SCRIPT = "const a = `\n${b}\n`\nclass A {\n  m() {\n    return /c/\n  }\n}\nif (a)\n  f()\nlet d\n"
SCRIPT_LINES = ("a = 1", "(a)", "`", "}", "{", "/*", "*/", "else", "/ 2", "m() {}", "a = = 1")
BLOCKS = {
    "go": (
        "package a\nfunc f() {\n\ta := `\n`\n\tif a {\n\t}\n}\nvar b int\n",
        ("a = 1", "a +", "}", "{", "`", "var c int"),
    ),
    "rust": (
        'fn f() {\n    let a = r#"\n"#;\n    g(a)\n}\nstruct S;\n',
        ("a;", "a", "}", "{", '"#', "/*", "*/", "fn h() {}"),
    ),
    "java": ("class A {\n  int a;\n  void f() {\n    g();\n  }\n}\n", C_LINES),
    "c": (C, C_LINES),
    **dict.fromkeys(("javascript", "typescript", "tsx"), (SCRIPT, SCRIPT_LINES)),
}


def changes(text, new_lines, count, seed=1):
    """Runs of changes that start from `text`, and may pass through broken versions."""
    chance, before = random.Random(seed), text
    for _ in range(count):
        rows = before.split("\n")
        for _ in range(chance.choice((1, 1, 1, 2))):
            at = chance.randrange(len(rows))
            indent = chance.choice([rows[at][: len(rows[at]) - len(rows[at].lstrip())]] * 4 + ["", "    "])
            new = [indent + line for line in chance.sample(new_lines, chance.choice((0, 1, 1, 1, 2)))]
            rows[at : at + chance.choice((0, 1, 1, 2))] = new
        after = "\n".join(rows)
        yield TextChange.between(before.encode(), after.encode())
        before = after if after.strip() and chance.random() < 0.4 else text


def agrees(is_settled, whole_verdict, trials, least=30):
    seen = Counter()
    for change in trials:
        settled, fault = is_settled(change), whole_verdict(change)
        assert not (settled and fault), (change.before.decode(), change.changed_lines(), fault)
        seen.update(settled=settled, broken=bool(fault))
    assert min(seen["settled"], seen["broken"]) >= least, seen


@pytest.mark.parametrize("eol", ["\n", "\r\n"])
def test_an_excerpt_of_python(eol):
    ended = (
        TextChange.between(*(text.replace(b"\n", eol.encode()) for text in change[:2]))
        for change in changes(PYTHON, PYTHON_LINES, 1500, seed=len(eol))
    )
    agrees(syntax_python._is_settled_by_excerpt, syntax_python._VERDICTS.new_fault, ended)


def test_simple_statements_of_python():
    def is_settled(change):
        excerpts = python_excerpt.around(change)
        return bool(excerpts and excerpts.simple and not syntax_python._VERDICTS.of(excerpts.simple))

    rows = FUNCTIONS.splitlines(keepends=True)
    afters = (
        "".join([*rows[:at], row[: len(row) - len(row.lstrip()) + more] + new + "\n", *rows[at + gone :]])
        for at, row in enumerate(rows)
        for new, gone, more in product(SIMPLE_LINES, (0, 1, 2), (0, -2))
    )
    trials = (TextChange.between(FUNCTIONS.encode(), after.encode()) for after in afters)
    agrees(is_settled, syntax_python._VERDICTS.new_fault, trials)


@pytest.mark.parametrize("shortcut", [syntax_data._only_changes_values, syntax_data._changed_tables_parse])
def test_a_part_of_toml(shortcut):
    agrees(shortcut, syntax_data._TOML.new_fault, changes(TOML, TOML_LINES, 1000), least=5)


@pytest.mark.parametrize(
    ("name", "text", "old", "new"),
    [
        ("a.py", "import os\nfrom a import annotations\n", " a ", " __future__ "),
        ("a.toml", '[a]\nb = 1\n["\\u0061".c]\n', "b = 1", "c = 1"),
        ("a.toml", '[a]\nb = """\n[c]\n"""\nd = 1\n[e]\nf = [\n["g"]\n]\n', '["g"]', '["g"]\nh = 1'),
    ],
)
def test_a_break_that_depends_on_distant_lines(name, text, old, new):
    assert syntax.broken_by(name, text.encode(), text.replace(old, new).encode())


def test_the_words_of_yaml():
    agrees(syntax_data._only_changes_words, syntax_data._YAML.new_fault, changes(YAML, YAML_LINES, 2000), least=5)


@pytest.mark.parametrize("language", syntax_trees.LANGUAGES)
def test_a_kept_tree(language):
    def is_newly_broken(change):
        return syntax_trees.may_parse(language, change.before) and not syntax_trees.may_parse(language, change.after)

    def is_settled(change):
        return syntax_trees._is_settled_by_kept_tree(language, change)

    agrees(is_settled, is_newly_broken, changes(*BLOCKS[language], 300))


@pytest.mark.parametrize("statement", ["a = {}", "a = = {}", "a = ({}", 'a = "{}', "  a = {}", 'a = """{}'])
@pytest.mark.parametrize(
    "place", ["def f():\n    x = 1\n    {}\n", "class A:\n  def f():\n    x = 1\n    {}\n", "{}\n"]
)
def test_an_edit_of_python_compiles_only_its_own_statements_even_if_they_are_broken(place, statement, monkeypatch):
    above = "def g():\n    pass\n" * 50
    before, after = ((above + place.format(statement.format(n)) + "def h():\n    pass\n").encode() for n in (1, 2))
    compiled, fault_in = [], syntax_python._fault_in
    monkeypatch.setattr(syntax_python._VERDICTS, "_fault_in", lambda text: compiled.append(text) or fault_in(text))
    assert syntax_python.new_fault(TextChange.between(before, after)) is None
    assert max(map(len, compiled), default=0) < 100
