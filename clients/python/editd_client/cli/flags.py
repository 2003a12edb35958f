"""Rewords the daemon's messages for a person. They name the protocol's parameters, where a person types flags."""

import re

from editd_client.cli.grammar import Command

# Names that are also ordinary words are known only by the phrase around them.
_PHRASES = {
    "set fixed_string": "pass -F",
    "set regex": "pass -E",
    "leave out regex": "leave out -E",
    "Set multiline": "Pass -U",
    "Set folders": "Pass --folders",
    "Set overwrite": "Leave out --no-overwrite",
    "raise limit": "raise --limit",
    "correct expect": "correct --expect",
    "with an encoding": "with --encoding",
    "by its change_id": "with `editd undo CHANGE`",
    "with history": "with `editd log`",
    "Use history": "Use `editd log`",
}
# What a message quotes is the user's own text. A name next to a slash, or before an extension, is part of a path.
_QUOTED = r"""(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")"""
_BEFORE, _AFTER = r"(?<![^\s(])", r"(?=[.,:;)]*(?:\s|\Z))"


def in_flags(message: str, command: Command) -> str:
    words = _flags_of(command) | _PHRASES
    sought = "|".join((_QUOTED, *map(re.escape, words)))
    return re.sub(f"{_BEFORE}(?:{sought}){_AFTER}", lambda found: words.get(found[0], found[0]), message)


def _flags_of(command: Command) -> dict[str, str]:
    """The flag for each parameter whose name has an underscore, and so cannot be an ordinary word."""
    flags: dict[str, str] = {}
    for option in command.options():
        if "_" in option.name and option.listed and option.gives is True:
            flag = next(flag for flag in option.flags if flag.startswith("--"))
            flags.setdefault(option.name, flag)
            if not option.takes:
                flags.setdefault(f"set {option.name}", f"pass {flag}")
    return flags
