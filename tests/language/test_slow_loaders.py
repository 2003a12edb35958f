"""With the real rust-analyzer, clangd and pyright, and no settings. Each is asked at once after its start."""

import shutil

import pytest

from support.formatters import script
from support.servers import BIN, PATH, agent, numbers, places, require


def test_rust_analyzer_is_waited_for(own_daemon, work):
    work.put("Cargo.toml", '[package]\nname = "x"\nversion = "0.1.0"\nedition = "2021"\n')
    work.put(".gitignore", "target\n")
    work.put("src/lib.rs", "mod app;\npub fn wrap(n: i32) -> i32 { n }\n")
    work.put("src/app.rs", "pub fn run() -> i32 { crate::wrap(1) }\n")
    work.put("src/loose.rs", "fn f() { crate::wrap(2); }\n")
    client = agent(own_daemon.configure("[servers]\ntimeout_s = 200\n").start(), work, "rust-analyzer")
    client.socket.settimeout(200)
    reply = client.references(path="src/lib.rs", symbol="wrap")
    assert numbers(reply["files"]) == {"src/app.rs": [1], "src/lib.rs": [2]}
    assert (reply["complete"], reply["unchecked"]) == (False, ["src/loose.rs"]), reply
    edit = {"path": "src/lib.rs", "old_string": "n: i32", "new_string": "n: i32, m: i32", "check": True}
    assert places(client.edit(**edit, dry_run=True)["check"]) == [("src/app.rs", 1)]
    assert client.write(path="src/loose.rs", content="fn f() {}\n", check=True)["check"]["unchecked"] == [
        "src/loose.rs"
    ]
    assert places(client.rename(path="src/app.rs", symbol="wrap", new_name="clip")["check"]) == []
    assert "clip(1)" in work.text("src/app.rs") and "fn clip" in work.text("src/lib.rs")
    assert client.references(path="src/lib.rs", symbol="clip")["complete"]
    hidden = {"content": "#[cfg(windows)]\nfn f() {\n    missing();\n}\n", "append": True, "check": True}
    assert client.write(path="src/app.rs", **hidden)["check"]["unchecked"] == ["src/app.rs"]
    assert places(client.edit(path="src/app.rs", old_string="(1)", new_string="(2)", check=True)["check"]) == []
    client.write(path="src/lib.rs", content="#[cfg(windows)]\nmod win;\n", append=True)
    assert client.write(path="src/win.rs", content="fn f() {}\n", check=True)["check"]["unchecked"] == ["src/win.rs"]


def test_rustups_stand_in_is_no_server(daemon, work):
    script(work, "../bin/rust-analyzer", "exit 1")
    client = daemon.client(work.root, path_env=str(work.root.parent / "bin"))
    check = client.write(path="a.rs", content="fn f() {}\n", check=True)["check"]
    assert (check["status"], "rustup component add" in check["hint"]) == ("no_server", True)


def test_clangd_hides_no_new_error_behind_many_old_ones(daemon, work):
    work.put("a.c", "".join(f"int a{n} = b{n};\n" for n in range(30)))
    client = agent(daemon, work, "clangd")
    spoil = {"path": "a.c", "content": "int z = missing;\n", "append": True, "check": True, "dry_run": True}
    assert places(client.write(**spoil)["check"]) == [("a.c", 31)]
    work.put("built/compile_flags.txt", "-ferror-limit=5\n")
    work.put("built/a.c", work.text("a.c"))
    assert client.write(**spoil | {"path": "built/a.c"})["check"]["unchecked"] == ["built/a.c"]


