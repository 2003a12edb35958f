"""Turns tree-sitter's tree of a statement into pipelines, as bash would group it.

The grammar is made for highlighting. It hangs a redirection on a whole list, takes the words after one for more files,
puts the rest of a heredoc's line inside the heredoc, and splits words such as `$a/$b.txt`. So only the order of the
parts is taken from it, and where it has plainly gone wrong, the statement is not understood.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from editd.core.shell.disk import NotUnderstood

if TYPE_CHECKING:
    from tree_sitter import Node

Span = tuple[int, int]
_SIMPLE = ("command", "variable_assignment", "variable_assignments", "declaration_command", "unset_command")
_JOINT = re.compile(rb"(?:\\\n)*")
_LOST_DASH = re.compile(rb"[ \t]+(-)[ \t]+")  # The grammar drops the `-` in `git commit -F - <<END`.
_BLANK = re.compile(rb"(?:[ \t]|\\\n)*")


class Redirection(NamedTuple):
    descriptor: str
    operator: str
    word: Span | None


@dataclass
class Stage:
    """A simple command's words, or a compound command. `expanded` are its heredocs in which the shell runs commands."""

    compound: "Node | None" = None
    words: list[Span] = field(default_factory=list)
    redirections: list[Redirection] = field(default_factory=list)
    expanded: list["Node"] = field(default_factory=list)


@dataclass
class Pipeline:
    operator: str = ""  # The `&&` or `||` before it.
    is_negated: bool = False
    stages: list[Stage] = field(default_factory=list)


def pipelines(statement: "Node", source: bytes) -> list[Pipeline]:
    found = [Pipeline()]
    _add(statement, source, found)
    return found


def spans(nodes: Iterable["Node"], source: bytes) -> list[Span]:
    """The words that these nodes make. Nodes with nothing between them are one word."""
    found: list[Span] = []
    for node in nodes:
        if found and _JOINT.fullmatch(source, found[-1][1], node.start_byte):
            found[-1] = (found[-1][0], node.end_byte)
        else:
            found.append((node.start_byte, node.end_byte))
    return found


def _add(node: "Node", source: bytes, found: list[Pipeline]) -> None:
    kind = node.type
    if kind in ("&&", "||"):
        found.append(Pipeline(kind))
    elif kind == "!":
        found[-1].is_negated = True
    elif kind in ("list", "pipeline", "negated_command", "redirected_statement"):
        if node.children[0].type.endswith("_redirect"):
            found[-1].stages.append(Stage())
        for child in node.children:
            _add(child, source, found)
    elif kind.endswith("_redirect"):
        _redirect(node, source, found)
    elif kind in _SIMPLE:
        _simple(node, source, found)
    elif kind not in ("|", "|&", "comment"):
        found[-1].stages.append(Stage(node))


def _simple(node: "Node", source: bytes, found: list[Pipeline]) -> None:
    parts = [node] if node.type == "variable_assignment" else node.children
    for one, other in pairwise(parts):
        if not _BLANK.fullmatch(source, one.end_byte, other.start_byte):
            raise NotUnderstood
    found[-1].stages.append(Stage(words=spans((part for part in parts if not part.type.endswith("_redirect")), source)))
    for part in parts:
        if part.type.endswith("_redirect"):
            _redirect(part, source, found)


def _redirect(node: "Node", source: bytes, found: list[Pipeline]) -> None:
    stage, parts = found[-1].stages[-1], list(node.children)
    descriptor = _text(parts.pop(0), source) if parts[0].type == "file_descriptor" else ""
    operator = parts.pop(0).type
    if node.type == "heredoc_redirect":
        stage.redirections.append(Redirection(descriptor, "<<", None))
        _heredoc(node, parts, source, found)
        return
    words = spans(parts, source)
    if words and b"\n" in source[node.start_byte : words[-1][0]].replace(b"\\\n", b""):
        raise NotUnderstood
    stage.redirections.append(
        Redirection(descriptor, operator, words.pop(0) if words and not operator.endswith("-") else None)
    )
    stage.words = sorted(stage.words + words)


def _heredoc(node: "Node", parts: list["Node"], source: bytes, found: list[Pipeline]) -> None:
    stage, start, end = found[-1].stages[-1], parts[0], parts[-1]
    written = _text(start, source)
    mark = re.fullmatch(r"""(['"]?)\\?([\w.-]+)\1""", written)
    indent = rb"\t*" if node.children[0].type == "<<-" else b""
    last = mark and re.compile(b"^" + indent + re.escape(mark[2].encode()) + b"$", re.MULTILINE).search(
        source, start.end_byte
    )
    if not mark or not last or last.end() != end.end_byte:
        raise NotUnderstood
    if stage.words and (dash := _LOST_DASH.fullmatch(source, stage.words[-1][1], node.start_byte)):
        stage.words.append(dash.span(1))
    arguments = node.children_by_field_name("argument")
    stage.words = sorted(stage.words + spans(arguments, source))
    line_end = source.index(b"\n", start.end_byte)
    for part in parts[1:-1]:
        if part.type == "heredoc_body":
            continue
        if part.end_byte > line_end:
            raise NotUnderstood
        if part not in arguments:
            _add(part, source, found)
    if written == mark[2] and re.search(
        rb"`|\$[(\[]|\$\{\w+:?=|\\\n", re.sub(rb"\\[\\$`]", b"", source[line_end : end.start_byte])
    ):
        stage.expanded.append(parts[-2])


def _text(node: "Node", source: bytes) -> str:
    return source[node.start_byte : node.end_byte].decode()
