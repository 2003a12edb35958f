"""Every MCP result fits its host, and what was cut from it does not count as shown."""

import json

import pytest

from editd.protocol.declare import REQUIRED, fields
from editd.protocol.methods import TOOLSETS
from support.work import numbered

SIZE = 4000
CODE = "".join(f"def step_{n}():\n    return 'é \"{n}\"'\n" for n in range(600))
NAMES = [f"src/a_rather_long_name_for_a_folder/module_{n}.py" for n in range(120)]
WORDY = {"dry_run": True, "show_diff": True}
EVERY_RETURN = {"path": "big.py", "old_string": "return", "new_string": "yield", "replace_all": True}

# For each tool, calls that ask for far more than fits.
HUGE_CALLS = {
    "read": [{"path": "big.py", **more} for more in ({}, {"outline": True}, {"line_numbers": True})],
    "batch_read": [{"paths": ["**"]}, {"paths": [f"{name}.missing" for name in NAMES]}],
    "read_image": [{"path": "big.py"}],
    "edit": [EVERY_RETURN | WORDY, EVERY_RETURN | {"replace_all": False}],
    "batch_edit": [{"path": "big.py", "edits": [["step_1(", "x("]] + [["nowhere", ""]] * 200, "partial": True} | WORDY],
    "edit_preview": [{"path": "big.py", "old_string": "return"}],
    "write": [{"path": "big.py", "content": CODE.upper()} | WORDY],
    "delete": [{"path": "x/" * 2000}],
    "apply": [
        {"ops": [{"op": "write", "path": name, "content": CODE[:900]} for name in NAMES]} | WORDY,
        {"ops": [{"op": "edit", "path": name, "old_string": "nowhere"} for name in NAMES]},
    ],
    "grep": [
        {"pattern": "return", "max_matches": 9999, "max_files": 999, "output": output}
        for output in ("matches", "paths", "count")
    ],
    "glob": [{"pattern": "**"}],
    "search": [{"query": "return", "k": 999}],
    "reserve": [{"paths": NAMES}],
    "release": [{}],
    "changes": [{"since": "CLOCK"}],
    "history": [{"limit": 999, "show_diff": True}],
    "undo": [WORDY],
    "read_text_file": [{"file_path": "big.py", "line_range": [1, -1], "include_line_numbers": True}],
    "str_replace_in_text_file": [{"file_path": "big.py", "old_str": "return", "new_str": "yield", "occurrence": -1}],
    "write_text_file": [{"file_path": "new.py", "content": CODE + "("}],
    "warm": [{"paths": ["**"]}],
    "clear": [{}],
    "stats": [{}],
    "replace": [{"pattern": "def", "replacement": "async def"} | WORDY],
    "check": [{}],
    "references": [{"path": "big.py", "symbol": "step_1"}],
    "rename": [{"path": "big.py", "symbol": "step_1", "new_name": "first"} | WORDY],
    "checkpoint": [{}],
    "restore": [{"to": "FIRST"} | WORDY],
    "show": [{"path": "big.py", "at": "0s"}],
    "diff": [{"since": "FIRST"}],
    "blame": [{"path": "big.py"}],
}


def size_of(result):
    return sum(len(block.get("text", "").encode()) for block in result["content"])


