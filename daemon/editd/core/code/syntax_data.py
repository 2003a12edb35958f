"""The syntax checks for JSON, TOML and YAML."""

import json
import re
import tomllib
from collections.abc import Iterator

from editd.core.code.verdicts import Fault, TextChange, Verdicts
from editd.core.text import lines
from editd.core.text.text import shown

_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|//.*|/\*(?s:.*?)(?:\*/|\Z)')
_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|,(?=\s*+[]}])')
_TOML_HEADER = re.compile(rb"""\n[ \t]*+\[[\[ \t"']*+([\w-]*+)""")  # With the start of its first key.
# An array's element that starts a line with a bracket, and so looks like a header.
_NESTED_ARRAY = (re.compile(rb",(?:\s|#.*+)*+(?<=\s)\["), re.compile(rb"\[(?:\s|#.*+)++\["))
_TOML_VALUE = re.compile(rb"(?m)(?<==)[^=\n]*+$")
_MAX_TOML_NAMES = 8
# A line's key or dash, and a value with no key, comma, anchor, alias, tag, escape or block indicator in it.
_YAML_VALUE = re.compile(rb"(?m)^( *+(?:- )*+(?:[\w.-]++: |(?<=- )))((?:[^\r\n:,&*!\\|>?{}]|:(?=[\w/]))*+)(?=\r?$)")
_YAML_WORDS = re.compile(rb"\w(?:[\w .=/@+-]*\w)?")


def _json_fault(body: bytes, text: str | None = None) -> Fault | None:
    try:
        json.loads(shown(body) if text is None else text)
    except json.JSONDecodeError as error:
        return Fault(error.lineno, f"{error.msg.removesuffix(' at')} at column {error.colno}")
    return None


def _jsonc_fault(body: bytes) -> Fault | None:
    text = _STRING_OR_COMMENT.sub(lambda match: match[1] or re.sub(".", " ", match[0]), shown(body))
    return _json_fault(body, _STRING_OR_LAST_COMMA.sub(lambda match: match[1] or " ", text))


def _toml_fault(body: bytes) -> Fault | None:
    try:
        tomllib.loads(shown(body))
    except tomllib.TOMLDecodeError as error:
        if _is_newer_toml(shown(body)):
            return None
        message, _, place = str(error).rpartition(" (at ")
        line = re.match(r"line (\d+)", place)
        # tomllib may have stopped at valid TOML 1.1, above the real fault.
        return Fault(int(line[1]) if line else body.count(b"\n") + 1, message)
    return None


def _is_newer_toml(text: str) -> bool:
    """tomlkit is slower, but knows TOML 1.1."""
    import tomlkit.exceptions

    try:
        tomlkit.parse(text)
    except tomlkit.exceptions.TOMLKitError:
        return False
    return True


def _only_changes_values(change: TextChange) -> bool:
    """Whether TOML's changed lines are whole assignments to the same keys as before, which cannot break the rest."""
    old, new = change.changed_lines()
    # The lines may lie inside a long string, which these could end. A header would move the keys below it.
    if re.search(rb"(?m)\"\"\"|'''|\\|^\s*+\[", old + b"\n" + new):
        return False
    old_keys, new_keys = (_TOML_VALUE.sub(b"", part) for part in (old, new))
    return old_keys == new_keys and _is_toml(old) and _is_toml(new)


def _is_toml(body: bytes) -> bool:
    try:
        tomllib.loads(shown(body))
    except tomllib.TOMLDecodeError:
        return False
    return True


def _changed_tables_parse(change: TextChange) -> bool:
    """Whether TOML parses when it is cut down to the changed tables and all that could clash with them.

    That is what comes before the first header, and each table whose name starts with the same key.
    """
    before, after = change.before, change.after
    start, end = lines.start_of(after, change.prefix), lines.end_of(after, len(after) - change.suffix)
    header = after.rfind(b"\n[", 0, start) + 1
    if before is None or not header or not all(map(_has_plain_headers, (before, after))):
        return False
    names = {found[1] for found in _TOML_HEADER.finditer(b"\n%b\n%b" % (after[header:end], change.changed_lines()[0]))}
    if len(names) > _MAX_TOML_NAMES or b"" in names:
        return False
    text = b"\n" + after
    starts = {lines.start_of(text, at) - 1 for name in names for at in _places(text, name)}
    headers = [found for at in sorted(starts) if (found := _TOML_HEADER.match(text, at)) and found[1] in names]
    parts = [(0, 0), *(found.span() for found in headers)]
    tables = (text[at : found.start() if (found := _TOML_HEADER.search(text, past)) else None] for at, past in parts)
    return _is_toml(b"".join(table + b"\n" for table in tables))


def _has_plain_headers(toml: bytes) -> bool:
    """Whether each line that starts with a bracket is a header, and no escape gives a name a second spelling."""
    if any(mark in toml for mark in (b'"""', b"'''", b"\\u", b"\\U", b"\\x")):
        return False
    return not any(pattern.search(toml) for pattern in _NESTED_ARRAY)


def _places(text: bytes, part: bytes) -> Iterator[int]:
    at = 0
    while (at := text.find(part, at + 1)) > 0:
        yield at


def _only_changes_words(change: TextChange) -> bool:
    """Whether YAML keeps its keys, indentation and punctuation, and differs only in the words of simple values."""
    old, new = (_YAML_VALUE.sub(_without_words, part) for part in change.changed_lines())
    return old == new


def _without_words(line: re.Match[bytes]) -> bytes:
    return line[1] + _YAML_WORDS.sub(b"x", line[2])


def _yaml_fault(body: bytes) -> Fault | None:
    from editd.core.code import yaml_events  # It imports PyYAML.

    try:
        yaml_events.validate(body)
    except yaml_events.Invalid as error:
        return Fault(lines.number(body, error.offset), str(error))
    return None


JSON = Verdicts(_json_fault)
_TOML = Verdicts(_toml_fault)
_YAML = Verdicts(_yaml_fault)
new_json_fault = JSON.new_fault
new_jsonc_fault = Verdicts(_jsonc_fault).new_fault


def new_toml_fault(change: TextChange) -> Fault | None:
    return None if _only_changes_values(change) or _changed_tables_parse(change) else _TOML.new_fault(change)


def new_yaml_fault(change: TextChange) -> Fault | None:
    return None if _only_changes_words(change) else _YAML.new_fault(change)
