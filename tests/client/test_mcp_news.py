"""What an MCP result says of others' changes, and its compact form."""

import json

import pytest

from support.work import numbered

TEXT = numbered(30)


@pytest.fixture
def host(relay, daemon, work):
    work.put("a", TEXT)
    work.put("b", "")
    return relay(daemon).initialize()


def news(host):
    result = host.tool("read", path="b")
    assert result.get("stale_files", []) == [item["path"] for item in result.get("news", [])]
    return result.get("news", [])


def test_news_names_the_author_and_the_change_once_and_lifts_no_guard(host, other):
    host.tool("read", path="a")
    other.edit(path="a", old_string="0007", new_string="seven")
    other.edit(path="a", old_string="0020", new_string="twenty")
    (item,) = news(host)
    assert (item["path"], item["by"], item["diff"].count("\n+line")) == ("a", other.name, 2)
    other.edit(path="a", old_string="0008", new_string="eight")
    assert news(host) == []
    assert host.tool("write", path="a", content="")["kind"] == "stale"
    host.tool("read", path="a")
    other.edit(path="a", old_string="0009", new_string="nine")
    assert news(host)[0]["diff"].count("\n+line") == 1


def test_a_file_that_has_its_old_bytes_again_is_no_news_until_it_changes_again(host, other):
    host.tool("read", path="a")
    other.edit(path="a", old_string="0007", new_string="seven")
    other.undo()
    assert news(host) == []
    other.delete(path="a")
    assert news(host) == [{"path": "a", "by": other.name, "deleted": True}]


@pytest.mark.parametrize("tool", ["read", "read_text_file"])
def test_a_change_that_is_made_undone_and_made_again_is_news_again(relay, daemon, other, work, tool):
    work.put("a", TEXT)
    host = relay(daemon, "--tools", "all").initialize()
    for _ in range(3):
        host.tool(tool, path="a")
        other.edit(path="a", old_string="0007", new_string="seven")
        assert host.tool("stats")["stale_files"] == ["a"]
        other.undo()


def test_another_programs_change_is_news_in_the_very_next_result(host, work):
    for number in range(20):
        host.tool("read", path="a")
        work.put("a", f"{TEXT}{number}\n")
        (item,) = news(host)
        assert (item["by"], item["diff"].endswith(f"+{number}\n")) == ("disk", True)


def test_own_changes_and_files_that_were_only_found_are_no_news(host, other):
    host.tool("grep", pattern="line")
    other.edit(path="a", old_string="0007", new_string="seven")
    host.tool("write", path="c", content="mine")
    host.tool("undo")
    assert news(host) == []


def test_a_result_that_brings_a_files_hash_has_no_news_of_it(host, other):
    host.tool("read", path="a")
    other.edit(path="a", old_string="0007", new_string="seven")
    assert "news" not in host.tool("read", path="a", limit=1)
    assert news(host) == []


def test_an_outlines_hash_going_stale_is_news(host, other, work):
    work.put("a.py", "def f(): ...\n")
    host.tool("read", path="a.py", outline=True)
    other.edit(path="a.py", old_string="f()", new_string="g()")
    assert [item["path"] for item in news(host)] == ["a.py"]


def test_the_text_toolset_hears_who_was_before_its_own_edit(relay, daemon, other, work):
    work.put("a", TEXT)
    host = relay(daemon, "--tools", "text").initialize()
    host.tool("read_text_file", file_path="a")
    other.edit(path="a", old_string="0007", new_string="seven")
    (item,) = host.tool("str_replace_in_text_file", file_path="a", old_str="0020", new_str="twenty")["news"]
    assert (item["by"], item["diff"].count("\n+line")) == (other.name, 1)
    assert "news" not in host.tool("str_replace_in_text_file", file_path="a", old_str="0021", new_str="x")


