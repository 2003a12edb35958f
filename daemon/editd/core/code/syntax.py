"""Whether a change broke a file's syntax.

A false alarm sends a model to mend what is not broken, so every check stays quiet when in doubt. Any thread may call.
"""

import json
import re
import tomllib
from collections.abc import Callable

from editd.core.code import grammars, syntax_python, syntax_trees
from editd.protocol.replies import SyntaxProblem

MAX_BYTES = 1 << 20

_ALLOWS_COMMENTS = re.compile(
    r"\.jsonc$|(?:^|/)(?:[tj]sconfig[^/]*|\.?devcontainer|\.eslintrc|\.babelrc|deno|biome|turbo|pyrightconfig"
    r"|settings|launch|tasks|keybindings|extensions|\.vscode/[^/]*)\.json$"
)
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|//.*|/\*(?s:.*?)(?:\*/|\Z)')
_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|,(?=\s*+[]}])')


def can_check(name: str) -> bool:
    return grammars.language_of(name) not in (None, "markdown")


def broken_by(name: str, before: bytes | None, after: bytes) -> SyntaxProblem | None:
    """The first problem in `after`, if `before` had none. Both are UTF-8. Files past `MAX_BYTES` are not checked."""
    language = grammars.language_of(name)
    if before is None or language in (None, "markdown") or max(len(before), len(after)) > MAX_BYTES:
        return None
    if language == "python":
        problem = syntax_python.broken_by(before, after)
    elif language == "json":
        problem = _newly(_commented_json_problem if _ALLOWS_COMMENTS.search(name) else _json_problem, before, after)
    elif language == "toml":
        problem = _newly(_toml_problem, before, after)
    else:
        problem = syntax_trees.broken_by(str(language), before, after)
    if problem:  # Parsers place an early end after the last line.
        problem["line"] = max(1, min(problem["line"], after.count(b"\n") + (not after.endswith(b"\n"))))
    return problem


def _newly(problem_in: Callable[[str], SyntaxProblem | None], before: bytes, after: bytes) -> SyntaxProblem | None:
    try:
        problem = problem_in(after.decode(errors="replace"))
        return problem if problem and not problem_in(before.decode(errors="replace")) else None
    except (RecursionError, ValueError):  # Nested too deep, or a number too long, for the parser to tell.
        return None


def _json_problem(text: str) -> SyntaxProblem | None:
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        return {"line": error.lineno, "message": f"{error.msg.removesuffix(' at')} at column {error.colno}"}
    return None


def _commented_json_problem(text: str) -> SyntaxProblem | None:
    text = _STRING_OR_COMMENT.sub(lambda match: match[1] or re.sub(".", " ", match[0]), text)
    return _json_problem(_STRING_OR_LAST_COMMA.sub(lambda match: match[1] or " ", text))


def _toml_problem(text: str) -> SyntaxProblem | None:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        if _is_newer_toml(text):
            return None
        message, _, place = str(error).rpartition(" (at ")
        line = re.match(r"line (\d+)", place)
        return {"line": int(line[1]) if line else text.count("\n") + 1, "message": message}
    return None


def _is_newer_toml(text: str) -> bool:
    """tomlkit is slower, but knows TOML 1.1."""
    import tomlkit.exceptions

    try:
        tomlkit.parse(text)
    except tomlkit.exceptions.TOMLKitError:
        return False
    return True
