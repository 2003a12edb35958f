"""With TypeScript's real `tsc --lsp`."""

import pytest

from support.formatters import script
from support.servers import agent, numbers, places, running_in
from support.waiting import until

OPTIONS = '"compilerOptions": {"strict": true, "lib": ["es5"], "paths": {"@/*": ["./src/*"]}}'
FILES = {
    "tsconfig.json": f'{{{OPTIONS}, "include": ["src"]}}',
    "src/lib.ts": 'export function wrap(text: string) {\n  return text\n}\nexport const broken: number = ""\n',
    "src/index.ts": 'export * from "./lib.js"\n',
    "src/ui/app.ts": 'import { wrap } from ".."\nexport const tools = { wrap, a: wrap("a") }\n',
    "src/aliased.ts": 'import { wrap } from "@/lib"\nwrap("b")\n',
    "test/tsconfig.json": f"{{{OPTIONS}}}",
    "test/lib.test.ts": 'import { wrap } from "../src/lib"\nwrap("c")\n',
}
USES = [("src/aliased.ts", 2), ("src/ui/app.ts", 2), ("test/lib.test.ts", 2)]


@pytest.fixture
def client(daemon, work):
    for name, text in FILES.items():
        work.put(name, text)
    return agent(daemon, work, "tsc")


def test_new_errors_are_found_through_re_exports_aliases_and_a_second_project(client):
    edit = {"path": "src/lib.ts", "old_string": "text: string", "check": True}
    assert places(client.edit(**edit, new_string="text: number", dry_run=True)["check"]) == USES
    assert places(client.edit(**edit, new_string="\ntext: string")["check"]) == []
    assert places(client.edit(**edit, new_string="text: number")["check"]) == USES
    assert places(client.check()) == USES


def test_a_file_in_two_projects_is_judged_by_the_nearer_one(daemon, work):
    work.put("tsconfig.json", '{"compilerOptions": {"strict": false, "lib": ["es5"]}}')
    work.put("lib.ts", "export declare const title: string\n")
    work.put("strict/tsconfig.json", f"{{{OPTIONS}}}")
    work.put("strict/app.ts", 'import { title } from "../lib"\nexport const size = title.length\n')
    edit = {"path": "lib.ts", "old_string": "string", "new_string": "string | null", "check": True}
    assert places(agent(daemon, work, "tsc").edit(**edit)["check"]) == [("strict/app.ts", 2)]


def test_files_that_come_go_and_are_global(client, work):
    work.put("src/env.d.ts", "declare const DEBUG: boolean\n")
    assert (
        places(client.write(path="src/a.ts", content="export const on: boolean = DEBUG\n", check=True)["check"]) == []
    )
    edit = client.edit(path="src/env.d.ts", old_string="boolean", new_string="string", check=True)
    assert places(edit["check"]) == [("src/a.ts", 1)]
    for dry_run in (True, False):
        reply = client.apply(ops=[{"op": "delete", "path": "src/index.ts"}], check=True, dry_run=dry_run)
        assert places(reply["check"]) == [("src/ui/app.ts", 1)]


def test_a_rename_reaches_a_second_project_and_keeps_a_shorthand_property(client, work):
    assert "test/lib.test.ts" in numbers(client.references(path="src/lib.ts", symbol="wrap")["files"])
    reply = client.rename(path="test/lib.test.ts", symbol="wrap", new_name="$clip")
    assert work.text("test/lib.test.ts") == FILES["test/lib.test.ts"].replace("wrap", "$clip")
    assert work.text("src/ui/app.ts").endswith('{ wrap: $clip, a: $clip("a") }\n')
    assert (numbers(reply["leftovers"]), places(reply["check"])) == ({"src/ui/app.ts": [2]}, [])


def test_the_projects_older_typescript_is_passed_over(daemon, client, work):
    work.put(".gitignore", "node_modules\n")
    work.put("node_modules/typescript/package.json", '{"name": "typescript", "version": "5.9.3"}')
    script(work, "node_modules/.bin/tsc", "exit 1")
    bare = daemon.client(work.root, path_env="/nowhere")
    assert "TypeScript 7" in bare.refused("unavailable", "references", path="src/lib.ts", symbol="wrap").message
    assert client.references(path="src/lib.ts", symbol="wrap")["complete"]


def test_no_process_outlives_a_killed_daemon(own_daemon, work):
    work.put("a.ts", "export const a = 1\n")
    agent(own_daemon.start(), work, "tsc").references(path="a.ts", symbol="a")
    assert running_in(work.root)
    own_daemon.process.kill()
    until(lambda: not running_in(work.root))


@pytest.mark.parametrize("path", ["price.ts", "index.ts", "till.ts"])
def test_a_rename_goes_through_re_exports(daemon, work, path):
    files = {
        "price.ts": "function gross(n: number) { return n }\nexport { gross }\n",
        "inner.ts": "import { gross } from './price'\nexport { gross }\n",
        "index.ts": "export { gross } from './inner'\nexport { gross as total } from './price'\n",
        "till.ts": "import { gross, total } from './index'\ngross(total(1))\n",
        "all.ts": "import * as all from './index'\nall.gross(1)\n",
    }
    for name, text in {**files, "tsconfig.json": f"{{{OPTIONS}}}"}.items():
        work.put(name, text)
    reply = agent(daemon, work, "tsc").rename(path=path, symbol="gross", line=1, new_name="net")
    assert {name: work.text(name) for name in files} == {n: text.replace("gross", "net") for n, text in files.items()}
    assert (places(reply["check"]), "warning" in reply) == ([], False)


def test_components_that_tsc_does_not_read_are_named(client, work):
    work.put("src/Till.vue", '<script setup lang="ts">\nimport { wrap } from "./index"\n</script>\n')
    work.put("src/Plain.svelte", "<p>Hello</p>\n")
    reply = client.references(path="src/lib.ts", symbol="wrap")
    assert (reply["complete"], reply["unchecked"]) == (False, ["src/Till.vue"])
    check = client.edit(path="src/lib.ts", old_string="text: string", new_string="text: any", check=True)["check"]
    assert (check["status"], check["unchecked"]) == ("no_server", ["src/Till.vue"])
    assert places(client.edit(path="src/aliased.ts", old_string='"b"', new_string='"c"', check=True)["check"]) == []
    assert "src/Till.vue:2" in client.rename(path="src/lib.ts", symbol="wrap", new_name="clip")["warning"]


def test_a_rename_goes_through_an_export_that_makes_the_name(client, work):
    files = {
        "src/card.ts": "export default function Card() {}\n",
        "src/all.ts": 'export { default as Card } from "./card"\n',
        "src/page.ts": 'import { Card } from "./all"\nCard()\n',
    }
    for name, text in files.items():
        work.put(name, text)
    client.rename(path="src/page.ts", symbol="Card", line=2, new_name="Tile")
    assert {name: work.text(name) for name in files} == {n: text.replace("Card", "Tile") for n, text in files.items()}


def test_references_miss_no_use_outside_the_project_or_on_an_untyped_value(client, work):
    work.put("tool.js", 'const { wrap } = require("./src/lib")\nwrap("a")\n')
    work.put("src/loose.ts", "export const f = (lib: any) => lib.wrap()\n")
    reply = client.references(path="src/lib.ts", symbol="wrap")
    assert (numbers(reply["files"])["tool.js"], reply["complete"]) == ([1, 2], False)
    assert reply["unchecked"] == ["src/loose.ts"]
