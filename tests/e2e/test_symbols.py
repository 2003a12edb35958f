"""Reading and editing a definition by its name."""

import pytest

RUN = "    @cached\n    def run(self):\n        a = 1\n        return 1\n"
CODE = f"class A:\n    def run(self):\n        return 1\n\n\nclass B:\n{RUN}\n    def stop(self):\n        pass\n"
NEW = "    run = None\n"
# Changes by someone else to B.run: inside it, at its end, and to its first and last lines.
CHANGES = [
    ("a = 1", "a = 2"),
    (RUN, RUN + "        more()\n"),
    ("    @cached\n", ""),
    ("a = 1\n        return 1", "a = 1"),
]


@pytest.fixture(autouse=True)
def _code(work):
    work.put("a.py", CODE)


def test_a_definition_is_read_as_a_part(client):
    read = client.read(path="a.py", symbol="B.run")
    assert (read["content"], read["lines"]["start"], "content_hash" in read) == (RUN, 7, False)
    assert client.read(path="a.py", symbol="B::run", known_hash=read["coverage_token"])["unchanged"]
    assert client.read(path="a.py", symbol="stop")["lines"]["start"] == 12
    assert client.refused("ambiguous", "read", path="a.py", symbol="run").data["line_numbers"] == [2, 7]
    assert client.refused("not_found", "read", path="a.py", symbol="stpo").data["similar"] == ["B.stop"]


def test_a_long_definition_is_paged_to_its_own_end(client):
    first = client.read(path="a.py", symbol="B.run", max_size=35)
    rest = client.read(path="a.py", symbol="B.run", offset=first["next_offset"])
    assert first["content"] + rest["content"] == RUN


@pytest.mark.parametrize(
    ("asked", "names"), [({"symbol": "A"}, ["A", "A.run"]), ({"offset": 7}, ["B.run", "B.stop"]), ({"limit": 1}, ["A"])]
)
def test_an_outline_can_be_narrowed(client, asked, names):
    assert [entry["name"] for entry in client.read(path="a.py", outline=True, **asked)["outline"]] == names


@pytest.mark.parametrize(
    ("name", "text", "symbol", "line"),
    [
        ("b.py", "class A:\n    def f(): ...\ndef f(): ...\n", "f", 3),
        ("b.c", "int f(void);\nint f(void) {}\n", "f", 2),
        ("b.c", "\ntypedef struct s {\n  int a;\n} s;\n", "s", 2),
        ("b.rs", "impl S {}\nstruct S;\n", "S", 2),
        ("b.cpp", "namespace a {\nvoid f() {}\n}\nnamespace b {\nvoid f() {}\n}\n", "b::f", 5),
        ("b.yml", "a: 1\n---\na: 2\n", "document 2.a", 3),
        ("b.md", "# Set up\n## Version 1.2\n## 2\n", "2", 3),
    ],
)
def test_which_definition_a_name_means(client, work, name, text, symbol, line):
    work.put(name, text)
    assert client.read(path=name, symbol=symbol)["lines"]["start"] == line


@pytest.mark.parametrize("eol", ["\n", "\r\n", "\r"])
def test_a_symbol_is_a_scope_or_a_range(client, work, eol):
    work.put("a.py", CODE.replace("\n", eol))
    client.edit(path="a.py", symbol="A.run", old_string="return 1", new_string="return 2")
    client.refused("no_match", "edit", path="a.py", symbol="A.run", old_string="pass", new_string="x")
    client.refused("invalid_params", "edit", path="a.py", symbol="A.run", start_line=1, new_string="x")
    assert client.edit(path="a.py", symbol="B.run", new_string=NEW.rstrip())["line_numbers"] == [7, 8, 9, 10]
    assert work.text("a.py") == CODE.replace(RUN, NEW).replace("return 1", "return 2").replace("\n", eol)


def sights(client):
    """Each way of having seen the file, giving the claim that the caller then passes."""
    return {
        "whole": lambda: client.read(path="a.py")["content_hash"],
        "part": lambda: client.read(path="a.py", symbol="B.run")["file_hash"],
        "whole, no claim": lambda: client.read(path="a.py") and None,
        "part, no claim": lambda: client.read(path="a.py", symbol="B.run") and None,
        "outline, no claim": lambda: client.read(path="a.py", outline=True) and None,
    }


@pytest.mark.parametrize("way", sights(None))
def test_a_change_elsewhere_does_not_stop_an_edit_by_symbol(client, other, work, way):
    claim = sights(client)[way]()
    other.edit(path="a.py", old_string="class B:\n", new_string="class B:\n    x = 1\n")
    client.edit(path="a.py", symbol="B.run", new_string=NEW, known_hash=claim)
    assert work.text("a.py") == CODE.replace(RUN, "    x = 1\n" + NEW)


