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
from editd.core.code.verdicts import Fault, TextChange, Verdicts, unpaired
from editd.core.text import lines

MAX_COMPILED = 256 * 1024

_SOURCE_NAME = "editd-syntax-check"
_GOES_ON = rb"(?!(?:else|elif|except|finally)\b)"
_DEFINITION = re.compile(rb"([ \t]*+)(?:def|async def|class) ")
_TOP_STATEMENT = re.compile(rb"()" + _GOES_ON + rb"[A-Za-z_@]")
_NEXT_TOP_STATEMENT = re.compile(rb"\n" + _GOES_ON + rb"[A-Za-z_@].*")
_MENDED_FROM_BELOW = re.compile("never closed|unterminated|EOF")
_NEWER_SYNTAX = re.compile(
    r"""^\s*(?:type\s+\w+\s*[=[]|lazy\s+(?:import|from)\s|except\*?\s[^(]*,)|\b(?:def|class)\s+\w+\["""
    r"""|[\[({]\*.*\sfor\s|\b(?:tr?|rt)["']|\b(?:fr?|rf)(?:"[^"]*\{[^}"]*(?:"|$)|'[^']*\{[^}']*(?:'|$))""",
    re.IGNORECASE,
)

# The compiler's warnings would quote the user's text in the daemon's log.
warnings.filterwarnings("ignore", module=_SOURCE_NAME)


def new_fault(change: TextChange) -> Fault | None:
    before, after = change.before, change.after
    if _VERDICTS.stays_broken(change) or _is_settled_by_a_block(change):
        return None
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


def _is_settled_by_a_block(change: TextChange) -> bool:
    """Whether a block around the change compiles, or still has the very fault that the old text is known to have."""
    earlier, after = _VERDICTS.known_fault(change.before), change.after
    for start, lines_added, block in _blocks_around(change):
        if (error := _error_in(block)) is None:
            return True
        if earlier and change.before and earlier.message == error.msg:
            fault = _as_fault(error, after, lines.number(after, start) - 1 - lines_added)
            growth = after.count(b"\n") - change.before.count(b"\n")
            if fault.line in (earlier.line, earlier.line + growth) and not _may_be_newer(fault, after):
                _VERDICTS.remember(after, fault)
                return True
    return False


def _fault_in(source: bytes) -> Fault | None:
    return _as_fault(error, source, 0) if (error := _error_in(source)) else None


def _as_fault(error: SyntaxError, source: bytes, lines_above: int) -> Fault:
    """`lines_above` is what the error's line numbers lack, if only a block was compiled."""
    fault = Fault((error.lineno or 1) + lines_above, error.msg, 0, len(source))
    if _MENDED_FROM_BELOW.search(error.msg) or _may_be_newer(fault, source):
        return fault
    # The parser looks ahead, so all of the top-level statement counts, and the start of the next.
    below = lines.forward(source, 0, max(fault.line, (error.end_lineno or 0) + lines_above))
    following = _NEXT_TOP_STATEMENT.search(source, below)
    return fault._replace(end=following.end()) if following else fault


_VERDICTS = Verdicts(_fault_in)


def _error_in(source: bytes) -> SyntaxError | None:
    try:
        text = source.decode(errors="replace")
        compile(text, _SOURCE_NAME, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError):  # The compiler gave up, which says nothing of the text.
        pass
    return None


def _is_indentation(fault: Fault) -> bool:
    return "indent" in fault.message


def _may_be_newer(fault: Fault, source: bytes) -> bool:
    """Whether a later Python than the daemon's might accept the line."""
    start = lines.forward(source, 0, fault.line - 1)
    line = source[start : min(lines.end_of(source, start), start + 1000)].decode(errors="replace")
    return not _is_indentation(fault) and ("f-string expression" in fault.message or bool(_NEWER_SYNTAX.search(line)))


def _blocks_around(change: TextChange) -> Iterator[tuple[int, int, bytes]]:
    """The innermost definition around the change, then the top-level statement.

    For each: where it starts, how many lines were put above it to make it a program of its own, and that program.
    """
    before, after, prefix, suffix = change
    if before is None:
        return
    # A line of a docstring can look like a statement, so a block neither starts nor ends inside one.
    first = after.rfind(b'"""', 0, prefix) if after.count(b'"""', 0, prefix) % 2 else prefix
    for start, indent in _openings(after, lines.start_of(after, first), prefix):
        end = _end_of_block(after, start, len(after) - suffix, indent)
        block = after[start:end]
        if len(block) > MAX_COMPILED or _nesting(block) != _nesting(before[start : end + len(before) - len(after)]):
            return
        # The last line fails unless the block ends at the depth at which it began.
        yield start, bool(indent), (b"if 1:\n" if indent else b"") + block + b"\n" + indent + b"pass\n"


def _end_of_block(text: bytes, start: int, at: int, indent: bytes) -> int:
    """The first statement after `at` that is indented no deeper than `indent`."""
    sibling = re.compile(rb"\n[ \t]{0,%d}" % len(indent) + _GOES_ON + rb"[A-Za-z_@]")
    quotes = 0
    for found in sibling.finditer(text, at):
        quotes, start = quotes + text.count(b'"""', start, found.start()), found.start()
        if quotes % 2 == 0:
            return found.start() + 1
    return len(text)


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
    return (*unpaired(block), block.count(b'"""') % 2, block.count(b"'''") % 2)
