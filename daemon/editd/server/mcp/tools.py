"""Methods as MCP tools: which there are, and their schemas."""

from functools import cache
from typing import Any, Literal, get_args, get_origin

from editd.protocol import arguments, params
from editd.protocol.declare import REQUIRED, Method, Record, fields, required
from editd.protocol.errors import Refusal
from editd.protocol.methods import TOOLSETS

_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number"}
_ALL = {method.name: method for method in TOOLSETS["all"]}


def instructions(root: str) -> str:
    """Codex shows only the first 250 characters at first, so the habit and the root come before all else."""
    shown = root if root.isprintable() else ascii(root)
    return (
        f"Pass each reply's hash as known_hash when you next read or change that file. Paths start at {shown}. "
        "Other agents and the user's editor share these files. With known_hash a read costs almost nothing, and a "
        "change cannot overwrite anyone's work. Leave it out of a read if you no longer have the text. stale_files and "
        "news say who has changed files since you saw them."
    )


def chosen(names: str) -> dict[str, Method[..., Any]]:
    """The tools for a list of tools and toolsets, separated by commas."""
    tools: dict[str, Method[..., Any]] = {}
    for name in (name.strip() for name in names.split(",")):
        if name not in TOOLSETS and name not in _ALL:
            meant = arguments.suggestion(name, [*TOOLSETS, *_ALL]) or f" The toolsets are: {', '.join(TOOLSETS)}."
            raise Refusal("invalid_params", f"There is no tool or toolset {name[:60]!r}.{meant}")
        tools.update((method.name, method) for method in TOOLSETS.get(name) or [_ALL[name]])
    return tools


@cache
def described(name: str) -> dict[str, Any]:
    method = _ALL[name]
    annotations = {"openWorldHint": False, **({} if method.changes else {"readOnlyHint": True})}
    schema = _object(method.params)
    return {"name": name, "description": method.about, "inputSchema": schema, "annotations": annotations}


def _object(record: type[Record]) -> dict[str, Any]:
    properties = {}
    for name, field in fields(record).items():
        if field.is_listed:
            about = {"description": field.about} if field.about else {}
            default = {"default": field.default} if field.default and field.default is not REQUIRED else {}
            properties[name] = {**_schema(field.type), **about, **default}
    return {"type": "object", "properties": properties, **({"required": required(record)} if required(record) else {})}


def _schema(kind: Any) -> dict[str, Any]:
    if kind in _TYPES:
        return {"type": _TYPES[kind]}
    if get_origin(kind) is Literal:
        return {
            "type": "string",
            "enum": [choice for choice in get_args(kind) if choice not in params.UNLISTED_CHOICES],
        }
    if get_origin(kind) is list:
        return {"type": "array", "items": _schema(get_args(kind)[0])}
    if get_origin(kind) is dict:
        return {"type": "object", "additionalProperties": {"type": "string"}}
    return _op() if kind is params.Op else _object(kind)


def _op() -> dict[str, Any]:
    """The usual parameters of every kind of op, in one flat object."""
    every = {name: field for record in params.OPS.values() for name, field in fields(record).items()}
    usual = ("path", *fields(params.Replacement), "content", "to", "known_hash")
    properties = {"op": _schema(fields(params.Op)["op"].type), **{name: _schema(every[name].type) for name in usual}}
    return {"type": "object", "properties": properties, "required": ["op", "path"]}