def test_much_news_comes_in_parts_with_few_diffs(host, other, work):
    names = [f"src/{number:03}" for number in range(130)]
    for name in names:
        work.put(name, "one\n")
    host.tool("batch_read", paths=["src"])
    other.apply(
        ops=[{"op": "write", "path": name, "content": TEXT * 3 if name == names[0] else "two\n"} for name in names]
    )
    first, second = news(host), news(host)
    assert (len(first), sorted(item["path"] for item in first + second), news(host)) == (100, names, [])
    assert "diff" not in next(item for item in first if item["path"] == names[0])
    assert 1900 < sum(len(item.get("diff", "")) for item in first) <= 2000


def test_news_that_has_no_room_waits(relay, daemon, other, work):
    names = [f"{'long' * 20}{number}" for number in range(9)]
    for name in (*names, "b"):
        work.put(name, "")
    work.put("big", numbered(999))
    host = relay(daemon, "--max-size", "4000").initialize()
    host.tool("batch_read", paths=names)
    other.apply(ops=[{"op": "delete", "path": name} for name in names])
    result = host.call("tools/call", name="read", arguments={"path": "big"})
    assert len(result["content"][0]["text"]) <= 4000
    assert sorted(item["path"] for item in host.unpacked(result).get("news", []) + news(host)) == names


def test_compact_lists_are_plain_lines(relay, daemon, work):
    work.put("a.py", 'class A:\n    def f(self):\n        say("hi")\n')
    work.put("odd\nname", "say\n")
    host = relay(daemon, "--compact").initialize()
    odd = json.dumps("odd\nname")
    found = host.tool("grep", pattern="say", context_lines=1)
    assert found["text"] == f'a.py\n2-    def f(self):\n3:        say("hi")\n\n{odd}\n1:say\n\n'
    assert (found["total_matches"], "files" in found) == (2, False)
    assert host.tool("grep", pattern="say", output="count")["text"] == f"a.py:1\n{odd}:1\n"
    assert host.tool("grep", pattern="say", output="paths")["text"] == f"a.py\n{odd}\n"
    assert host.tool("glob", pattern="*")["text"] == f"a.py\n{odd}\n"
    assert host.tool("read", path="a.py", outline=True)["text"] == "1-3 class A\n2-3 method A.f\n"
    edit = host.tool("batch_edit", path="a.py", edits=[["hi", "ho"]])
    assert edit["succeeded"] == 1 and not edit.keys() & {"diff_state", "failed", "failures"}


def test_calls_on_one_file_keep_their_order_under_any_name_for_it(relay, own_daemon, work):
    file = work.put("a.slow", "one\n")
    host = relay(own_daemon.configure('[format]\n"*.slow" = ["sh", "-c", "sleep 0.2; cat"]\n').start()).initialize()
    edit = host.send_tool("edit", filePath=file.as_uri(), oldString="one", newString="two", auto_format=True)
    host.send_tool("read", abs_path="a.slow", wait_for_previous=False)
    assert (host.receive()["id"], host.unpacked(host.receive()["result"])["text"]) == (edit, "two\n")


@pytest.mark.parametrize("first_read", [{}, {"outline": True}, {"limit": 1}])
def test_an_agents_own_change_is_never_news(host, work, first_read):
    work.put("c.py", "a = 1\nb = 1\n")
    calls = [
        ("replace", {"pattern": "a = 1", "replacement": "a = 2"}),
        ("undo", {}),
        ("apply", {"ops": [{"op": "move", "path": "c.py", "to": "d.py"}]}),
        ("undo", {}),
        ("delete", {"path": "c.py"}),
        ("undo", {}),
    ]
    for tool, arguments in calls:
        host.tool("read", path="c.py", **first_read)
        assert "news" not in host.tool(tool, **arguments), tool
        assert news(host) == [], tool


def test_each_hash_of_a_part_can_be_passed_back(host):
    part = host.tool("read", path="a", limit=3)
    assert host.tool("read", path="a", limit=3, known_hash=part["coverage_token"])["unchanged"]
    edit = host.tool("edit", path="a", start_line=1, end_line=1, new_string="x", known_hash=part["coverage_token"])
    assert host.tool("edit", path="a", start_line=2, end_line=2, known_hash=edit["file_hash"])["status"] == "edited"
