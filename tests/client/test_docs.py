import re
import tomllib
from pathlib import Path

import editd_client
from editd.protocol.settings import Settings
from editd_client.cli.commands import COMMANDS, GROUPS

DOCS = Path(__file__).parents[2] / "docs"


def test_every_command_is_documented():
    text = (DOCS / "cli.md").read_text()
    assert [name for name in COMMANDS if not re.search(f"`{name}[ `]", text)] == []


def test_every_name_of_the_sdk_is_documented():
    text = (DOCS / "reference/sdk.md").read_text()
    assert [name for name in editd_client.__all__ if name not in text] == []


def test_every_setting_is_documented_with_its_default():
    text = (DOCS / "settings.md").read_text()
    for table in Settings():
        for key, default in table._asdict().items():
            if isinstance(default, int | float):
                shown = f"`{default}`".lower() if isinstance(default, bool) else int(default)
                assert f"| `{key}` | {shown} " in text
            else:
                assert key == "commands" or f"| `{key}` |" in text
    examples = [tomllib.loads(block) for block in re.findall(r"```toml\n(.*?)```", text, re.DOTALL)]
    assert {"history": {"secrets": list(Settings().history.secrets)}} in examples


def test_the_help_has_each_command_in_one_group():
    assert sorted(" ".join(GROUPS.values()).split()) == sorted(COMMANDS)
