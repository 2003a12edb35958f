"""`editd mcp`, through the official SDK's own client."""

import contextlib
import json
import re
from pathlib import Path

import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp_types.version import KNOWN_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS
from PIL import Image

from editd.protocol.declare import fields
from editd.protocol.methods import METHODS, TOOLSETS
from support.daemon import EDITD
from support.work import numbered

TEXT = numbered(60)
REVISIONS = {"handshake": "legacy", "stateless": "2026-07-28"}


@pytest.fixture(params=REVISIONS)
def host(request, daemon, work):
    @contextlib.asynccontextmanager
    async def connect(*options):
        relay = StdioServerParameters(command=EDITD, args=["mcp", *options], env=daemon.env, cwd=work.root)
        async with Client(relay, mode=REVISIONS[request.param]) as client:
            yield client

    return connect


def parts(block):
    head, _, text = block.text.partition("\n")
    return json.loads(head), text


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.structured_content is None
    head, text = parts(result.content[0])
    return {**head, "text": text, "is_error": result.is_error}


async def test_text_follows_its_header_verbatim(host, work):
    work.put("a", 'say "hi"\\\r\n')
    async with host() as client:
        for _ in range(2):
            read = await call(client, "read", path="a")
            assert (read["text"], "content" in read, read["is_error"]) == ('say "hi"\\\r\n', False, False)
        edit = await call(client, "edit", path="a", old_string="hi", new_string="ho", show_diff="true")
        assert edit["text"].startswith("--- a/a\n")


@pytest.mark.parametrize("revision", KNOWN_PROTOCOL_VERSIONS)
async def test_the_sdks_client_works_in_every_revision(daemon, work, monkeypatch, revision):
    monkeypatch.setattr("mcp.client.session.LATEST_HANDSHAKE_VERSION", revision)
    relay = StdioServerParameters(command=EDITD, args=["mcp"], env=daemon.env, cwd=work.root)
    async with Client(relay, mode="auto" if revision in MODERN_PROTOCOL_VERSIONS else "legacy") as client:
        assert client.protocol_version == revision
        assert len((await client.list_tools()).tools) == len(TOOLSETS["default"])
        await call(client, "write", path="a", content=TEXT)
        assert (await call(client, "read", path="a"))["text"] == TEXT


async def test_a_refusal_is_a_result_that_leads_on(host, other, work):
    work.put("a", TEXT)
    work.put("b", "")
    async with host("--name", "scribe") as client:
        claim = (await call(client, "read", path="a"))["content_hash"]
        other.edit(path="a", old_string="0007", new_string="seven")
        assert (await call(client, "read", path="b"))["stale_files"] == ["a"]
        refusal = await call(client, "write", path="a", content="x", known_hash=claim)
        assert (refusal["is_error"], refusal["kind"], "stale_files" in refusal) == (True, "stale", False)
        assert "+line seven" in refusal["text"]
        await call(client, "write", path="a", content="x", known_hash=refusal["content_hash"])
        assert other.history()["entries"][0]["by"].startswith("scribe-")


async def test_an_unknown_tool_is_a_protocol_error(host):
    async with host() as client:
        for name, is_near in (("shutdown", False), ("reed", True)):
            with pytest.raises(MCPError) as caught:
                await client.call_tool(name, {})
            assert (caught.value.code, "Did you mean read?" in caught.value.message) == (-32602, is_near)
        assert not (await call(client, "changes"))["is_error"]


async def test_batches_and_images_have_blocks_of_their_own(host, work):
    work.put("a", "1\n")
    for name in ("b.gif", "c.bmp"):
        Image.new("RGB", (3, 2)).save(work.root / name)
    async with host() as client:
        skipped, file = map(parts, (await client.call_tool("batch_read", {"paths": ["a", "missing"]})).content)
        assert (skipped[0]["skipped"], file[1]) == ([{"path": "missing", "reason": "not_found"}], "1\n")
        (image,) = (await client.call_tool("read_image", {"path": "b.gif"})).content
        assert (image.type, image.mime_type) == ("image", "image/gif")
        image, note = (await client.call_tool("read_image", {"path": "c.bmp"})).content
        assert (image.mime_type, "image/bmp of 3x2" in parts(note)[0]["hint"]) == ("image/png", True)


async def test_options_choose_the_tools_and_the_page_size(host, work):
    work.put("a", TEXT)
    async with host("--tools", "text,read", "--max-size", "100") as client:
        names = [tool.name for tool in (await client.list_tools()).tools]
        assert names == ["read_text_file", "str_replace_in_text_file", "write_text_file", "read"]
        assert len((await call(client, "read_text_file", file_path="a"))["text"]) <= 100
        assert (await call(client, "read", path="a", max_size=9999))["text"] == TEXT


async def test_schemas_are_flat_and_follow_the_declarations(host):
    async with host("--tools", "all") as client:
        tools = (await client.list_tools()).tools
    assert len(tools) == len(TOOLSETS["all"])
    for tool in tools:
        assert tool.annotations.open_world_hint is False
        schema = tool.input_schema
        assert list(schema["properties"]) == [f.name for f in fields(METHODS[tool.name].params).values() if f.is_listed]
        assert all(isinstance(each["type"], str) for each in schema["properties"].values())
        assert not any(word in json.dumps(schema) for word in ("anyOf", "oneOf", "$ref"))


async def test_calls_written_for_semantic_cache_mcp_work(host, work):
    """Its version 0.7 takes lists and maps as text, and "" for none."""
    work.put("src/auth/login.py", "def check():\n    return 1\n")
    login, preview = "src/auth/login.py", {"dry_run": True, "auto_format": False, "show_diff": True, "known_hash": None}
    calls = [
        ("warm", {"paths": "src/**/*.py, README.md", "max_files": 200}),
        ("read", {"abs_path": str(work.root / login), "max_size": 100000, "offset": 0, "limit": 1, "outline": False}),
        ("batch_read", {"paths": json.dumps([login]), "priority": "", "known_hashes": ""}),
        ("batch_read", {"paths": f"{login},src/*", "known_hashes": json.dumps({login: "0" * 16})}),
        ("grep", {"q": "check", "path": "auth/login.py", "fixed_string": True, "output": "count"}),
        ("glob", {"query": "**/*.py", "directory": ".", "cached_only": True}),
        ("search", {"query": "check", "k": 10, "directory": None, "show_preview": False}),
        ("edit_preview", {"filename": login, "old_string": "1"}),
        ("edit", {"file": login, "old_string": None, "new_string": "", "start_line": 2, "end_line": 2, **preview}),
        ("batch_edit", {"filepath": login, "edits": '[{"old": "1", "new": "2"}, [null, "def f():", 1, 1]]', **preview}),
        ("write", {"path": login, "content": "\n", "append": True, "create_parents": True, **preview}),
        ("delete", {"path": login, "dry_run": True}),
    ]
    async with host("--tools", "all") as client:
        for tool, arguments in calls:
            result = await client.call_tool(tool, arguments)
            assert not result.is_error, result.content[0].text
            assert parts(result.content[-1])[0].get("files") == 1 or login in result.content[-1].text, tool


def test_the_doc_lists_each_toolset():
    rows = dict(
        re.findall(
            r"(?m)^\| `(default|text|all)` \|(.*)", (Path(__file__).parents[2] / "docs/reference/mcp.md").read_text()
        )
    )
    listed = {toolset: set(re.findall(r"`(\w+)`", row)) for toolset, row in rows.items()}
    listed["all"] |= listed["default"] | listed["text"]
    assert listed == {toolset: {method.name for method in methods} for toolset, methods in TOOLSETS.items()}
