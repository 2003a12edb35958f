"""Which programs may run for whom."""

import os
import shutil

import pytest

from editd.system import code_loading, formatters, programs, trust
from editd.system.git.program import run as run_git
from editd.system.language import catalog
from support.formatters import script


@pytest.fixture
def outside(work):
    for name in ("prettier", "rustfmt", "ruff", "gopls", "clangd", "rust-analyzer", "pyright-langserver", "npx"):
        script(work, f"../bin/{name}", "cat")
    work.put("src/a.txt", "")
    return str(work.root.parent / "bin")


def objection(work, command, *, is_agent=True, path="/usr/bin:/bin", trusted=()):
    caller = trust.caller(is_agent, [str(work.root)], path, trusted)
    folders = programs.folders_above(str(work.root / "src/a.txt"), str(work.root))
    return trust.objection([str(word) for word in command], folders, caller)


def test_every_built_in_program_is_in_the_table():
    built_in = {command[0] for commands in formatters._BUILT_IN.values() for command in commands}
    assert built_in | catalog._BY_PROGRAM.keys() <= code_loading._PROGRAMS.keys()


def test_a_program_in_the_workspace_is_found_out_however_it_is_reached(work, outside):
    own = script(work, "tools/fmt", "cat")
    os.symlink(own, f"{outside}/linked")
    os.symlink(work.root / "tools", f"{outside}/folder")
    os.symlink(f"{outside}/ruff", work.root / "link")
    os.symlink(work.root / "link", f"{outside}/out-and-back")
    os.symlink(own, f"{outside}/go")
    interpreted = work.put("../bin/interpreted", f"#!{own}\n")
    script(work, "../bin/unknown", "# Not npx.\necho 'no npx here' >&2; cat")
    work.put("rules.js", "")
    for command in (
        [own],
        [f"{outside}/linked"],
        [f"{outside}/folder/fmt"],
        [work.root / "link"],
        [f"{outside}/out-and-back"],
        [interpreted],
        ["/bin/sh", "tools/fmt"],
        ["/bin/sh", "-c", "cat | ./tools/fmt"],
        ["/bin/sh", "-c", "npx prettier"],
        [f"{outside}/gopls"],
        ["/usr/bin/timeout", "5", "tools/fmt"],
        ["/usr/bin/nice", "npx", "prettier"],
        [f"{outside}/unknown", "--plugin=rules.js"],
        [script(work, "../bin/wrapper", 'exec ./tools/fmt "$@"')],
        [script(work, "../bin/runner", "echo wait >&2; npx prettier")],
    ):
        path = f"{outside}:/usr/bin:/bin"
        assert objection(work, command, path=path), command
        assert not objection(work, command, path=path, is_agent=False), command
        assert not objection(work, command, path=path, trusted=[str(work.root)]), command
    assert not objection(work, ["/bin/sh", "-c", "sleep 1; cat", "{path}"])
    assert not objection(work, [f"{outside}/unknown", "--config", "src/a.txt"], path=path)


def test_an_agents_programs_get_no_path_into_the_workspace(work, outside):
    script(work, "node_modules/.bin/node", "cat")
    caller = trust.caller(True, [str(work.root)], f".::{work.root}/node_modules/.bin:{outside}", ())
    assert caller.environment()["PATH"] == outside


def test_what_git_tracks_runs_for_nobody(work, outside):
    tracked = script(work, "tools/bin/ruff", "cat")
    script(work, ".venv/bin/python", "cat")
    os.symlink("tools", work.root / "venv")
    work.git("init", "-q")
    assert not objection(work, [tracked], is_agent=False)
    work.git("add", "-f", ".")
    for command in ([tracked], [work.root / "venv/bin/ruff"], [f"{outside}/pyright-langserver"]):
        assert "git tracks" in objection(work, command, is_agent=False)
        assert not objection(work, command, is_agent=False, trusted=[str(work.root)])


@pytest.mark.parametrize(
    ("program", "name", "text", "loads"),
    [
        ("prettier", "prettier.config.js", "", True),
        ("prettier", "src/.prettierrc.mts", "", True),
        ("prettier", ".prettierrc", '"./shared.js"', True),
        ("prettier", ".prettierrc", "plugins: [./a.js]", True),
        ("prettier", ".prettierrc.json", '{"overrides": [{"options": {"\\u0070lugins": ["a"]}}]}', True),
        ("prettier", ".prettierrc.json5", '/* a: b */ "shared"', True),
        ("prettier", ".prettierrc.toml", 'parser = "./a.js"', True),
        ("prettier", "package.json", '{"prettier": "shared"}', True),
        ("prettier", "package.yaml", "prettier: {plugins: [a]}", True),
        ("prettier", "package.json", '{"devDependencies": {"prettier": "3", "a-plugin": "1"}}', False),
        ("prettier", ".prettierrc", '{\n\t"semi": false,\n\t"plugins": []\n}', False),
        ("prettier", ".prettierrc.json5", "// Ours.\n{semi: false}", False),
        ("prettier", ".prettierrc.yml", "overrides: [{files: '*.a', options: {parser: json}}]", False),
        ("rustfmt", "rust-toolchain.toml", '[toolchain]\npath = "/x"', True),
        ("rustfmt", "rust-toolchain.toml", '# See https://a.example\n[toolchain]\nchannel = "1.90"', False),
        ("ruff", "prettier.config.js", "", False),
        ("clangd", "compile_commands.json", "[]", False),
        ("pyright-langserver", "pyrightconfig.json", "{}", False),
        ("pyright-langserver", ".venv/bin/python", "", True),
        ("rust-analyzer", "Cargo.toml", "", True),
    ],
)
def test_what_a_program_would_load(work, outside, program, name, text, loads):
    work.put(name, text)
    assert bool(objection(work, [f"{outside}/{program}"])) == loads
    assert not objection(work, [f"{outside}/{program}"], is_agent=False)


def test_servers_are_kept_from_starting_the_projects_tools(work, outside):
    root = str(work.root)

    def cgo(*trusted):
        caller = trust.caller(True, [root], outside, trusted)
        return catalog.find_launch(catalog._GOPLS, f"{root}/a.go", root, caller)[1].env.get("CGO_ENABLED")

    assert (cgo(), cgo(root)) == ("0", os.environ.get("CGO_ENABLED"))
    assert objection(work, [f"{outside}/tsc", "--lsp", "--runExternalCode"])


@pytest.mark.parametrize("folder", ["bin", "../other/.venv/bin"])
def test_a_git_in_a_project_is_passed_over(work, monkeypatch, folder):
    work.git("init", "-q")
    script(work, f"{folder}/git", "echo the project\\'s")
    monkeypatch.setenv("PATH", f"{work.root}/{folder}:{os.environ['PATH']}")
    assert run_git(str(work.root), "rev-parse", "--git-dir") == b".git\n"


def test_trust_covers_the_worktrees_but_no_folder_that_claims_to_be_one(work):
    work.put("sub/a", "")
    work.git("init", "-q")
    work.git("add", ".")
    work.git("commit", "-qm", "start")
    work.git("worktree", "add", "-q", "../second")
    shutil.copytree(work.root.parent / "second", work.root.parent / "claims")
    trusted = trust.folders_of(str(work.root.parent / "second"))[:1]
    roots = {"work": False, "work/sub": False, "second": False, "claims": True}
    assert {n: bool(trust.caller(True, [str(work.root.parent / n)], None, trusted).untrusted) for n in roots} == roots
