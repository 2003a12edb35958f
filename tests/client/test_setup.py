import json
import os
import re
import stat
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from editd_client.install import files, jsonc
from support.daemon import EDITD

USER_FILES = {
    "claude": ".claude.json",
    "codex": ".codex/config.toml",
    "gemini": ".gemini/settings.json",
    "cursor": ".cursor/mcp.json",
}
JSON_LAYOUTS = [
    '{"mcpServers":{"other":{"url":"http://a/*b*/"}},"n":1.10}',
    '{\n\t// é\n\t"mcpServers": {\n\t\t"other": {} // why\n\t\t/* "editd": {} */\n\t}\n}\n',
    '\ufeff{\r\n    "mcpServers": {\r\n        "other": {"args": ["a",],},\r\n    },\r\n}\r\n',
    '{\n  "projects": {"/a": {"mcpServers": {"editd": {}}}},\n  "mcpServers": {}\n}',
]
TOML_LAYOUTS = [
    "",
    '# mine\nmodel = "x" # why\n\n[mcp_servers.other]\ncommand = "o"\n\n# about tui\n[tui]\na = 1\n',
    'model = "x"\r\n[mcp_servers.other]\r\ncommand = "o"\r\n',
    'mcp_servers.other.command = "o"\n',
    'note = """\n[mcp_servers.editd]\nx\n"""\n',
]


@pytest.fixture
def setup(alone, tmp_path):
    """No agent host that is installed on this machine is on its PATH."""
    return lambda *words, **env: alone("setup", *words, env={"PATH": str(tmp_path), **env})


@pytest.fixture
def put(own_daemon):
    def write(host, text):
        path = own_daemon.home / USER_FILES[host]
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


def _entry(path):
    text = path.read_bytes().decode()
    return (
        tomllib.loads(text)["mcp_servers"]["editd"]
        if ".toml" in path.name
        else jsonc.parse(text)["mcpServers"]["editd"]
    )


@pytest.mark.parametrize("host", USER_FILES)
def test_a_new_config_is_private_and_runs_this_editd(setup, own_daemon, host):
    assert setup(host).returncode == 0
    path = own_daemon.home / USER_FILES[host]
    entry = _entry(path)
    assert (entry["command"], entry["args"][0]) == (EDITD, "mcp")
    assert entry["env"]["EDITD_SOCKET"] == str(own_daemon.address)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_only_hosts_that_are_found_are_set_up(setup, own_daemon):
    assert setup().returncode == 1
    (own_daemon.home / ".gemini").mkdir()
    assert setup().returncode == 0
    assert [name for name, path in USER_FILES.items() if (own_daemon.home / path).exists()] == ["gemini"]


def test_a_moved_config_is_followed(setup, tmp_path):
    setup("claude", "codex", CLAUDE_CONFIG_DIR=str(tmp_path), CODEX_HOME=str(tmp_path))
    assert _entry(tmp_path / ".claude.json") and _entry(tmp_path / "config.toml")


def test_a_project_config_names_nothing_of_this_machine(setup, work):
    setup("claude", "codex", "--project", PATH=os.path.dirname(EDITD))
    assert work.names() == [".claude/settings.json", ".codex/config.toml", ".codex/hooks.json", ".mcp.json"]
    assert _entry(work.root / ".mcp.json")["command"] == "editd"
    assert not any(re.search(r"(?<!2>)/\w+/", work.text(name)) for name in work.names())


@pytest.mark.parametrize(
    ("host", "text"), [*(("gemini", t) for t in JSON_LAYOUTS), *(("codex", t) for t in TOML_LAYOUTS)]
)
def test_adding_is_repeatable_and_removing_restores_every_byte(setup, put, host, text):
    path = put(host, text)
    assert b"+" in setup(host, "--dry-run").stdout and path.read_bytes() == text.encode()
    setup(host)
    added = path.read_bytes()
    assert _entry(path)["command"] == EDITD
    assert added.count(b"\r\n") in (0, added.count(b"\n"))
    assert b"already" in setup(host).stdout and path.read_bytes() == added
    setup(host, "--remove")
    assert path.read_bytes() == text.encode()


def test_an_inline_table_of_servers_takes_the_entry(setup, put):
    path = put("codex", 'mcp_servers = { other = { command = "o" } } # why\n')
    setup("codex")
    assert _entry(path)["command"] == EDITD
    setup("codex", "--remove")
    assert tomllib.loads(path.read_text()) == {"mcp_servers": {"other": {"command": "o"}}}
    assert "# why" in path.read_text()


