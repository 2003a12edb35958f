"""The syntax check for Python.

tree-sitter's grammar accepts wrong indentation, the commonest break, so Python's own compiler judges, and nothing is
run. A whole file costs it milliseconds: it first gets only the definition around the change, which settles most edits.
tree-sitter judges what is too large for the compiler, which holds up other threads, or too new for it.
"""

import ast
import re
import warnings
from collections.abc import Iterator

from editd.core.code import syntax_trees
from editd.core.diff.diff import common_ends
from editd.protocol.replies import SyntaxProblem

MAX_COMPILED = 256 * 1024

_SOURCE_NAME = "editd-syntax-check"
_GOES_ON = rb"(?!(?:else|elif|except|finally)\b)"
_DEFINITION = re.compile(rb"([ \t]*+)(?:def|async def|class) ")
_TOP_STATEMENT = re.compile(rb"()" + _GOES_ON + rb"[A-Za-z_@]")
_NEWER_SYNTAX = re.compile(
    r"""^\s*(?:type\s+\w+\s*[=[]|lazy\s+(?:import|from)\s|except\*?\s[^(]*,)|\b(?:def|class)\s+\w+\["""
    r"""|[\[({]\*.*\sfor\s|\b(?:tr?|rt)["']|\b(?:fr?|rf)(?:"[^"]*\{[^}"]*(?:"|$)|'[^']*\{[^}']*(?:'|$))""",
    re.IGNORECASE,
)

# The compiler's warnings would quote the user's text in the daemon's log.
warnings.filterwarnings("ignore", module=_SOURCE_NAME)


def broken_by(before: bytes, after: bytes) -> SyntaxProblem | None:
    if any(_error_in(block) is None for block in _blocks_around_change(before, after)):
        return None
    if max(len(before), len(after)) > MAX_COMPILED:
        return syntax_trees.broken_by("python", before, after)
    if (error := _error_in(after)) is None:
        return None
    if earlier := _error_in(before):
        return _broken_in_newer_syntax(error, before, after) if _may_be_newer(earlier, before) else None
    return syntax_trees.broken_by("python", before, after) if _may_be_newer(error, after) else _problem(error)


def _broken_in_newer_syntax(error: SyntaxError, before: bytes, after: bytes) -> SyntaxProblem | None:
    """The compiler cannot read the whole file, but may still see wrong indentation around the change."""
    if isinstance(error, IndentationError):
        return _problem(error)
    return syntax_trees.broken_by("python", before, after)


def _problem(error: SyntaxError) -> SyntaxProblem:
    return {"line": error.lineno or 1, "message": error.msg}


def _error_in(source: bytes) -> SyntaxError | None:
    try:
        text = source.decode(errors="replace")
        compile(text, _SOURCE_NAME, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError):  # The compiler gave up, which says nothing of the text.
        pass
    return None


def _may_be_newer(error: SyntaxError, source: bytes) -> bool:
    """Whether a later Python than the daemon's might accept the line."""
    if isinstance(error, IndentationError):
        return False
    line = b"".join(source.split(b"\n")[(error.lineno or 1) - 1 :][:1])[:1000].decode(errors="replace")
    return "f-string expression" in error.msg or _NEWER_SYNTAX.search(line) is not None


def _blocks_around_change(before: bytes, after: bytes) -> Iterator[bytes]:
    """The innermost definition around the change, then the top-level statement, each as a program of its own."""
    prefix, suffix = common_ends(before, after)
    for start, indent in _openings(after, after.rfind(b"\n", 0, prefix) + 1, prefix):
        sibling = re.compile(rb"\n[ \t]{0,%d}" % len(indent) + _GOES_ON + rb"[A-Za-z_@]")
        found = sibling.search(after, len(after) - suffix)
        end = found.start() + 1 if found else len(after)
        block = after[start:end]
        if len(block) > MAX_COMPILED or _nesting(block) != _nesting(before[start : end + len(before) - len(after)]):
            return
        # The last line fails unless the block ends at the depth at which it began.
        yield (b"if 1:\n" if indent else b"") + block + b"\n" + indent + b"pass\n"


def _openings(text: bytes, start: int, limit: int) -> Iterator[tuple[int, bytes]]:
    """Going up from the line at `start`: the nearest definition, and the nearest top-level statement."""
    inner_seen = False
    while limit - start < MAX_COMPILED:
        if _TOP_STATEMENT.match(text, start, limit) or start == 0:
            yield start, b""
            return
        if not inner_seen and (definition := _DEFINITION.match(text, start, limit)):
            inner_seen = True
            yield start, definition[1]
        start = text.rfind(b"\n", 0, start - 1) + 1


def _nesting(block: bytes) -> tuple[int, ...]:
    """If a change alters this, it may have changed the meaning of text outside the block."""
    brackets = (block.count(pair[:1]) - block.count(pair[1:]) for pair in (b"()", b"[]", b"{}"))
    return (*brackets, block.count(b'"""') % 2, block.count(b"'''") % 2)
