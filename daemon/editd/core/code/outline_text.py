"""Outlines of documents and data: Markdown's headings, JSON's outer keys, TOML's tables."""

import re
from collections.abc import Callable, Iterator

from editd.protocol.replies import Definition

_MAX_NAME = 200
_FENCE = re.compile(r"\s*+(`{3,}+(?!.*`)|~{3,}+)(.*)")
_HEADING = re.compile(r" {0,3}(#{1,6})(?:[ \t](.*)|$)")
_UNDERLINE = re.compile(r" {0,3}(=++|-++)[ \t]*+$")
_NO_PARAGRAPH = re.compile(r"\s*+$|    |\t| *+(?:[-*+] |\d++[.)] |[>|<])")

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_JSON_TOKEN = re.compile(rf"{_STRING}|//.*|/\*(?s:.*?)(?:\*/|\Z)|[][{{}}:,\n]|[\w.+-]++")
_LONG_STRING = r'"""(?s:\\.|.)*?(?:"{3,5}|\Z)' + r"|'{3}(?s:.*?)(?:'{3,5}|\Z)"
_TOML_TOKEN = re.compile(rf"{_LONG_STRING}|{_STRING}|'[^'\n]*+'?|#.*|[][=\n]")


def _lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n")


def _markdown(text: str) -> list[Definition]:
    """A heading's lines reach to the next heading of its level or above."""
    lines = _lines(text)
    found: list[Definition] = []
    unclosed: list[Definition] = []
    for line, level, title in _headings(lines):
        while unclosed and unclosed[-1]["kind"] >= f"h{level}":
            unclosed.pop()["end_line"] = line - 1
        found.append({"line": line, "end_line": len(lines), "kind": f"h{level}", "name": title[:_MAX_NAME]})
        unclosed.append(found[-1])
    return found


def _headings(lines: list[str]) -> Iterator[tuple[int, int, str]]:
    paragraph = ""
    for number, line in _prose(lines):
        if heading := _HEADING.match(line):
            title = (heading[2] or "").strip()
            unclosed = title.rstrip("#")
            yield number, len(heading[1]), unclosed.strip() if unclosed.endswith(" ") else title
        elif (underline := _UNDERLINE.match(line)) and paragraph:
            yield number - 1, 1 if "=" in underline[1] else 2, paragraph
        paragraph = "" if heading or _UNDERLINE.match(line) or _NO_PARAGRAPH.match(line) else line.strip()


def _prose(lines: list[str]) -> Iterator[tuple[int, str]]:
    """The numbered lines, with front matter left out and fenced code blanked."""
    start = lines.index("---", 1) + 1 if lines[0] == "---" and "---" in lines[1:] else 0
    opened = ""
    for number, line in enumerate(lines[start:], start + 1):
        fence = _FENCE.match(line)
        yield number, "" if opened or fence else line
        if fence and not opened:
            opened = fence[1]
        elif fence and fence[1].startswith(opened) and not fence[2].strip():
            opened = ""


def _json(text: str) -> list[Definition]:
    found: list[Definition] = []
    line, depth, previous = 1, 0, ""
    is_object = False
    for match in _JSON_TOKEN.finditer(text):
        token = match[0]
        if token[0] in "\n/":
            line += token.count("\n")
            continue
        is_object = is_object or (depth == 0 and token == "{")
        depth += (token in "[{") - (token in "]}")
        if token == ":" and depth == 1 and is_object:
            found.append({"line": line, "end_line": line, "kind": "key", "name": previous.strip('"')[:_MAX_NAME]})
        elif found and depth >= 1 and previous != "," and token != ",":
            found[-1]["end_line"] = line
        previous = token
    return found


def _toml(text: str) -> list[Definition]:
    lines = _lines(text)
    found: list[Definition] = []
    line, depth, in_value = 1, 0, False
    for match in _TOML_TOKEN.finditer(text):
        token = match[0]
        if token == "[" and depth == 0 and not in_value:
            if found:
                found[-1]["end_line"] = line - 1
            name = text[match.start() : match.start() + _MAX_NAME].partition("]")[0].strip("[ \t")
            found.append({"line": line, "end_line": len(lines), "kind": "table", "name": name})
        depth += (token == "[") - (token == "]")
        in_value = token == "=" or (in_value and (token != "\n" or depth > 0))
        line += token.count("\n")
    return found


OUTLINERS: dict[str, Callable[[str], list[Definition]]] = {"markdown": _markdown, "json": _json, "toml": _toml}