@pytest.mark.parametrize("way", sights(None))
def test_an_unseen_change_to_the_definition_is_not_erased(client, other, work, way):
    for index, (old, new) in enumerate(CHANGES):
        other.write(path="a.py", content=CODE, on_stale="overwrite")
        claim = sights(client)[way]()
        other.edit(path="a.py", old_string=old, new_string=new)
        client.refused("stale", "edit", path="a.py", symbol="B.run", new_string=NEW, known_hash=claim)
        assert work.text("a.py") == CODE.replace(old, new), index
        client.read(path="a.py", symbol="B.run")
        client.edit(path="a.py", symbol="B.run", new_string=NEW)
        assert work.text("a.py") == CODE.replace(RUN, NEW), index


def test_neither_another_part_nor_an_edits_hash_counts_as_seeing_it(client, other):
    client.read(path="a.py")
    other.edit(path="a.py", old_string="a = 1", new_string="a = 2")
    hashes = [client.read(path="a.py", symbol="stop")["file_hash"], None]
    client.refused("stale", "edit", path="a.py", symbol="B.run", new_string=NEW, known_hash=hashes[0])
    hashes[0] = client.edit(path="a.py", symbol="stop", old_string="pass", new_string="halt()")["file_hash"]
    for claim in hashes:
        client.refused("stale", "edit", path="a.py", symbol="B", new_string="B = None", known_hash=claim)


def test_under_a_stale_claim_an_anchor_is_carried_and_a_lost_name_is_stale(client, other, work):
    claim = client.read(path="a.py")["content_hash"]
    other.edit(path="a.py", old_string="def stop", new_string="def halt")
    assert "diff" in client.refused("stale", "edit", path="a.py", symbol="stop", new_string="", known_hash=claim).data
    client.refused("stale", "edit", path="a.py", symbol="halt", new_string="", known_hash=claim)
    reply = client.edit(path="a.py", symbol="A.run", old_string="1", new_string="2", known_hash=claim)
    assert "+    def halt" in reply["missed"]
    assert work.text("a.py") == CODE.replace("stop", "halt").replace("1", "2", 1)


@pytest.mark.parametrize("with_claim", [True, False])
def test_each_op_finds_its_symbol_after_the_ops_before_it(client, other, work, with_claim):
    claim = client.read(path="a.py")["content_hash"] if with_claim else client.read(path="a.py") and None
    other.write(path="a.py", content="import os\n" + CODE)
    op = {"op": "edit", "path": "a.py", "known_hash": claim}
    client.apply(
        ops=[
            {**op, "symbol": "A", "new_string": "A = None"},
            {**op, "symbol": "B.run", "old_string": "a = 1", "new_string": "a = 3"},
            {**op, "symbol": "run", "new_string": NEW},
        ]
    )
    assert work.text("a.py") == f"import os\nA = None\n\n\nclass B:\n{NEW}\n    def stop(self):\n        pass\n"


@pytest.mark.parametrize(
    ("name", "text", "symbol"),
    [
        ("b.json", '{"a": 1, "b": 2}\n', "a"),
        ("b.json", '{"a": 1, "b": 2}\n', "b"),
        ("b.ts", "class A {\n  m() {} }\n", "m"),
        ("b.cpp", "BEGIN_MODULE\n\nf() {}\n", "f"),
        ("b.c", "int f(void) {\n  if (a) {\n  g();\n}\nint h(void) {\n}\n", "f"),
    ],
)
def test_lines_that_may_hold_other_code_are_not_replaced_by_name(client, work, name, text, symbol):
    work.put(name, text)
    client.refused("ambiguous", "edit", path=name, symbol=symbol, new_string="x")
    assert work.text(name) == text


def test_a_macro_inside_a_function_does_not_hide_its_ends(client, work):
    work.put("b.c", 'int f(void) {\n  each(a, b) x = "}" y z;\n}\nint g;\n')
    client.edit(path="b.c", symbol="f", new_string="int f;")
    assert work.text("b.c") == "int f;\nint g;\n"