def test_removing_keeps_the_comment_above_the_next_table(setup, put):
    path = put("codex", 'a = 1\n\n[mcp_servers.editd]\ncommand = "editd"\n\n# about tui\n[tui]\n')
    setup("codex", "--remove")
    assert path.read_text() == "a = 1\n\n# about tui\n[tui]\n"


@pytest.mark.parametrize(
    ("host", "text"),
    [
        ("claude", '{"mcpServers": {"editd": {"command": "/gone", /* mine */ "args": ["mcp", "--tools", "all"]}}}'),
        ("codex", '[mcp_servers.editd]\ncommand = "/gone" # mine\nargs = ["mcp", "--tools", "all"]\n'),
    ],
)
def test_an_entry_keeps_its_options_when_its_command_is_renewed(setup, put, host, text):
    path = put(host, text)
    setup(host)
    assert text.replace("/gone", EDITD).removesuffix("}}}") in path.read_text()


def test_an_entry_of_an_earlier_release_gets_the_new_settings(setup, put):
    path = put("codex", '[mcp_servers.editd]\ncommand = "editd"\nargs = ["mcp"]\nenv_vars = ["MINE"]\n')
    setup("codex")
    assert _entry(path)["args"] == ["mcp", "--compact"]
    assert {"MINE", "XDG_RUNTIME_DIR", "XDG_STATE_HOME"} <= set(_entry(path)["env_vars"])


def test_the_time_that_a_user_gives_codexs_servers_is_kept(setup, put):
    path = put("codex", text := "mcp_optional_startup_grace_ms = 10000\n")
    setup("codex")
    setup("codex", "--remove")
    assert path.read_text() == text


def test_an_entry_that_goes_through_ssh_is_kept(setup, put):
    text = '{"mcpServers": {"editd": {"command": "ssh", "args": ["box", "editd mcp"]}}}'
    path = put("claude", text)
    assert setup("claude").returncode == 0 and path.read_text() == text


@pytest.mark.parametrize(
    ("host", "data", "why"),
    [
        ("claude", b'{\n/* a\nb */ "a" 1}', b"line 3"),
        ("claude", b"{,}", b"line 1"),
        ("claude", b"[]", b"object"),
        ("claude", b'{"mcpServers": []}', b"mcpServers"),
        ("claude", b'{"a": "\xe9"}', b"UTF-8"),
        ("codex", b"\n[a", b"table"),
    ],
)
def test_a_config_that_is_not_understood_is_left_and_the_others_are_done(setup, put, own_daemon, host, data, why):
    path = put(host, data)
    done = setup(host, "cursor")
    assert (done.returncode, path.read_bytes()) == (1, data) and why in done.stderr
    assert _entry(own_daemon.home / USER_FILES["cursor"])


def test_mode_symlinks_and_hard_links_are_kept(setup, own_daemon, work, put):
    target = work.put("dotfiles/claude.json", "{}")
    target.chmod(0o640)
    (own_daemon.home / ".claude.json").symlink_to(target)
    os.link(put("gemini", "{}"), work.root / "dotfiles/gemini.json")
    setup()
    assert _entry(target) and _entry(work.root / "dotfiles/gemini.json")
    assert stat.S_IMODE(target.stat().st_mode) == 0o640
    assert work.names() == ["dotfiles/claude.json", "dotfiles/gemini.json"]


def test_a_read_only_config_is_left(setup, put):
    path = put("claude", "{}")
    path.chmod(0o444)
    assert (setup("claude").returncode, path.read_text()) == (1, "{}")


def test_what_the_host_wrote_meanwhile_is_not_overwritten(work):
    path = work.put("config.json", "newer")
    with pytest.raises(OSError, match="changed it"):
        files.save(path, b"ours", expected=b"older")
    assert (work.names(), path.read_text()) == (["config.json"], "newer")


_GAPS = st.sampled_from(["", " ", "\n  ", "\r\n\t", "/*c,}*/", ' //c"\n', " //c\n  "])


@given(st.lists(st.sampled_from(["a", "b", "editd"]), max_size=3), st.booleans(), st.data())
def test_jsonc_changes_one_member_and_keeps_the_comments(keys, last_comma, data):
    members = [[json.dumps(key), ":", '"//v"', ","] for key in keys]
    tokens = [token for member in members for token in member][: None if last_comma else -1]
    text = "".join(token + data.draw(_GAPS) for token in ["", "{", '"s"', ":", "{", *tokens, "}", "}"])
    rest = {key: "//v" for key in keys if key != "editd"}
    added = jsonc.put(text, ("s", "editd"), {"x": [1]})
    assert jsonc.parse(added) == {"s": {**rest, "editd": {"x": [1]}}}
    assert added.count("c") == text.count("c")
    assert jsonc.parse(jsonc.remove(added, ("s", "editd"))) == {"s": rest}
