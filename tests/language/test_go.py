"""With the real gopls."""

import pytest

from support.servers import agent, numbers, places

FILES = {
    "go.mod": "module example.com/m\n\ngo 1.21\n",
    "lib/lib.go": "package lib\n\ntype Box struct{}\n\n"
    "// Wrap wraps.\nfunc (Box) Wrap(n int) {}\nfunc (Box) Seal() {}\n",
    "main.go": 'package main\n\nimport "example.com/m/lib"\n\nfunc main() { lib.Box{}.Wrap(1) }\n',
    "old/old.go": 'package old\n\nvar Broken int = ""\n',
    "tagged.go": "//go:build never\n\npackage main\n",
}


@pytest.fixture
def client(daemon, work):
    for name, text in FILES.items():
        work.put(name, text)
    return agent(daemon, work, "gopls")


def test_new_errors_are_found_in_other_packages(client):
    edit = {"path": "lib/lib.go", "old_string": "n int", "check": True}
    assert places(client.edit(**edit, new_string="n string", dry_run=True)["check"]) == [("main.go", 5)]
    assert places(client.edit(**edit, new_string="\nn int")["check"]) == []
    assert places(client.write(path="old/new.go", content="package old\n\nvar X int = 1.5\n", check=True)["check"]) == [
        ("old/new.go", 3)
    ]
    deletion = client.apply(ops=[{"op": "delete", "path": "lib/lib.go"}], check=True)
    assert {path for path, _ in places(deletion["check"])} == {"main.go"}
    check = client.write(path="tagged.go", content='var x int = ""\n', append=True, check=True)["check"]
    assert (check["status"], check["unchecked"]) == ("no_server", ["tagged.go"])


def test_a_method_is_found_and_renamed(client, work):
    files = client.references(path="lib/lib.go", symbol="Box.Wrap")["files"]
    assert numbers(files) == {"lib/lib.go": [6], "main.go": [5]}
    assert (
        "Seal" in client.refused("invalid_params", "rename", path="lib/lib.go", symbol="Wrap", new_name="Seal").message
    )
    reply = client.rename(path="lib/lib.go", symbol="Box.Wrap", new_name="Clip")
    assert {name: work.text(name) for name in FILES} == {name: FILES[name].replace("Wrap", "Clip") for name in FILES}
    assert (reply["leftovers"], places(reply["check"])) == ([], [])


def test_files_behind_a_build_constraint_are_answered_for_or_named(client, work):
    work.put("lib/lib_windows.go", "package lib\n\nfunc onWindows() { Box{}.Wrap(2) }\n")
    reply = client.references(path="lib/lib.go", symbol="Box.Wrap")
    assert (numbers(reply["files"])["lib/lib_windows.go"], reply["complete"]) == ([3], True)
    work.put("lib/slow.go", "//go:build slow\n\npackage lib\n\nfunc slow() { Box{}.Wrap(3) }\n")
    reply = client.references(path="lib/lib.go", symbol="Box.Wrap")
    assert (reply["complete"], reply["unchecked"]) == (False, ["lib/slow.go"])
    edit = {"path": "lib/lib.go", "old_string": "n int) {}", "check": True, "dry_run": True}
    check = client.edit(**edit, new_string="n string) {}")["check"]
    assert [error["path"] for error in check["errors"]] == ["lib/lib_windows.go", "main.go"]
    assert check["unchecked"] == ["lib/slow.go"]
    assert places(client.edit(**edit, new_string="n int) { println() }")["check"]) == []
    assert "lib/slow.go:5" in client.rename(path="lib/lib.go", symbol="Box.Wrap", new_name="Clip")["warning"]
    assert "Clip(2)" in work.text("lib/lib_windows.go")


def test_a_go_that_is_too_old_is_named_as_the_cause(client, work):
    work.put("go.mod", "module example.com/m\n\ngo 1.999\n")
    check = client.write(path="main.go", content="\n", append=True, check=True)["check"]
    assert (check["status"], "1.999" in check["hint"], "newer Go" in check["hint"]) == ("no_server", True, True)
    assert "newer Go" in client.refused("unavailable", "references", path="lib/lib.go", symbol="Box.Wrap").message
