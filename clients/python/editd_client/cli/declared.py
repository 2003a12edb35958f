"""A method's parameters, as options."""

from collections.abc import Iterator
from typing import Literal, get_args, get_origin

from editd.protocol.declare import REQUIRED, Field, fields
from editd.protocol.methods import METHODS
from editd_client.cli.option import Option

# A declaration describes only what a model could not guess. A person reading --help is told the rest.
_ABOUT = {
    "append": "Add to the end of the file",
    "auto_format": "Run the project's formatter on the result",
    "cached_only": "Only files that are in the cache",
    "change_id": "Only this change",
    "check": "Then list the type errors that the change causes",
    "client": "Only this client's changes",
    "content": "The text, instead of stdin",
    "create_parents": "Do not create missing folders",
    "directory": "Where to look, instead of the current folder",
    "dry_run": "Check and show the change, and write nothing",
    "edits": "A list of [old, new] or {old_string, new_string, start_line, end_line}",
    "encoding": "The file's encoding, if it is not UTF-8",
    "end_line": "Last line to replace, or to look in",
    "exact": "Do not adapt line ends",
    "known_hash": "The hash of the version that you know",
    "limit": "Stop after this many",
    "line": "A line on which the symbol stands, if several have its name",
    "line_numbers": "Number the lines",
    "max_files": "Stop after this many files",
    "max_total_tokens": "The budget for all files together",
    "on_stale": "What to do if the file has changed since --known-hash",
    "output": "What to print",
    "overwrite": "Refuse if the file exists",
    "replace_all": "Replace every match",
    "show_diff": "Print the diff",
    "show_preview": "Do not print each file's best line",
    "start_line": "First line to replace, or to look in",
}
_PLACEHOLDERS = {"path": "PATH", "paths": "PATH", "priority": "PATH", "directory": "DIR", "known_hash": "HASH"}


def options_of(method: str, own: tuple[Option, ...], positional: list[str]) -> Iterator[Option]:
    own_flags = {flag for option in own for flag in option.flags}
    arguments = {argument.strip("[.]") for argument in positional}
    for field in fields(METHODS[method].params).values():
        for option in _options(field):
            option.listed = option.listed and field.name not in arguments
            if option.flags[0] not in own_flags:
                yield option


def _options(field: Field) -> list[Option]:
    dashed = field.name.replace("_", "-")
    about = field.about or _ABOUT.get(field.name, "")
    if field.type is bool:
        return [
            Option(f"--{dashed}", about, listed=not field.default),
            Option(f"--no-{dashed}", about, name=field.name, gives=False, listed=field.default),
        ]
    if field.default not in (None, "", REQUIRED):
        about += f" (default: {field.default})"
    choices = get_args(field.type) if get_origin(field.type) is Literal else ()
    return [Option(f"--{dashed}", about, _placeholder(field), choices=choices, repeats=field.type == list[str])]


def _placeholder(field: Field) -> str:
    if get_origin(field.type) is Literal:
        return "|".join(get_args(field.type))
    if field.type is int:
        return "N"
    return _PLACEHOLDERS.get(field.name) or ("TEXT" if field.type is str else "JSON")