def test_clangd_answers_for_every_file_and_leaves_nothing_behind(daemon, work):
    files = {"lib.h": "int wrap(int n);\n", "lib.c": '#include "lib.h"\nint wrap(int n) { return n; }\n'}
    files["all.h"] = '#include "lib.h"\n'
    files |= {f"use{n}.c": f'#include "all.h"\nint use{n}(void) {{ return wrap(1); }}\n' for n in range(12)}
    for name, text in files.items():
        work.put(name, text)
    client = agent(daemon, work, "clangd")
    reply = client.references(path="lib.c", symbol="wrap")
    assert (set(numbers(reply["files"])), reply["complete"]) == (files.keys() - {"all.h"}, True)
    preview = client.edit(path="lib.h", old_string="int n", new_string="int n, int m", check=True, dry_run=True)
    assert {path for path, _ in places(preview["check"])} == files.keys() - {"all.h", "lib.h"}
    assert places(client.rename(path="use3.c", symbol="wrap", new_name="clip")["check"]) == []
    assert {name: work.text(name) for name in work.names()} == {n: t.replace("wrap", "clip") for n, t in files.items()}
    work.put("other.c", '#include "lib.h"\n#ifdef _WIN32\nint f(void) { return clip(1); }\n#endif\n')
    assert client.references(path="lib.c", symbol="clip")["unchecked"] == ["other.c"]


def test_clangd_is_not_complete_where_a_condition_hides_the_change(daemon, work):
    header = "#ifndef LIB_H\n#define LIB_H\nint wrap(int n);\nint other(int n);\n#endif\n"
    work.put("lib.h", header)
    work.put("a.c", '#include "lib.h"\nint f(void) {\n#ifdef _WIN32\n  wrap(1);\n  f();\n#else\n  f();\n#endif\n}\n')
    client = agent(daemon, work, "clangd")

    def unchecked(path, old, new):
        check = client.edit(path=path, old_string=old, new_string=new, check=True, dry_run=True)["check"]
        assert (check["status"] == "complete") == ("unchecked" not in check), check
        return check.get("unchecked")

    assert unchecked("a.c", "wrap(1)", "wrap(missing)") == ["a.c"]
    assert unchecked("a.c", "  wrap(1);\n", "") == ["a.c"]
    assert unchecked("a.c", "#else\n", "#else\n  f();\n") is None
    assert unchecked("lib.h", "wrap(int n", "wrap(int n, int m") == ["a.c"]
    assert unchecked("lib.h", "other(int n", "other(int n, int m") is None


@pytest.mark.parametrize("start", [("shape.hpp", "Shape.area"), ("square.cpp", "Square.area")])
def test_clangd_renames_overrides(daemon, work, start):
    files = {"shape.hpp": "struct Shape { virtual int area(); };\n"}
    for name in ("Square", "Circle"):
        files[f"{name.lower()}.cpp"] = (
            f'#include "shape.hpp"\nstruct {name} : Shape {{ int area() {{ return 1; }} }};\n'
        )
    for name, text in files.items():
        work.put(name, text)
    agent(daemon, work, "clangd").rename(path=start[0], symbol=start[1], new_name="size")
    assert {name: work.text(name) for name in files} == {name: files[name].replace("area", "size") for name in files}


def test_pyright_stands_in_for_ty_and_checks_after_references(daemon, work, tmp_path):
    require("pyright-langserver")
    (folder := tmp_path / "bin").mkdir()
    (folder / "pyright-langserver").symlink_to(BIN / "pyright-langserver")
    (folder / "node").symlink_to(shutil.which("node", path=PATH))
    work.put("lib.py", "class Box:\n    def wrap(self, n: int) -> None: ...\n")
    work.put("gift.py", "from lib import Box\n\n\nclass Gift(Box):\n    def wrap(self, n: int) -> None: ...\n")
    work.put("app.py", "from lib import Box\n\nBox().wrap(1)\n")
    client = daemon.client(work.root, path_env=str(folder))
    reply = client.references(path="lib.py", symbol="wrap")
    assert (numbers(reply["files"]), reply["complete"]) == ({"app.py": [3], "gift.py": [5], "lib.py": [2]}, True), reply
    for _ in range(2):
        client.references(path="lib.py", symbol="wrap")
        check = client.edit(path="lib.py", old_string="int", new_string="str", check=True, dry_run=True)["check"]
        assert places(check) == [("app.py", 3), ("gift.py", 5)]
        assert 'parameter "n"' in check["errors"][0]["message"]  # pyright's words.
    assert client.rename(path="app.py", symbol="wrap", new_name="clip")["replaced"] == 3
    check = client.edit(path="lib.py", old_string="int", new_string="str", check=True)["check"]
    assert places(check) == [("app.py", 3), ("gift.py", 5)]
