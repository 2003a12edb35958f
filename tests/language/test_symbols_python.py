"""`references` and `rename`, with the real ty."""

import json

import pytest

from lsp.raw import RawEditor
from support.servers import agent, numbers, places

FILES = {
    "lib.py": "LIMIT = 3\n\n\ndef wrap(text: str) -> str:\n    return text[:LIMIT]\n\n\nwrap(1)\n",
    "app.py": 'from lib import LIMIT, wrap\n\nprint(wrap("a"), LIMIT)  # wrap it\n',
    "gift.py": "class Gift:\n    size: int = 0\n\n    def wrap(self, size: int) -> None:\n        self.size = size\n",
    "README.md": "Call “wrap”, not rewrap.\n",
}


@pytest.fixture
def client(daemon, work):
    for name, text in FILES.items():
        work.put(name, text)
    return agent(daemon, work, "ty")


def texts(work):
    return {name: work.text(name) for name in work.names()}


@pytest.mark.parametrize("where", [{"path": "lib.py"}, {"path": "app.py"}, {"path": "app.py", "line": 3}])
def test_references_follow_meaning_from_a_definition_or_a_use(client, where):
    reply = client.references(**where, symbol="wrap")
    assert (reply["definition"], reply["complete"]) == ({"path": "lib.py", "line": 4}, True)
    assert numbers(reply["files"]) == {"app.py": [1, 3], "lib.py": [4, 8]}
    assert reply["files"][0]["lines"][0] == "1:from lib import LIMIT, wrap"


def test_variables_and_fields_are_symbols_too(client):
    assert numbers(client.references(path="lib.py", symbol="LIMIT")["files"]) == {"app.py": [1, 3], "lib.py": [1, 5]}
    assert client.refused("ambiguous", "references", path="gift.py", symbol="size").data["line_numbers"] == [2, 4]
    assert numbers(client.references(path="gift.py", symbol="size", line=4)["files"]) == {"gift.py": [4, 5]}
    assert numbers(client.references(path="gift.py", symbol="Gift.size")["files"]) == {"gift.py": [2, 5]}


def test_a_symbol_that_is_not_there_is_refused(client):
    assert client.refused("not_found", "references", path="lib.py", symbol="wrapp").data["similar"] == ["wrap"]
    client.refused("not_found", "references", path="app.py", symbol="it")
    client.refused("not_found", "references", path="lib.py", symbol="wrap", line=2)
    client.refused("not_found", "references", path="nope.py", symbol="wrap")
    client.refused("invalid_params", "references", path="lib.py", symbol="wrap.")
    client.refused("unavailable", "references", path="README.md", symbol="wrap")


def test_references_start_the_guard_on_line_numbers(client, other):
    client.references(path="lib.py", symbol="wrap")
    other.edit(path="app.py", old_string="from lib", new_string="import os\nfrom lib")
    client.refused("stale", "edit", path="app.py", start_line=3, end_line=3, new_string="pass")


def test_references_admit_a_file_that_ty_excludes(client, work):
    work.put("ty.toml", '[src]\nexclude = ["vendor"]\n')
    work.put("vendor/a.py", "from lib import wrap\n")
    reply = client.references(path="lib.py", symbol="wrap")
    assert reply["complete"] == ("vendor/a.py" in numbers(reply["files"]))


@pytest.mark.parametrize("path", ["lib.py", "app.py"])
def test_a_rename_is_one_change_and_names_what_it_left(client, work, path):
    reply = client.rename(path=path, symbol="wrap", new_name="clip")
    renamed = {name: FILES[name].replace("wrap", "clip", 2) for name in ("lib.py", "app.py")}
    assert texts(work) == FILES | renamed
    assert (reply["status"], reply["replaced"], "warning" in reply) == ("renamed", 4, True)
    assert reply["files"] == [{"path": "app.py", "replaced": 2}, {"path": "lib.py", "replaced": 2}]
    assert numbers(reply["leftovers"]) == {"README.md": [1], "app.py": [3], "gift.py": [4]}
    assert places(reply["check"]) == []  # The old error about wrap(1) now quotes the new name.
    assert client.undo()["undid"] == [reply["change_id"]]
    assert texts(work) == FILES


