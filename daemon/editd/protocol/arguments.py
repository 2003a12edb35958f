"""Turns arguments, as language models send them, into a method's typed parameters.

Booleans, numbers, lists and maps may come as text. `null`, and "" for anything but text to be written, mean "not
given". Text is never parsed, trimmed or unescaped. A parameter may come under another tool's name for it (aliases.py),
and a path in any of the forms of path_forms.py.
"""

import difflib
import json
import math
from collections.abc import Callable, Iterable
from typing import Any, Literal, TypeVar, get_args, get_origin

from editd.protocol import path_forms
from editd.protocol.aliases import ALIASES, COUNTERPARTS, IGNORED
from editd.protocol.declare import Field, Record, fields, required
from editd.protocol.errors import Refusal
from editd.protocol.params import OPS, Glob, Op, Replacement
from editd.protocol.values import require_few

T = TypeVar("T", bound=Record)

_MAX_NUMBER = 2**53
_MAX_LIST_CHARACTERS = 1 << 18  # Of paths with commas between them. Splitting more would hold up the event loop.
_MIN_LIKENESS = 0.7
_SHORT_NAMES = {"old": "old_string", "new": "new_string"}
_PATH_FIELDS = {"path", "paths", "file_path", "directory", "to", "priority", "exclude", "known_hashes"}


def parse(record: type[T], arguments: object, most: int, exists: Callable[[str], bool] | None = None) -> T:
    """The arguments as a `record`, in which no list or map has more than `most` entries.

    `exists` says whether a file has a given name. With it, a list of paths may be one string with commas.
    """
    if arguments is None or arguments == []:
        arguments = {}
    if not isinstance(arguments, dict):
        raise _invalid(f"Pass the parameters as an object with names, not as {_describe(arguments)}.")
    declared = fields(record)
    values = {}
    for name, value in renamed(record, arguments).items():
        field = declared[name]
        if not (value and field.type is type(value) is str):
            if not _is_given(field, value):
                continue
            if exists and isinstance(value, str) and field.type == list[str]:
                value = _listed_paths(value, most, exists)
            value = _checked(field, value, most)
        values[name] = _expanded(value) if name in _PATH_FIELDS or (record is Glob and name == "pattern") else value
    for name in required(record):
        if name not in values:
            raise _invalid(f"{name} is missing or empty. Add it.", parameter=name)
    return record(**values)


def path_in(record: type[Record], arguments: object) -> str | None:
    """The path in the raw arguments of a method that concerns one file, under whichever name and in whichever form."""
    given = renamed(record, arguments) if isinstance(arguments, dict) else {}
    path = given.get("path") or given.get("file_path")
    return path_forms.expanded(path) if isinstance(path, str) else None


