"""The syntax check for Jupyter notebooks: the JSON, the fields that Jupyter needs, and changed Python cells."""

import contextlib
import json
import re
from typing import Any

from editd.core.code import outline_json, syntax_data, syntax_python
from editd.core.code.verdicts import Fault, TextChange
from editd.core.text.text import shown

# What IPython accepts and Python does not: magics, shell commands, `name?`, pasted prompts, an indented first line.
_IPYTHON = re.compile(
    r"(?:^|=)[ \t]*+[%!?]|\?[ \t]*+$|^(?:>>>|In \[|[/,;])|\A\s*?^[ \t]++\S"
    r"|^(?:cat|cd|conda|cp|env|ls|mkdir|mv|pip|rm|run|time|timeit|load_ext|matplotlib) ",
    re.MULTILINE,
)


def new_fault(change: TextChange) -> Fault | None:
    if syntax_data.JSON.of(change.before):
        return None
    if fault := syntax_data.JSON.of(change.after):
        return fault
    old = json.loads(shown(change.before)) if change.before else {"cells": []}
    new = json.loads(shown(change.after))
    if _malformed(old):
        return None
    if message := _malformed(new):
        return Fault(change.after.count(b"\n", 0, change.prefix) + 1, message)
    return _newly_broken_cell(old, new, change.after) if _is_python(new) else None


def _malformed(notebook: Any) -> str | None:
    cells = notebook.get("cells") if isinstance(notebook, dict) else None
    if not isinstance(cells, list):
        return 'a notebook needs a list of "cells"'
    for number, cell in enumerate(cells, 1):
        if not isinstance(cell, dict) or not isinstance(cell.get("cell_type"), str):
            return f'cell {number} needs a "cell_type"'
        source = cell.get("source")
        if not isinstance(source, str | list) or not all(isinstance(line, str) for line in source):
            return f'cell {number} needs a "source": a string, or a list of strings'
    return None


def _is_python(notebook: Any) -> bool:
    for table, key in (("kernelspec", "language"), ("language_info", "name")):
        with contextlib.suppress(LookupError, TypeError):
            return bool(notebook["metadata"][table][key] == "python")
    return False


def _newly_broken_cell(old: Any, new: Any, body: bytes) -> Fault | None:
    """Cells are not paired up, so a break counts only if no broken cell was replaced."""
    before, after = _code(old), _code(new)
    removed, kept = set(before.values()) - set(after.values()), set(before.values())
    if any(map(_fault_in_cell, removed)):
        return None
    for number, source in after.items():
        if source not in kept and (fault := _fault_in_cell(source)):
            cell = next((cell for cell in outline_json.cells(body) if cell.path == (f"cell {number}",)), None)
            line = min(cell.line + fault.line, cell.end_line) if cell else 1  # Jupyter saves one string a line.
            return Fault(line, f"{fault.message}, on line {fault.line} of cell {number}")
    return None


def _code(notebook: Any) -> dict[int, str]:
    cells = enumerate(notebook["cells"], 1)
    return {number: "".join(cell["source"]) for number, cell in cells if cell["cell_type"] == "code"}


def _fault_in_cell(source: str) -> Fault | None:
    if len(source) > syntax_python.MAX_COMPILED or _IPYTHON.search(source):
        return None
    # IPython takes a cell's statements one by one, so that `from __future__` may come late.
    fault = syntax_python.new_fault(TextChange.between(None, source.encode(errors="replace")))
    return None if fault and "__future__" in fault.message else fault
