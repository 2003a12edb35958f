"""Which TypeScript files are asked about. Too few would make a check wrong, and too many only slow."""

import pytest

from editd.service.language.imports import affected, imports_in, python_importers

MODULE = "\nexport {}\n"


def others_affected(work, changed, files):
    texts = {f"{work.root}/{name}": imports_in(text.encode()) for name, text in files.items()}
    near, far = affected([f"{work.root}/{changed}"], texts)
    return {real.removeprefix(f"{work.root}/") for real in near | far} - {changed}


@pytest.mark.parametrize(
    "statement",
    [
        'import { a } from "./lib/url"',
        "import type {\n  A,\n} from './lib/url.js'",
        'import\n  * as all from "./lib/url"',
        'export * from"./lib/../lib/url.ts"',
        'import "./lib/url"',
        "const lazy = () => import(/* chunk */ `./lib/url`)",
        'import url = require("./lib/url")',
        '/// <reference path="lib/url.ts" />',
        '/** @type {import("./lib/url").A} */',
        '/**\n * @param {import("./lib/url").A} a\n */',
        'import { a } from "@/lib/url"',
        'import { a } from "#alias"',
        'import { a } from "./lib"',
        'import { a } from "linked"',
    ],
)
def test_each_form_of_import_is_followed(work, statement):
    work.put("lib/package.json", "{}")
    (work.root / "node_modules").mkdir()
    (work.root / "node_modules/linked").symlink_to("../lib")
    files = {"lib/url.ts": MODULE, "app.ts": statement + MODULE, "main.ts": 'import "./app"', "apart.ts": MODULE}
    assert others_affected(work, "lib/url.ts", files) == {"app.ts", "main.ts"}


def test_packages_styles_comments_and_namesakes_are_no_dependency(work):
    work.put("node_modules/@scope/url/index.js", "")
    app = 'import "@scope/url/sub"\nimport "node:url"\nimport "./url.css"\n// import "./url"\nBuffer.from("url")'
    files = {"url.ts": MODULE, "url.test.ts": MODULE, "app.ts": app, "user.ts": 'import "./url"'}
    assert others_affected(work, "url.ts", files) == {"user.ts"}
    assert others_affected(work, "url.test.ts", files) == set()


def test_a_global_declaration_affects_every_file(work):
    files = {
        "a.ts": MODULE,
        "b.ts": 'import "./a"\ndeclare global {}',
        "env.d.ts": "declare const x: 1",
        "c.ts": MODULE,
    }
    for changed in ("a.ts", "b.ts", "env.d.ts"):
        assert others_affected(work, changed, files) == files.keys() - {changed}
    assert others_affected(work, "c.ts", files) == set()


@pytest.mark.parametrize(
    ("statement", "reaches"),
    [
        ("import pkg.lib as other", True),
        ("from . import (  # :)\n    a,\n    lib,\n)", True),
        ("from pkg import a, \\\n    lib", True),
        ("if a: from .lib import *", True),
        ("def f():\n    import pkg", True),
        ("from . import wrap", True),
        ("import os  # lib\nlib = 1", False),
    ],
)
def test_which_python_files_may_import_a_changed_one(statement, reaches):
    bodies = {"/pkg/lib.py": b"", "/pkg/__init__.py": b"from .lib import wrap", "/pkg/app.py": statement.encode()}
    assert ("/pkg/app.py" in python_importers(["/pkg/lib.py"], bodies)) == reaches
