import asyncio
from pathlib import Path

import pytest

from editd.protocol.settings import Format
from editd.system.formatters import FormatError, format_text
from editd.system.trust import Caller
from support.formatters import PATH, require, script
from support.waiting import until


async def formatted(work, name, text, path=PATH, **settings):
    caller = Caller(is_agent=False, untrusted=(), path=path)
    return (
        await format_text(str(work.root / name), str(work.root), text.encode(), caller, Format(**settings))
    ).decode()


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


async def test_ruff_follows_the_project_and_keeps_an_unused_import(work):
    work.put("pyproject.toml", '[tool.ruff]\nfix = true\n[tool.ruff.format]\nquote-style = "single"\n')
    assert await formatted(work, "new/folder/a.py", 'import os\nx="é"\n') == "import os\n\nx = 'é'\n"
    assert work.names() == ["pyproject.toml"]


async def test_a_file_that_the_project_excludes_stays_as_it_is(work):
    work.put("ruff.toml", 'exclude = ["made.py"]\n')
    assert await formatted(work, "made.py", "x=1\n") == "x=1\n"


async def test_prettier_follows_the_project(work):
    require("prettier")
    work.put(".prettierrc", '{"semi": false}')
    assert await formatted(work, "a b;$(c).ts", "let  x:number=1;\n", timeout_s=60) == "let x: number = 1\n"
    work.put(".prettierignore", "made/\n")
    work.put("made/a.js", "")
    assert await formatted(work, "made/a.js", "let  x=1\n", timeout_s=60) == "let  x=1\n"


async def test_a_failure_quotes_the_formatter(work):
    with pytest.raises(FormatError, match=r"ruff failed.*a\.py"):
        await formatted(work, "a.py", "x = = 1\n")


async def test_the_projects_own_program_comes_before_path(work):
    script(work, "web/node_modules/.bin/prettier", "echo local")
    assert await formatted(work, "web/src/a.js", "x\n") == "local\n"


async def test_a_program_above_the_root_is_not_run(work):
    script(work, "../node_modules/.bin/prettier", "echo stranger")
    with pytest.raises(FormatError, match="prettier was found neither"):
        await formatted(work, "a.js", "x\n", path=".:node_modules/.bin")


async def test_a_project_set_up_for_black_gets_black(work):
    for name in ("ruff", "black"):
        script(work, f".venv/bin/{name}", f"echo {name}")
    assert await formatted(work, "a.py", "x\n") == "ruff\n"
    work.put("pyproject.toml", "[tool.black]\n")
    assert await formatted(work, "a.py", "x\n") == "black\n"


async def test_rustfmt_is_told_the_edition(work):
    script(work, "bin/rustfmt", 'echo "$@"')
    work.put("Cargo.toml", '[workspace.package]\nedition = "2024"\n')
    work.put("a/Cargo.toml", "[package]\nedition.workspace = true\n")
    assert (await formatted(work, "a/src/lib.rs", "x", path=str(work.root / "bin"))).endswith("--edition 2024\n")


async def test_settings_override_the_table_and_can_turn_it_off(work):
    assert await formatted(work, "deep/a.py", "x\n", commands={"*.py": ("tr", "x", "y")}) == "y\n"
    with pytest.raises(FormatError, match="turned off"):
        await formatted(work, "a.py", "x\n", enabled=False)


async def test_text_larger_than_a_pipe_goes_through(work):
    text = "line\n" * 500_000
    assert await formatted(work, "a.txt", text, commands={"*": ("cat",)}) == text


@pytest.mark.parametrize(
    ("text", "reason"),
    [("true", "printed nothing"), ("yes", "far more"), (r"printf '\377'", "not UTF-8"), ("echo a; exit 3", "status 3")],
)
async def test_bad_output_is_an_error(work, text, reason):
    with pytest.raises(FormatError, match=reason):
        await formatted(work, "a.txt", "x\n" * 100_000, commands={"*": (script(work, "bad", text),)})


