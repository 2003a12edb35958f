"""Other tools' names for editd's parameters.

A model that has learnt another tool sends that tool's names. An alias counts wherever the method has the parameter that
it stands for and no parameter of the alias's own name. Aliases are in no schema.
"""

from collections.abc import Callable, Container
from typing import NamedTuple

# Gemini CLI adds this to every tool's schema, and forwards it although only Gemini acts on it.
IGNORED = ("wait_for_previous",)


class Alias(NamedTuple):
    """`names` are the parameters that the alias may stand for; the first that a method has counts."""

    names: tuple[str, ...]
    translate: Callable[[object], object] = lambda value: value
    is_fallback: bool = False  # Whether it is dropped, and not refused, when it contradicts the parameter itself.

    def name_among(self, declared: Container[str]) -> str | None:
        return next((name for name in self.names if name in declared), None)


def _negated(value: object) -> object:
    """Anything but a boolean is left as it is, for the parameter's own check to refuse."""
    word = str(value).lower()
    return word == "false" if word in ("true", "false") else value


def _output_mode(value: object) -> object:
    return {"files_with_matches": "paths", "content": "matches"}.get(str(value), value)


_PATH = ("path", "file_path")

ALIASES = {
    # The built-in tools of Claude Code, Gemini CLI and opencode.
    "file_path": Alias(_PATH),
    "filePath": Alias(_PATH),
    "path": Alias(("file_path", "directory")),
    "oldString": Alias(("old_string",)),
    "newString": Alias(("new_string",)),
    "replaceAll": Alias(("replace_all",)),
    "include": Alias(("glob",)),
    "output_mode": Alias(("output",), _output_mode),
    "-i": Alias(("case_sensitive",), _negated),
    "-C": Alias(("context_lines",)),
    # Semantic Cache MCP, where the real name wins over an alias.
    **dict.fromkeys(("abs_path", "file", "filename", "filepath"), Alias(_PATH, is_fallback=True)),
    **dict.fromkeys(("query", "q"), Alias(("pattern", "query"), is_fallback=True)),
}

# These names are refused, since their meaning differs or is not certain. The refusal names the counterpart.
COUNTERPARTS = {
    "text": "content",
    "data": "content",
    "oldText": "old_string",
    "newText": "new_string",
    "start_line": "offset",
    "end_line": "limit",
    "regex": "pattern",
    "pattern": "query",
    "-A": "context_lines",
    "-B": "context_lines",
    "head_limit": "max_matches",
}
