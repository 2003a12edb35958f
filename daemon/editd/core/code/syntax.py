"""Whether a change broke a file's syntax.

A false alarm sends a model to mend what is not broken, so every check stays quiet when in doubt. Any thread may call.
"""

import re
from collections.abc import Callable
from functools import partial

from editd.core.code import grammars, syntax_data, syntax_notebook, syntax_python, syntax_trees
from editd.core.code.lookalikes import lookalike
from editd.core.code.verdicts import Fault, TextChange
from editd.core.text import lines
from editd.protocol.replies import SyntaxProblem

MAX_BYTES = 1 << 20
_MAX_NOTEBOOK_BYTES = 8 << 20

_ALLOWS_COMMENTS = re.compile(
    r"\.jsonc$|(?:^|/)(?:[tj]sconfig[^/]*|\.?devcontainer|\.eslintrc|\.babelrc|deno|biome|turbo|pyrightconfig"
    r"|settings|launch|tasks|keybindings|extensions|appsettings[^/]*|\.vscode/[^/]*)\.json$"
)
_CHECKS: dict[str | None, Callable[[TextChange], Fault | None]] = {
    "python": syntax_python.new_fault,
    "json": syntax_data.new_json_fault,
    "toml": syntax_data.new_toml_fault,
    "yaml": syntax_data.new_yaml_fault,
    "notebook": syntax_notebook.new_fault,
    **{language: partial(syntax_trees.new_fault, language) for language in syntax_trees.LANGUAGES},
}


def broken_by(name: str, before: bytes | None, after: bytes) -> SyntaxProblem | None:
    """The first problem in `after`, if `before` had none or is None, as for a new file. Both are bodies."""
    language = grammars.language_of(name)
    check = _CHECKS.get(language)
    if language == "json" and _ALLOWS_COMMENTS.search(name):
        check = syntax_data.new_jsonc_fault
    if not before or before.isspace():
        before = None
    limit = _MAX_NOTEBOOK_BYTES if language == "notebook" else MAX_BYTES
    if check is None or max(len(before or b""), len(after)) > limit or (before is None and not after.strip()):
        return None
    try:
        fault = check(TextChange.between(before, after))
    except (RecursionError, ValueError, TimeoutError):  # The parser gave up, which says nothing of the text.
        return None
    if fault is None or _is_another_language(name, after):
        return None
    last_line = lines.total(after)  # Parsers place an early end after it.
    return {"line": max(1, min(fault.line, last_line)), "message": fault.message}


def _is_another_language(name: str, body: bytes) -> bool:
    if lookalike(name, body):
        return True
    if not name.lower().endswith(".h"):
        return False
    return grammars.language_of(name, body) == "cpp" or syntax_trees.may_parse("cpp", body)
