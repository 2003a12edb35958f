"""The syntax check for Python.

tree-sitter's grammar accepts wrong indentation, the commonest break, so Python's own compiler judges, and nothing is
run. A whole file costs it milliseconds: it first gets only the statements around the change, which settles most edits.
tree-sitter judges what is too large for the compiler, which holds up other threads, or too new for it.
"""

import ast
import re
import warnings

from editd.core.code import python_excerpt, syntax_trees
from editd.core.code.verdicts import Fault, TextChange, Verdicts
from editd.core.text import lines

MAX_COMPILED = 256 * 1024

_SOURCE_NAME = "editd-syntax-check"
_NEWER_SYNTAX = re.compile(
    r"""^\s*(?:type\s+\w+\s*[=[]|lazy\s+(?:import|from)\s|except\*?\s[^(]*,)|\b(?:def|class)\s+\w+\["""
    r"""|[\[({]\*.*\sfor\s|\b(?:tr?|rt)["']|\b(?:fr?|rf)(?:"[^"]*\{[^}"]*(?:"|$)|'[^']*\{[^}']*(?:'|$))""",
    re.IGNORECASE,
)

# The compiler's warnings would quote the user's text in the daemon's log.
warnings.filterwarnings("ignore", module=_SOURCE_NAME)


def new_fault(change: TextChange) -> Fault | None:
    return None if _is_settled_by_excerpt(change) else _whole_verdict(change)


def _whole_verdict(change: TextChange) -> Fault | None:
    before, after = change.before, change.after
    if max(len(before or b""), len(after)) > MAX_COMPILED:
        return syntax_trees.new_fault("python", change)
    if (fault := _VERDICTS.of(after)) is None:
        return None
    earlier = _VERDICTS.of(before)
    if before and earlier and not _may_be_newer(earlier, before):
        return None
    # In a file with newer syntax, the compiler is still trusted about wrong indentation.
    if _may_be_newer(fault, after) or (earlier and not _is_indentation(fault)):
        return syntax_trees.new_fault("python", change)
    return fault


def _is_settled_by_excerpt(change: TextChange) -> bool:
    """Whether the statements around the change compile, or did not compile before it either."""
    excerpts = python_excerpt.around(change)
    if excerpts is None or max(len(excerpts.old), len(excerpts.new)) > MAX_COMPILED:
        return False
    old, new, simple = excerpts
    if (simple and _VERDICTS.of(simple) is None) or _VERDICTS.of(new) is None:
        return True
    earlier = _VERDICTS.of(old)
    return earlier is not None and not _may_be_newer(earlier, old)


def _fault_in(source: bytes) -> Fault | None:
    try:
        text = source.decode(errors="replace")
        compile(text, _SOURCE_NAME, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except SyntaxError as error:
        return Fault(error.lineno or 1, error.msg)
    except (ValueError, RecursionError, MemoryError):  # The compiler gave up, which says nothing of the text.
        pass
    return None


_VERDICTS = Verdicts(_fault_in)


def _is_indentation(fault: Fault) -> bool:
    return "indent" in fault.message


def _may_be_newer(fault: Fault, source: bytes) -> bool:
    """Whether a later Python than the daemon's might accept the line."""
    start = lines.forward(source, 0, fault.line - 1)
    line = source[start : min(lines.end_of(source, start), start + 1000)].decode(errors="replace")
    return not _is_indentation(fault) and ("f-string" in fault.message or bool(_NEWER_SYNTAX.search(line)))