def named(host, name):
    host.call("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo={"name": name, "version": "1"})
    return host


@pytest.fixture
def host(relay, daemon):
    return relay(daemon, "--max-size", str(SIZE), "--tools", "all").initialize()


@pytest.mark.parametrize("options", [(), ("--compact",)])
def test_every_tool_fits_with_a_huge_input(relay, daemon, options):
    host = relay(daemon, "--max-size", str(SIZE), "--tools", "all", *options).initialize()
    clock = host.tool("changes")["clock"]
    ops = [{"op": "write", "path": name, "content": CODE[:60]} for name in NAMES]
    first = host.tool("apply", ops=[*ops, {"op": "write", "path": "big.py", "content": CODE}])["change_id"]
    cut = set()
    for method in TOOLSETS["all"]:
        for arguments in HUGE_CALLS[method.name]:
            given = {name: {"CLOCK": clock, "FIRST": first}.get(str(value), value) for name, value in arguments.items()}
            result = host.call("tools/call", name=method.name, arguments=given)
            head = host.unpacked(result)
            assert size_of(result) <= SIZE, (method.name, head)
            assert "Unknown parameter" not in head.get("message", "") and head.get("kind") != "io"
            if head.get("truncated") or head.get("omitted"):
                assert head.get("hint") or head.get("next_offset"), (method.name, head)
                assert size_of(result) > SIZE / 2 or head["isError"], (method.name, head)
                cut.add(method.name)
    assert cut >= {"read", "batch_read", "edit", "batch_edit", "edit_preview", "write", "apply", "grep", "glob"}
    assert cut >= {"reserve", "release", "changes", "history", "undo", "read_text_file", "str_replace_in_text_file"}


def test_no_tool_echoes_a_huge_argument(host):
    for method in TOOLSETS["all"]:
        declared = fields(method.params)
        usual = {name: "a" for name, field in declared.items() if field.default is REQUIRED}
        for name in (*declared, "x" * 50_000):
            result = host.call("tools/call", name=method.name, arguments={**usual, name: "é\n/" * 1300})
            assert size_of(result) <= SIZE, (method.name, name[:50])


@pytest.mark.parametrize(
    ("name", "size"),
    [
        *((name, 30_000) for name in ("claude-code", "codex-mcp-client", "gemini-cli-mcp-client", "opencode")),
        *((name, 18_000) for name in ("copilot-cli", "pi")),
        ("pipeline", 100_000),
        ("x", 1e5),
    ],
)
def test_a_host_that_cuts_results_gets_shorter_ones_under_any_name(relay, daemon, work, name, size):
    work.put("a", numbered(5000))
    host = named(relay(daemon, "--name", "scribe"), name)
    assert 0.95 * size < size_of(host.call("tools/call", name="read", arguments={"path": "a"})) <= size


def test_text_that_the_host_will_cut_is_not_vouched_for(relay, daemon, work):
    host = named(relay(daemon), "claude-code")
    work.put("a", numbered(1400))
    assert "content_hash" in host.tool("read", path="a", max_size=999_999)
    work.put("a", text := numbered(3000))
    read = host.tool("read", path="a", max_size=999_999)
    assert read["text"] == text and not any("hash" in name for name in read)
    assert host.tool("write", path="a", content="")["kind"] == "stale"


@pytest.mark.parametrize("tool", ["read", "read_text_file"])
def test_pages_add_up_to_the_file(host, work, tool):
    work.put("a", text := "x\n" * 3000 + "é" * 5000 + "\nend\n")
    page, pages = {"next_offset": 1}, ""
    while "next_offset" in page:
        start = {"offset": page["next_offset"]} if tool == "read" else {"line_range": [page["next_offset"], -1]}
        page = host.tool(tool, path="a", column=page.get("next_column"), **start)
        pages += page["text"]
    assert pages == text


def test_a_calls_own_max_size_bounds_its_text_or_its_outline(host, work):
    work.put("big.py", CODE)
    host.tool("checkpoint", name="now")
    for tool, point in (("read", {}), ("show", {"at": "now"})):
        assert host.tool(tool, path="big.py", max_size=len(CODE.encode()), **point)["text"] == CODE
    outline = host.call("tools/call", name="read", arguments={"path": "big.py", "outline": True, "max_size": "2000"})
    assert 1500 < size_of(outline) <= 2000


def test_the_parts_of_an_outline_add_up(host, work):
    work.put("big.py", CODE)
    part, names = {"next_offset": 1}, []
    while "next_offset" in part:
        part = host.tool("read", path="big.py", outline=True, offset=part["next_offset"])
        names += [definition["name"] for definition in part["outline"]]
        assert len(names) <= 600
    assert names == [f"step_{n}" for n in range(600)]


def test_an_edits_line_numbers_stop_at_a_thousand(relay, daemon, work):
    work.put("a", "x\n" * 1500)
    edit = relay(daemon).initialize().tool("edit", path="a", old_string="x", new_string="y", replace_all=True)
    assert (edit["replaced"], len(edit["line_numbers"]), edit["omitted"]) == (1500, 1000, {"line_numbers": 500})


def test_a_cut_diff_of_ones_own_change_keeps_the_hash(host):
    written = host.tool("write", path="a", content=CODE, show_diff=True)
    assert written["truncated"] and written["text"].endswith("\n")
    assert host.tool("read", path="a", known_hash=written["content_hash"])["unchanged"]


def test_a_refusal_whose_diff_is_cut_has_no_hash(host, work):
    claim = host.tool("write", path="a", content=numbered(400))["content_hash"]
    work.put("a", numbered(700))
    refusal = host.tool("write", path="a", content="", known_hash=claim)
    assert (refusal["kind"], refusal["truncated"], "content_hash" in refusal) == ("stale", True, False)


@pytest.mark.parametrize("was_read", [True, False])
def test_a_rebase_whose_missed_is_cut_lifts_no_guard(host, client, work, was_read):
    work.put("a", numbered(30))
    claim = host.tool("read", path="a")["content_hash"] if was_read else client.claim("a")
    client.write(path="a", content=numbered(300))
    edit = host.tool("edit", path="a", old_string="0002", new_string="two", known_hash=claim)
    assert edit["rebased"] and not edit.keys() & {"missed", "content_hash"}
    for known_hash in (None, edit["file_hash"]):
        assert host.tool("write", path="a", content="", known_hash=known_hash)["kind"] == "stale"
        assert host.tool("edit", path="a", start_line=9, end_line=9, known_hash=known_hash)["kind"] == "stale"
    assert work.text("a") == numbered(300).replace("0002", "two")


def test_a_file_that_is_cut_from_a_grep_keeps_its_old_line_numbers(host, work):
    for name in NAMES:
        work.put(name, "one\n")
    work.put("z", "one\n")
    host.tool("grep", pattern="one", path="z")
    work.put("z", "zero\none\n")
    assert "z" not in json.dumps(host.tool("grep", pattern="one", max_files=999, max_matches=999)["files"])
    assert host.tool("edit", path="z", start_line=1, end_line=1)["kind"] == "stale"
    host.tool("grep", pattern="one", path="z")
    assert host.tool("edit", path="z", start_line=2, end_line=2)["status"] == "edited"


def test_a_hash_that_was_cut_is_no_claim(relay, daemon, work):
    work.put("a", numbered(3000))
    work.put("b.py", "one\n")
    host = named(relay(daemon), "claude-code")
    host.tool("read", path="a", max_size=999_999)
    host.tool("read", path="b.py", outline=True)
    for name in ("a", "b.py"):
        daemon.client(work.root).write(path=name, content="new\n")
    assert host.tool("changes")["stale_files"] == ["b.py"]


def test_a_cut_reply_takes_nothing_from_a_read_beside_it(host, work):
    for name in (*NAMES, "z"):
        work.put(name, "one\n")
    host.tool("read", path="z")
    work.put("z", "zero\none\n")
    host.send_tool("grep", pattern="one", max_files=999, max_matches=999)
    host.send_tool("read", path="z")
    host.receive(), host.receive()
    assert host.tool("edit", path="z", start_line=2, end_line=2)["status"] == "edited"


def test_a_change_that_is_cut_from_its_reply_is_still_ones_own(host, work):
    applied = host.tool("apply", ops=[{"op": "write", "path": name, "content": "one\n"} for name in NAMES])
    assert NAMES[-1] not in json.dumps(applied)
    work.put(NAMES[-1], "another's\n")
    assert host.tool("write", path=NAMES[-1], content="")["kind"] == "stale"


def test_a_batch_that_the_host_bounds_says_to_ask_again(host, work):
    for name in "ab":
        work.put(name, numbered(100))
    batch = host.tool("batch_read", paths="a,b", max_total_tokens=1_000_000)
    assert batch["skipped"] == [{"path": "b", "reason": "budget"}] and "Ask again" in batch["hint"]


def test_a_cut_list_of_changes_says_that_it_is_incomplete(host, work):
    clock = host.tool("changes")["clock"]
    for name in NAMES:
        work.put(name, "")
    changes = host.tool("changes", since=clock)
    assert changes["reset"] and len(changes["changes"]) + changes["omitted"]["changes"] == len(NAMES)
