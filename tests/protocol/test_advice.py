"""Only declared advice names parameters, so a person is never told to set one."""

import ast
import re
from pathlib import Path

import editd
from editd.protocol import advice
from editd_client.cli.commands import COMMANDS

# Those that have a flag, and cannot be taken for ordinary words.
NAMES = {option.name for command in COMMANDS.values() for option in command.options() if "_" in option.name}
A_NAME = re.compile(rf"(?<![^\s(])({'|'.join(NAMES)})(?=[.,:;)]*(\s|$))")


def sentences_in(file):
    """Its strings of several words, but for docstrings, SQL, and refusals that say which parameter they name."""
    nodes = list(ast.walk(ast.parse(file.read_text())))
    spared = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        spared.update(ast.walk(call) if any(keyword.arg == "parameter" for keyword in call.keywords) else ())
    texts = (node.value for node in nodes if isinstance(node, ast.Constant) and node not in spared)
    return [text for text in texts if isinstance(text, str) and " " in text and not re.search("[A-Z]{5}", text)]


def test_no_other_message_that_a_person_can_get_names_a_parameter():
    top = Path(editd.__file__).parent
    files = [file for layer in ("core", "system", "service") for file in (top / layer).rglob("*.py")]
    for_people = [file for file in files if "hooks" not in file.parts[-2:] and file != top / "service/methods/text.py"]
    assert [(file.name, text) for file in for_people for text in sentences_in(file) if A_NAME.search(text)] == []


def test_the_command_lines_advice_names_only_flags_that_exist():
    flags = {flag for command in COMMANDS.values() for option in command.options() for flag in option.flags}
    for name in filter(str.isupper, dir(advice)):
        if isinstance(declared := getattr(advice, name), str):
            worded = advice.worded(declared, "shell")
            assert {worded, advice.worded(declared, "editor")} != {declared}
            assert not A_NAME.search(worded)
            assert set(re.findall(r"(?<= )-[-\w]+", worded.partition(" git ")[0])) <= flags


def test_messages_name_only_commands_that_exist():
    texts = (text for file in Path(editd.__file__).parent.rglob("*.py") for text in sentences_in(file))
    assert {name for text in texts for name in re.findall(r"`editd ([a-z]+)", text)} - set(COMMANDS) == set()
