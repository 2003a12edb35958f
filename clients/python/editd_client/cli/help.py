"""--help."""

import textwrap

from editd_client.cli.commands import COMMANDS, GROUPS
from editd_client.cli.grammar import Command
from editd_client.cli.option import Option

_WIDTH = 100


def overview() -> str:
    width = max(map(len, COMMANDS))
    groups = "".join(
        f"{title}:\n{_columns([(name.ljust(width), COMMANDS[name].about) for name in names.split()])}\n"
        for title, names in GROUPS.items()
    )
    return (
        "editd: one daemon through which agents, editors and shells read and change the same files\n\n"
        "usage: editd COMMAND [OPTIONS]\n       editd --version\n\n"
        f"{groups}exit status: 0 done, 1 refused or not running, 2 usage, 3 stale\n\n"
        "example:\n  editd status\n  editd commit --help\n"
    )


def about(command: Command) -> str:
    words = [argument.upper().replace("_", "-") for argument in command.arguments]
    usage = " ".join(("usage: editd", command.name, *words, "[OPTIONS]"))
    choices = f"\n{words[0].strip('[.]')}: {', '.join(command.choices)}" if command.choices else ""
    rows = [(f"{', '.join(option.flags)} {option.takes}".strip(), option.about) for option in listed(command)]
    return f"{command.about}\n\n{usage}{choices}\n\noptions:\n{_columns(rows)}\nexample:\n  editd {command.example}\n"


def listed(command: Command) -> list[Option]:
    """A command's options, with those that most commands share at the end."""
    shared = ("json", "root", "name", "color", "help")
    return sorted((option for option in command.options() if option.listed), key=lambda option: option.name in shared)


def _columns(rows: list[tuple[str, str]]) -> str:
    width = max(len(left) for left, _ in rows)
    hanging = " " * (width + 4)
    lines = (textwrap.fill(f"  {left:{width}}  {right}", _WIDTH, subsequent_indent=hanging) for left, right in rows)
    return "".join(line + "\n" for line in lines)
