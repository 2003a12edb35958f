import pytest

from editd.protocol import params
from editd.protocol.arguments import parse
from editd.protocol.errors import Refusal


def refused(record, **given):
    with pytest.raises(Refusal) as caught:
        parse(record, given, 10)
    return caught.value


def test_booleans_and_numbers_may_be_text():
    edit = parse(params.Edit, {"path": "a", "replace_all": "true", "dry_run": "False", "start_line": "12"}, 10)
    assert (edit.replace_all, edit.dry_run, edit.start_line) == (True, False, 12)


def test_null_and_blank_mean_not_given_except_for_text_to_be_written():
    write = parse(params.Write, {"path": "a", "content": "", "overwrite": "", "known_hash": None, "on_stale": ""}, 10)
    assert (write.content, write.overwrite, write.known_hash, write.on_stale) == ("", True, None, "reject")


@pytest.mark.parametrize("text", ['{"a":  1}', "[1]", "true", "12", "null", " x\\n ", '"q"'])
def test_text_stays_text(text):
    edit = parse(params.BatchEdit, {"path": text, "edits": [[text, text]]}, 10)
    assert (edit.path, edit.edits[0].old_string, edit.edits[0].new_string) == (text, text, text)


@pytest.mark.parametrize(
    ("given", "meant"), [("a", ["a"]), ('["a", "b"]', ["a", "b"]), ("[id]", ["[id]"]), ("[1]", ["[1]"]), ("12", ["12"])]
)
def test_one_path_stands_for_a_list(given, meant):
    assert parse(params.Paths, {"paths": given}, 10).paths == meant


@pytest.mark.parametrize("value", [True, 1.5, "x", [1], "1e999", "NaN", -1])
def test_a_wrong_number_names_its_parameter(value):
    assert "offset" in refused(params.Read, path="a", offset=value).message


def test_a_value_that_is_not_text_is_never_written():
    assert refused(params.Write, path="a", content={"a": 1}).kind == "invalid_params"
    assert refused(params.Write, path="a", content=None).kind == "invalid_params"


@pytest.mark.parametrize(("given", "meant"), [("new_str", "new_string"), ("paht", "path"), ("dryRun", "dry_run")])
def test_an_unknown_parameter_names_the_nearest(given, meant):
    assert f"mean {meant}?" in refused(params.Edit, **{given: None}).message


def test_a_misspelt_key_in_an_entry_is_refused_rather_than_taken_for_a_deletion():
    refusal = refused(params.BatchEdit, path="a", edits=[["a", "b"], {"old_string": "x", "new_str": "y"}])
    assert (refusal.data["index"], "new_string" in refusal.message) == (1, True)


def test_too_many_entries_are_too_large():
    assert refused(params.Paths, paths=["a"] * 11).kind == "too_large"


@pytest.mark.parametrize("name", ["-n", "type", "zebra", "x"])
def test_a_name_that_is_not_near_gets_only_the_list(name):
    message = refused(params.Grep, pattern="x", **{name: 1}).message
    assert "mean" not in message and "context_lines" in message


def test_a_name_with_another_meaning_is_refused_with_its_counterpart():
    assert "Use offset." in refused(params.Read, path="a", start_line=3).message


@pytest.mark.parametrize("alias", ["file_path", "filePath", "abs_path", "file", "filename", "filepath"])
def test_other_tools_names_for_a_path_count_everywhere(alias):
    assert parse(params.Read, {alias: "a"}, 10).path == "a"
    assert parse(params.ReadTextFile, {alias: "a"}, 10).file_path == "a"
    assert parse(params.Apply, {"ops": [{"op": "delete", alias: "a"}]}, 10).ops[0].params.path == "a"