def renamed(record: type[Record], arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments under the record's own names. A name that is neither its own nor an alias is refused."""
    declared = fields(record)
    if arguments.keys() <= declared.keys():
        return arguments
    result = {name: arguments[name] for name in declared if name in arguments}
    for given, value in arguments.items():
        if given in declared or given in IGNORED:
            continue
        alias = ALIASES.get(given)
        if alias is None or (name := alias.name_among(declared)) is None:
            raise _unknown(given, declared)
        value = alias.translate(value)
        if not _is_given(declared[name], result.get(name)):
            result[name] = value
        elif _is_given(declared[name], value) and value != result[name] and not alias.is_fallback:
            raise _invalid(f"{given} stands for {name}, which is given too, with another value. Keep one.")
    return result


def suggestion(name: str, names: Iterable[str]) -> str:
    """A sentence to append, with a space before it, that offers the nearest of `names`. It is "" if none is near."""
    by_letters = {_letters(known): known for known in names}
    near = difflib.get_close_matches(_letters(name[:100]), by_letters, 1, _MIN_LIKENESS)
    return f" Did you mean {by_letters[near[0]]}?" if near else ""


def _letters(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")


def _is_given(field: Field, value: object) -> bool:
    return value is not None and (value != "" or field.is_text)


def _unknown(name: str, declared: dict[str, Field]) -> Refusal:
    if not declared:
        return _invalid(f"Unknown parameter {name[:100]!r}. This method takes none.")
    counterpart = COUNTERPARTS.get(name)
    advice = f" Use {counterpart}." if counterpart in declared else suggestion(name, declared)
    return _invalid(f"Unknown parameter {name[:100]!r}.{advice} There are: {', '.join(declared)}.")


def _listed_paths(text: str, most: int, exists: Callable[[str], bool]) -> object:
    if "," not in text or _is_texts(_from_json(text, most)) or exists(path_forms.expanded(text)):
        return text
    if len(text) > _MAX_LIST_CHARACTERS:
        raise Refusal("too_large", f"A string of paths has {len(text):,} characters. Pass a list, or use a glob.")
    return path_forms.split(text, most)


def _expanded(value: Any) -> Any:
    """A path, a list of paths or a map from paths, with `~/` and `file://` resolved."""
    if isinstance(value, str):
        return path_forms.expanded(value)
    if isinstance(value, list):
        return [path_forms.expanded(path) for path in value]
    return {path_forms.expanded(path): entry for path, entry in value.items()}


def _checked(field: Field, value: object, most: int) -> object:
    result = _convert(field.name, field.type, value, most)
    if field.minimum is not None and result < field.minimum:
        raise _invalid(f"{field.name} is {result}. Pass {field.minimum} or more.", parameter=field.name)
    return result


def _convert(name: str, kind: Any, value: object, most: int) -> Any:
    if kind is str:
        return _text(name, value)
    if kind is bool:
        return _boolean(name, value)
    if kind is int or kind is float:
        return _number(name, kind, value)
    if kind is Replacement:
        return _replacement(_from_json(value, most), most)
    if kind is Op:
        return _op(_from_json(value, most), most)
    if get_origin(kind) is list:
        return _list(name, get_args(kind)[0], value, most)
    if get_origin(kind) is Literal:
        if value not in get_args(kind):
            raise _wrong(name, value, "one of " + ", ".join(get_args(kind)))
        return value
    return _map(name, value, most)


def _text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise _wrong(name, value, "a string")
    return value


def _boolean(name: str, value: object) -> bool:
    if isinstance(value, bool):
        return value
    if isinstance(value, str) and value.lower() in ("true", "false"):
        return value.lower() == "true"
    raise _wrong(name, value, "true or false")


def _number(name: str, kind: type, value: object) -> float:
    number = _from_json(value, 1)
    if isinstance(number, int | float) and not isinstance(number, bool) and -math.inf < number < math.inf:
        number = max(-_MAX_NUMBER, min(number, _MAX_NUMBER))
        if kind is float:
            return number
        if number == int(number):
            return int(number)
    raise _wrong(name, value, "a number" if kind is float else "a whole number")


def _list(name: str, kind: Any, value: object, most: int) -> list[Any]:
    entries = _from_json(value, most)
    if kind is str and isinstance(value, str) and not _is_texts(entries):
        entries = [value]  # One path, which may well look like JSON: `[id]`, `2024`.
    if not isinstance(entries, list):
        raise _wrong(name, value, "a list")
    _check_count(name, len(entries), most)
    result = []
    for index, entry in enumerate(entries):
        try:
            result.append(_convert("it", kind, entry, most))
        except Refusal as refusal:
            raise refusal.at(name, index) from None
    return result


def _is_texts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(entry, str) for entry in value)


def _map(name: str, value: object, most: int) -> dict[str, str]:
    entries = _from_json(value, most)
    if not isinstance(entries, dict):
        raise _wrong(name, value, "an object")
    _check_count(name, len(entries), most)
    return {key: _text(f"{name}[{key[:100]!r}]", entry) for key, entry in entries.items() if entry not in (None, "")}


def _replacement(value: object, most: int) -> Replacement:
    if isinstance(value, list) and len(value) in (2, 4):
        return parse(Replacement, dict(zip(fields(Replacement), value, strict=False)), most)
    if not isinstance(value, dict):
        raise _wrong("it", value, "{old_string, new_string}, [old, new] or [old or null, new, start_line, end_line]")
    given = {name: entry for name, entry in value.items() if entry is not None}
    for short, full in _SHORT_NAMES.items():
        if short in given and full in given:
            raise _invalid(f"It has both {short} and {full}. Keep one.")
    return parse(Replacement, {_SHORT_NAMES.get(name, name): entry for name, entry in given.items()}, most)


def _op(value: object, most: int) -> Op:
    if not isinstance(value, dict):
        raise _wrong("it", value, "an object with op and path")
    name = _convert("op", fields(Op)["op"].type, value.get("op"), most)
    given = {key: value[key] for key in value if key != "op"}
    try:
        given = renamed(OPS[name], given)
        return Op(op=name, params=parse(OPS[name], given, most))
    except Refusal as refusal:
        raise (refusal.adding(path=given["path"]) if isinstance(given.get("path"), str) else refusal) from None


def _from_json(value: object, most: int) -> object:
    if isinstance(value, str):
        require_few(value.encode(errors="replace"), most)
        try:
            return json.loads(value, strict=False)
        except (ValueError, RecursionError):
            pass
    return value


def _check_count(name: str, count: int, most: int) -> None:
    if count > most:
        raise Refusal("too_large", f"{name} has {count} entries, and the limit is {most}. Split the request.")


def _describe(value: object) -> str:
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    return json.dumps(value[:60] if isinstance(value, str) else value)[:80]


def _wrong(name: str, value: object, wanted: str) -> Refusal:
    return _invalid(f"Pass {name} as {wanted}, not as {_describe(value)}.", parameter=name)


def _invalid(message: str, **data: str) -> Refusal:
    return Refusal("invalid_params", message, **data)