async def test_a_formatter_that_hangs_times_out(work):
    with pytest.raises(FormatError, match="timed out"):
        await formatted(work, "a.txt", "x\n", commands={"*": ("sleep", "600")}, timeout_s=0.05)


async def test_an_abandoned_formatter_is_killed_with_its_children(work):
    hang = script(work, "hang", "sleep 600 & echo $! > new; mv new child; wait")
    task = asyncio.create_task(formatted(work, "a.txt", "x\n", commands={"*": (hang,)}, timeout_s=600))
    await asyncio.to_thread(until, (work.root / "child").exists)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert until(lambda: is_gone(int(work.text("child"))))


async def test_a_child_left_behind_does_not_hold_up_the_result(work):
    assert await formatted(work, "a.txt", "x\n", commands={"*": (script(work, "f", "cat; sleep 600 &"),)}) == "x\n"


@pytest.mark.parametrize(("manifest", "edition"), [("", "2015"), ('edition = "2018"', "2018")])
async def test_a_crate_does_not_inherit_an_edition_unasked(work, manifest, edition):
    script(work, "bin/rustfmt", 'echo "$@"')
    work.put("Cargo.toml", '[workspace.package]\nedition = "2024"\n')
    work.put("a/Cargo.toml", f"[package]\n{manifest}\n")
    assert (await formatted(work, "a/lib.rs", "x", path=str(work.root / "bin"))).endswith(f"--edition {edition}\n")


async def test_a_file_that_shfmt_ignores_stays_as_it_is(work):
    script(work, ".venv/bin/shfmt", '[ "$1" = --apply-ignore ] || echo formatted')
    assert await formatted(work, "a.sh", "x\n") == "x\n"


async def test_an_older_shfmt_still_formats(work):
    refuse = 'echo "flag provided but not defined: -apply-ignore" >&2; exit 2'
    script(work, ".venv/bin/shfmt", f'if [ "$1" = --apply-ignore ]; then {refuse}; fi; echo formatted')
    assert await formatted(work, "a.sh", "x\n") == "formatted\n"


def careless_formatters(work):
    for name in ("clang-format", "prettier", "shfmt"):
        script(work, f".venv/bin/{name}", "echo formatted")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("half.m", "function y = half(x)\n% halve it\ny = x / 2\nend\n"),
        ("octave.m", "# include the mean\ny = mean(x)\n"),
        ("map.mm", '<map version="1.0">\n</map>\n'),
        ("a.hh", "<?hh\nfunction f(): void {}\n"),
        ("entry.h", "#define A 1\n.macro save r\n  push r\n.endm\n"),
        ("robot.proto", "#VRML_SIM R2023 utf8\nPROTO A []\n"),
        ("chart.yaml", "name: {{ .Values.name }}\n"),
        ("page.html", "<p>{% if a %}x{% endif %}</p>\n"),
        ("tiles.tsx", '<tileset name="a">\n</tileset>\n'),
        ("arm.md", ';; Patterns\n(define_insn "*add"\n)\n'),
        ("run.sh", '#!/bin/sh\n# \\\nexec tclsh "$0" "$@"\nputs a\n'),
        ("run.sh", "#!/bin/csh\nset a = 1\n"),
    ],
)
async def test_a_file_that_may_be_in_another_language_is_formatted_only_by_a_setting(work, name, text):
    careless_formatters(work)
    with pytest.raises(FormatError, match="could damage"):
        await formatted(work, name, text)
    assert await formatted(work, name, text, commands={name: ("prettier",)}) == "formatted\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("view.m", '// A view.\n#import "view.h"\n'),
        ("a.c", "struct s a[] = {\n  {{0}},\n  .section = 1,\n};\n"),
        ("ci.yml", 'a: ${{ matrix.os }}\nb: "{{ item }}"\n'),
        ("run.sh", "#!/usr/bin/env bash\nexec true\n"),
        ("page.html", "<style>a { b: c }</style>\n"),
    ],
)
async def test_ordinary_files_are_not_taken_for_others(work, name, text):
    careless_formatters(work)
    assert await formatted(work, name, text) == "formatted\n"