@pytest.mark.parametrize(
    ("name", "above", "doc", "code"),
    [
        ("b.ts", "// A note.\n", "/**\n * Old.\n */\n// eslint-disable-next-line\n", "export const f = () => {}\n"),
        ("b.rs", "//! The module.\n", "/// Old.\n/// More.\n", "#[inline]\nfn f() {}\n"),
        ("b.go", "package a\n\n// A note.\n\n", "// Old.\n// More.\n", "type f int\n"),
        ("b.kt", "package a\n", "/** Old. */\n", "@A(1)\nfun f() {}\n"),
        ("b.java", "int a; /** Of a. */\n", "/** Old. */\n", "@A\nclass f {}\n"),
        ("b.cs", "#region A\n", "/// Old.\n", "[A]\nclass f {}\n"),
        ("b.php", "<?php\n", "/** Old. */\n", "function f() {}\n"),
        ("b.c", "/* Copyright A. */\n", "/* Old. */\n", "int f() {}\n"),
        ("b.rb", "A = 1\n", "# Old.\n", "def f; end\n"),
        ("b.sh", "#!/bin/sh\n", "# Old.\n", "f() { :; }\n"),
        ("b.lua", "\n", "--- Old.\n", "function f() end\n"),
        ("b.yml", "a: |\n  # Text.\n", "# Old.\n", "f: 1\n"),
        ("b.toml", "[a]\n", "# Old.\n", "[f]\n"),
    ],
)
def test_a_doc_comment_is_read_deleted_and_kept_unless_replaced(client, work, name, above, doc, code):
    def after(**edit):
        work.put(name, above + doc + code)
        assert client.read(path=name, symbol="f")["content"] == doc + code
        client.edit(path=name, symbol="f", **edit)
        return work.text(name).removeprefix(above)

    new_doc, new_code = doc.replace("Old", "New"), code.replace("f", "ff")
    assert after(new_string="") == ""
    assert after(new_string=new_code) == doc + new_code
    assert after(new_string=new_doc + new_code) == new_doc + new_code
    assert after(old_string="Old", new_string="New") == new_doc + code


def test_a_tables_deletion_leaves_the_next_ones_comment(client, work):
    work.put("b.toml", "[a]\nb = 1\n\n# Of c.\n[c]\n")
    client.edit(path="b.toml", symbol="a", new_string="")
    assert work.text("b.toml") == "# Of c.\n[c]\n"


def test_an_unseen_doc_comment_is_not_deleted(client, other, work):
    work.put("b.go", "package a\n\nfunc f() {}\n")
    client.read(path="b.go")
    other.edit(path="b.go", old_string="func", new_string="// Why.\nfunc")
    client.refused("stale", "edit", path="b.go", symbol="f", new_string="")
    client.edit(path="b.go", symbol="f", new_string="func g() {}")
    assert work.text("b.go") == "package a\n\n// Why.\nfunc g() {}\n"


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("b.py", "def f(): ...", "def f():\n    a\n\n    b", "def f():\n        a\n\n        b"),
        ("b.py", "def f(): ...", "def f():\n        a", "def f():\n        a"),
        ("b.py", "def f(): ...", "@a\n    def f():\n        a", "@a\n    def f():\n        a"),
        ("b.py", "def f(): ...", "def f():\n    g(\n    )", "def f():\n        g(\n        )"),
        (
            "b.py",
            "def f(): ...",
            'def f():\n    """A.\n    B.\n    """\n    a = """\nb\n"""',
            'def f():\n        """A.\n        B.\n        """\n        a = """\nb\n"""',
        ),
        ("b.ts", "f() {}", "f() {\n    g(`\na`)\n}", "f() {\n        g(`\na`)\n    }"),
        ("b.ts", "f() {}", "f() {\n        g()\n    }", "f() {\n        g()\n    }"),
        ("b.cs", "void f() {}", "void f() {\n#if A\n#endif\n}", "void f() {\n#if A\n#endif\n    }"),
        ("b.rb", "def f; end", "def f\n  <<A\nb\nA\nend", "def f\n      <<A\nb\nA\n    end"),
        ("b.sh", "f() { :; }", "f() {\n  cat <<A\nb\nA\n}", "f() {\n      cat <<A\nb\nA\n    }"),
        ("b.yml", "f: 1", "f: |\n    a", "f: |\n        a"),
    ],
)
def test_a_replacement_gets_the_indentation_that_it_lacks(client, work, name, old, new, expected):
    around = {"py": "class A:\n    %s\n", "rb": "class A\n    %s\nend\n", "sh": "{\n    %s\n}\n", "yml": "a:\n    %s\n"}
    frame = around.get(name[2:], "class A {\n    %s\n}\n")
    work.put(name, frame % old)
    client.edit(path=name, symbol="f", new_string=new)
    assert work.text(name) == frame % expected


def test_every_answer_about_a_symbol_has_the_outlines_hint(client, work):
    work.put("b.rs", "wrap! {\n    fn hidden() {}\n}\nfn f() {}\n")
    hint = client.read(path="b.rs", outline=True)["hint"]
    assert client.read(path="b.rs", symbol="f")["hint"] == hint
    assert hint in client.refused("not_found", "read", path="b.rs", symbol="hidden").message
    assert client.edit(path="b.rs", symbol="f", new_string="fn g() {}")["hint"] == hint


def test_a_repeated_definition_gets_a_warning_from_each_kind_of_change(client, work):
    replies = [
        client.edit(path="a.py", old_string="def stop", new_string="def run", dry_run=True),
        client.replace(pattern="stop", replacement="run", dry_run=True)["files"][0],
        client.write(path="a.py", content="    def run(self): ...\n", append=True),
    ]
    assert all("`def run(self):" in reply["warning"] and "line 8" in reply["warning"] for reply in replies)