def test_an_edit_may_be_written_for_opencode():
    given = {"oldString": "x", "newString": "", "replaceAll": "true"}
    expected = {"old_string": "x", "new_string": "", "replace_all": True}
    assert vars(parse(params.Edit, {"filePath": "a", **given}, 10)) == {"path": "a", **expected}
    assert vars(parse(params.BatchEdit, {"path": "a", "edits": [given]}, 10).edits[0]) == expected


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ({"-i": True}, {"case_sensitive": False}),
        ({"-i": "false"}, {"case_sensitive": True}),
        ({"-i": None, "-C": ""}, {}),
        ({"-C": "2"}, {"context_lines": 2}),
        ({"output_mode": "files_with_matches"}, {"output": "paths"}),
        ({"output_mode": "content"}, {"output": "matches"}),
        ({"output_mode": "count"}, {"output": "count"}),
        ({"wait_for_previous": True}, {}),
    ],
)
def test_a_grep_may_be_written_for_another_tool(given, meant):
    assert vars(parse(params.Grep, {"q": "x", **given}, 10)) == {"pattern": "x", **meant}


def test_a_methods_own_name_is_never_an_alias():
    assert vars(parse(params.Search, {"query": "x"}, 10)) == {"query": "x"}
    assert vars(parse(params.Glob, {"query": "*", "path": "src"}, 10)) == {"pattern": "*", "directory": "src"}


def test_an_alias_that_contradicts_its_parameter_is_refused():
    assert "file_path" in refused(params.Delete, path="a", file_path="b").message
    assert "newString" in refused(params.Edit, path="a", new_string="", newString="b").message
    for given in ({"path": "a", "file_path": "a"}, {"path": "", "file_path": "a"}, {"path": "a", "file_path": None}):
        assert parse(params.Delete, given, 10).path == "a"


def test_the_real_name_wins_over_an_alias_of_semantic_cache_mcp():
    assert parse(params.Read, {"file": "b", "path": "a"}, 10).path == "a"


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("a, b,c,", ["a", "b", "c"]),
        ("*.{ts,js},[a,b].c", ["*.{ts,js}", "[a,b].c"]),
        ("{a,{b,c}}/x, y", ["{a,{b,c}}/x", "y"]),
        ("[id]/a.ts,[id]/b.ts", ["[id]/a.ts", "[id]/b.ts"]),
        (r"a\,b", [r"a\,b"]),
        (" a ", [" a "]),
        (",", [","]),
        ("Smith, J.txt", ["Smith, J.txt"]),
        ('["a,b", "c"]', ["a,b", "c"]),
        (["a,b"], ["a,b"]),
    ],
)
def test_a_string_of_paths_is_split_at_commas_unless_a_file_has_that_name(given, meant):
    assert parse(params.Paths, {"paths": given}, 10, lambda name: name == "Smith, J.txt").paths == meant


def test_too_many_paths_in_one_string_are_too_large():
    with pytest.raises(Refusal, match="limit is 10"):
        parse(params.Paths, {"paths": "a," * 500}, 10, lambda name: False)


def test_the_home_folder_and_uris_are_resolved_in_paths_and_nowhere_else(monkeypatch):
    monkeypatch.setenv("HOME", "/home/me")
    given = {"paths": ["~/*.py", "file:///a%20b/%FF#?", "~", "~b/c"], "known_hashes": {"file://localhost/a": "1"}}
    read = parse(params.BatchRead, given, 10)
    assert (read.paths, read.known_hashes) == (["/home/me/*.py", "/a b/\udcff#?", "~", "~b/c"], {"/a": "1"})
    assert parse(params.Glob, {"pattern": "~/*"}, 10).pattern == "/home/me/*"
    assert parse(params.Grep, {"pattern": "~/*"}, 10).pattern == "~/*"
    assert parse(params.Write, {"path": "a", "content": "file:///a"}, 10).content == "file:///a"


@pytest.mark.parametrize("uri", ["file://elsewhere/a", "file://a.txt", "file://"])
def test_a_uri_of_no_local_file_is_refused(uri):
    assert "file:///" in refused(params.Read, path=uri).message