def test_a_dry_run_shows_the_same_and_changes_nothing(client, work):
    reply = client.rename(path="lib.py", symbol="wrap", new_name="clip", dry_run=True, show_diff=True)
    assert (reply["status"], "change_id" in reply, texts(work)) == ("would_rename", False, FILES)
    assert "+from lib import LIMIT, clip" in reply["files"][0]["diff"]
    assert numbers(reply["leftovers"])["app.py"] == [3]
    assert numbers(client.references(path="lib.py", symbol="wrap")["files"])["app.py"] == [1, 3]


@pytest.mark.parametrize("name", ["not valid", "1st", "a.b", "class", "a$", "a\n", "\ud800"])
def test_the_new_name_must_be_an_identifier(client, name):
    client.refused("invalid_params", "rename", path="lib.py", symbol="wrap", new_name=name)


def test_a_name_that_is_taken_earns_a_warning(client):
    assert "app.py" in client.rename(path="lib.py", symbol="wrap", new_name="LIMIT", dry_run=True)["warning"]
    client.refused("no_change", "rename", path="lib.py", symbol="wrap", new_name="wrap")


def test_what_is_not_the_projects_own_cannot_be_renamed(client, work):
    work.put(".gitignore", ".venv/\n")
    work.put(".venv/pyvenv.cfg", "home = /usr/bin\nversion = 3.11.0\n")
    work.put(".venv/lib/python3.11/site-packages/theirs.py", "def fetch(): ...\n")
    work.put("uses.py", "import theirs as short\nprint(short.fetch())\n")
    before = texts(work)
    for symbol in ("print", "fetch"):
        client.refused("invalid_params", "rename", path="uses.py", symbol=symbol, new_name="other")
    assert texts(work) == before
    assert client.rename(path="uses.py", symbol="short", new_name="other")["replaced"] == 2


@pytest.mark.parametrize(
    "data",
    [
        'from lib import wrap\r\nx = "😀é", wrap("a")\r\n'.encode(),
        '\ufefffrom lib import wrap\nx = "😀", wrap("a")'.encode(),
        '# coding: cp1252\nfrom lib import wrap\nx = "é€", wrap("a")\n'.encode("cp1252"),
        b'from lib import wrap\nx = "\xe9\xff", wrap("a")\n',
        b'from lib import wrap\r\x0c\rx = wrap("a")\r',
        'from lib import wrap\n# \u2028\x0b\rx = wrap("a")\n'.encode(),
    ],
)
def test_a_rename_changes_no_other_byte(client, work, data):
    work.put("odd name é#%20.py", data)
    client.rename(path="lib.py", symbol="wrap", new_name="clip")
    assert work.data("odd name é#%20.py") == data.replace(b"wrap", b"clip")


def test_one_reserved_or_unsaved_file_refuses_the_whole_rename(daemon, client, other, work):
    other.reserve(paths=["app.py"])
    client.refused("reserved", "rename", path="lib.py", symbol="wrap", new_name="clip")
    other.release()
    editor = RawEditor(daemon).start(work.root)
    editor.open(work.root / "gift.py", FILES["gift.py"])
    editor.type(work.root / "gift.py", "from lib import wrap\n")
    assert numbers(client.references(path="lib.py", symbol="wrap")["files"])["gift.py"] == [1]
    client.refused("unsaved", "rename", path="lib.py", symbol="wrap", new_name="clip")
    assert texts(work) == FILES


def test_a_rename_is_no_sight_of_anothers_change(client, other):
    client.read(path="app.py")
    other.write(path="app.py", content="# theirs\n", append=True)
    client.rename(path="lib.py", symbol="wrap", new_name="clip")
    client.refused("stale", "write", path="app.py", content="mine\n")


SHAPES = {
    "shape.py": "class Shape[T]:\n    def area(self): ...\n",
    "middle.py": "import shape\n\n\nclass Flat(shape.Shape[int]): ...\n",
    "square.py": "from middle import Flat\n\n\nclass Square(Flat):\n    def area(self):\n        super().area()\n",
    "dot.py": "from shape import Shape\n\n\nclass Dot(Shape):\n    area = Shape.area\n",
    "mixin.py": "class Cached:\n    def area(self): ...\n\n\nCached().area()\n",
    "mixed.py": "from mixin import Cached\nfrom square import Square\n\n\nclass Fast(Cached, Square): ...\n",
}


@pytest.mark.parametrize(("path", "symbol"), [("shape.py", "Shape.area"), ("square.py", "Square.area")])
def test_overrides_and_mixins_are_renamed_together_and_a_namesake_is_not(client, work, path, symbol):
    for name, text in SHAPES.items():
        work.put(name, text)
    work.put("town.py", town := "class Town:\n    def area(self): ...\n")
    reply = client.rename(path=path, symbol=symbol, new_name="size")
    assert {name: work.text(name) for name in SHAPES} == {n: text.replace("area", "size") for n, text in SHAPES.items()}
    assert (work.text("town.py"), "town.py:2" in reply["warning"]) == (town, True)


