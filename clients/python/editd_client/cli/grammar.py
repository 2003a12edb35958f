"""What a command line may say, and its parser.

argparse is not used: it takes longer to load than a read takes, and it mistakes `--old "- item"` for two options.
"""

from __future__ import annotations

from editd_client.cli.option import Option

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

Values = dict[str, "Any"]


class Usage(Exception):
    """A mistake on the command line."""


class Command:
    """`run` is "module:function" within the package. `arguments` reads as in a usage line: `path [more...]`."""

    def __init__(
        self,
        name: str,
        arguments: str,
        run: str,
        about: str,
        example: str,
        *options: Option,
        method: str = "",
        choices: tuple[str, ...] = (),
    ) -> None:
        self.name = name
        self.arguments = arguments.split()
        self.run = run
        self.about = about
        self.example = example
        self.own_options = (*options, Option("-h --help", "Show this help"))
        self.method = method
        self.choices = choices

    def options(self) -> Iterator[Option]:
        """The method's parameters come last, so that they are loaded only if the others are not enough."""
        yield from self.own_options
        if self.method:
            from editd_client.cli.declared import options_of

            yield from options_of(self.method, self.own_options, self.arguments)


def parse(command: Command, words: list[str]) -> Values:
    values: Values = {}
    arguments: list[str] = []
    rest = words[::-1]
    while rest:
        word = rest.pop()
        if word == "--":
            arguments += reversed(rest)
            break
        if word.startswith("-") and word != "-":
            _take_option(command, word, rest, values)
        else:
            arguments.append(word)
        if values.get("help"):
            return values
    _take_arguments(command, arguments, values)
    return values


def _take_option(command: Command, word: str, rest: list[str], values: Values) -> None:
    is_long = word.startswith("--")
    flag, has_value, attached = word.partition("=") if is_long else (word[:2], word[2:], word[2:])
    option = _find(command, flag)
    if option.takes:
        if not has_value and not rest:
            raise Usage(f"{flag} needs a value: {flag} {option.takes}.")
        value = _checked(option, flag, attached if has_value else rest.pop())
        values[option.name] = [*values.get(option.name, ()), value] if option.repeats else value
    elif is_long and has_value:
        if attached not in ("true", "false") or not isinstance(option.gives, bool):
            raise Usage(f"{flag} takes no value. Leave out ={attached}.")
        values[option.name] = option.gives == (attached == "true")
    else:
        values[option.name] = option.gives
        if attached:
            rest.append("-" + attached)


def _find(command: Command, flag: str) -> Option:
    for option in command.options():
        if flag in option.flags:
            return option
    hint = suggestion(flag, [known for option in command.options() for known in option.flags if len(known) > 2])
    raise Usage(f"{command.name} has no option {flag}. {hint or 'Put -- before an argument that starts with a dash.'}")


def _checked(option: Option, flag: str, word: str) -> object:
    if option.choices and word not in option.choices:
        raise Usage(f"{flag} takes one of {', '.join(option.choices)}, not {word!r}.")
    if option.takes != "N":
        return word
    try:
        return int(word)
    except ValueError:
        raise Usage(f"{flag} takes a whole number, not {word!r}.") from None


def _take_arguments(command: Command, words: list[str], values: Values) -> None:
    if command.choices and (wrong := [word for word in words if word not in command.choices]):
        raise Usage(f"{command.name} takes {', '.join(command.choices)}, not {wrong[0]!r}.")
    for argument in command.arguments:
        name = argument.strip("[.]")
        if words and "..." in argument:
            values[name], words = [*values.get(name, ()), *words], []
        elif words and name not in values:
            values[name] = words.pop(0)
        elif name not in values and not argument.startswith("["):
            raise Usage(f"{command.name} needs {name.upper()}, as in: editd {command.example}")
    if words:
        raise Usage(f"{words[0]!r} is one argument too many. Quote a pattern, or text that has spaces.")


def require_filled(values: Values) -> None:
    """To the daemon, "" means "not given". A script's empty variable must not widen a command to everything."""
    for name in ("change_id", "client", "since", "point", "path", "paths"):
        value = values.get(name)
        if value == "" or (isinstance(value, list) and "" in value):
            what = {"change_id": "change", "since": "point", "paths": "path"}.get(name, name)
            raise Usage(f"The {what} that you gave is empty. Fill it in, or leave it out.")


def suggestion(word: str, known: list[str]) -> str:
    import difflib

    return "".join(f"Did you mean {close}?" for close in difflib.get_close_matches(word, known, 1, 0.7))