def test_a_method_that_overrides_a_librarys_is_not_renamed(client, work):
    work.put("out.py", text := "import io\n\n\nclass Out(io.StringIO):\n    def isatty(self): ...\n")
    refusal = client.refused("invalid_params", "rename", path="out.py", symbol="Out.isatty", new_name="is_terminal")
    assert ("overrides" in refusal.message, work.text("out.py")) == (True, text)


def test_a_rename_goes_through_re_exports(client, work):
    files = {
        "pkg/core.py": "def echo(): ...\n",
        "pkg/__init__.py": "from .core import echo as echo\n",
        "listed.py": 'from pkg import echo\n\n__all__ = ["echo"]\n',
        "use.py": "import pkg\nfrom listed import echo as say\n\npkg.echo()\nsay()\n",
    }
    for name, text in files.items():
        work.put(name, text)
    reply = client.rename(path="use.py", symbol="echo", line=4, new_name="emit")
    assert {name: work.text(name) for name in files} == {n: text.replace("echo", "emit") for n, text in files.items()}
    assert (places(reply["check"]), "warning" in reply) == ([], False)


def test_only_leftovers_in_code_earn_a_warning(client, work):
    work.put("notes.py", '"""LIMIT is low."""\n\nname = "LIMIT"  # LIMIT\n')
    work.put("notes.md", "LIMIT\n")
    rename = {"path": "lib.py", "symbol": "LIMIT", "new_name": "MOST", "dry_run": True}
    assert "warning" not in client.rename(**rename)
    work.put("loose.py", 'def f(module):\n    return f"{module.LIMIT}"\n')
    assert "Start with loose.py:2" in client.rename(**rename)["warning"]
    assert "loose.py:2" in client.references(path="lib.py", symbol="LIMIT")["hint"]


def test_the_warning_has_a_call_that_renames_the_uses_on_untyped_values(client, work):
    work.put("box.py", "class Box:\n    def seal(self): ...\n\n\nclass Jar:\n    def seal(self): ...\n")
    loose = "def f(box, make):\n    box.seal()\n    make().seal()\n"
    typed = "from box import Jar\n\nJar().seal()\n"
    files = {"a.py": loose, "[b],c/d.py": loose, "jar.py": typed, "mixed.py": typed + loose, "e/a.py": typed}
    for name, text in files.items():
        work.put(name, text)
    warning = client.rename(path="box.py", symbol="Box.seal", new_name="shut")["warning"]
    assert "box.seal (3)" in warning and "to edit in mixed.py." in warning
    client.replace(**json.JSONDecoder().raw_decode(warning.partition("call replace ")[2])[0])
    mended = dict.fromkeys(("a.py", "[b],c/d.py"), loose.replace("seal", "shut"))
    assert {name: work.text(name) for name in files} == files | mended


@pytest.mark.parametrize("word", ["size", "grow"])
def test_a_subclass_keeps_up_through_an_alias_and_with_attributes(client, work, word):
    body = "    def __init__(self):\n        self.size = 1\n\n    def grow(self): ...\n"
    work.put("tree.py", text := f"class Tree:\n{body}\n\nPlant = Tree\n\n\nclass Oak(Plant):\n{body}")
    client.rename(path="tree.py", symbol=f"Tree.{word}", new_name="other")
    assert work.text("tree.py") == text.replace(word, "other")


def test_prose_data_and_configuration_are_not_unchecked_but_other_code_is(client, work):
    names = ("b.py", "CHANGES.md", "c.json", "LICENSE", ".gitignore", "ci.yml", "go.mod", "uv.lock", ".env.example")
    ops = [{"op": "write", "path": name, "content": "1\n"} for name in names]
    assert client.apply(ops=ops, check=True)["check"] == {"status": "complete", "errors": [], "total": 0}
    assert client.references(path="lib.py", symbol="wrap")["complete"]
    client.write(path="fast.pyx", content="wrap('a')\n")
    assert client.check()["unchecked"] == ["fast.pyx"]
    reply = client.references(path="lib.py", symbol="wrap")
    assert (reply["complete"], reply["unchecked"]) == (False, ["fast.pyx"])
