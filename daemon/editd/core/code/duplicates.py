"""Whether a change has added an import or a definition that the same scope already has.

A scope is one block of the tree, so each branch of an `if` is a scope of its own, as each branch of an `#if` is.
Parsing is slow beside an edit. It is done only if the changed lines import something, or seem to define a name that
another line seems to define too. Any thread may call.
"""

import re
import time
from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from editd.core.code import conditionals, grammars, imports, outline_trees, readings
from editd.core.code.definition import Span
from editd.core.code.outline_trees import Located
from editd.core.code.verdicts import TextChange
from editd.core.text import lines
from editd.core.text.text import shown

if TYPE_CHECKING:
    from tree_sitter import Node

_MAX_BYTES = 1 << 20
_SECONDS = 0.5
_QUOTED = 3

_NAME = rb"([\w$\x80-\xff]++)"
_BY_KEYWORD = re.compile(
    rb"(?<![\w.])(?:def|class|fn|func|fun|function\*?|struct|union|enum|trait|interface|type|typealias|record|object"
    rb"|mod|const|static)[ \t]++(?:\([^()\n]*+\) *+|<[^(\n]{0,200}> *+|(?:class|struct|fn|mut) )?+(?:[\w<>?]++[.:])*`?"
    + _NAME
)
# A line that begins with types or modifiers and a name, and is no statement.
_BY_SHAPE = re.compile(
    rb"(?m)^[ \t]*+(?!(?:if|for|foreach|while|switch|catch|return|else|await|new|throw)\b|\w++\(.*\);\s*$)"
    rb"(?:[\w:<>,\[\]*&?~@#. ]{0,200}?[ *&:~#])??"
    + _NAME
    + rb"(?:(?:<[^(\n]{0,200}>)? ?\(|(?:\(.*\))? ?(?:=>|\{ get)|[ :=]++(?:async |function\b|\(.*=>))"
)
_VARIABLE = re.compile(rb"(?<![\w.])(?:let|var)[ \t]++" + _NAME)
_HAVE_KEYWORDS = ("python", "go", "rust", "ruby", "php")

# Outlines leave out most variables, but these cannot be declared again either.
_VARIABLES = {
    **dict.fromkeys(
        ("javascript", "typescript", "tsx"),
        "(lexical_declaration (variable_declarator name: (identifier) @name) @node) @statement",
    ),
    "go": """
        (const_declaration (const_spec name: (identifier) @name) @node) @statement
        (var_declaration (var_spec name: (identifier) @name) @node) @statement
        (var_declaration (var_spec_list (var_spec name: (identifier) @name) @node)) @statement
    """,
}

# What a language lets one declare again.
_REPEATABLE_KINDS = ("prototype", "impl", "namespace", "macro")
_REPEATABLE_NODES = {
    **dict.fromkeys(
        ("javascript", "typescript", "tsx"),
        "function_signature method_signature abstract_method_signature interface_declaration enum_declaration "
        "expression_statement",
    ),
    **dict.fromkeys(("c", "cpp"), "type_definition alias_declaration"),
    "ruby": "class module",
    "lua": "assignment_statement",
}
_REPEATABLE_MARKS = {  # In what comes before the name.
    "python": re.compile(rb"@[\w.]*(?:overload|[gs]etter|deleter|register|dispatch|multimethod|expression)"),
    "rust": re.compile(rb"#\[cfg"),
    "c_sharp": re.compile(rb"\bpartial\b"),
    "kotlin": re.compile(rb"\b(?:expect|actual)\b"),
}
_HAVE_OVERLOADS = ("cpp", "c_sharp", "java", "kotlin")
_NOT_IN_SIGNATURE = re.compile(
    r"modifiers?|attribute_\w+|\w*comment|throws|field_initializer_list|constructor_initializer|virtual_specifier"
)
_BODIES = ("function_body", "accessor_list", "arrow_expression_clause", "block")


class _Declared(NamedTuple):
    """An import or a definition. Two in one scope clash if their keys are equal."""

    key: Hashable
    statement: "Node"
    at: int  # Where its name is written.
    name: bytes = b""  # Only a definition has one.


def added_by(name: str, before: bytes | None, after: bytes) -> list[str]:
    """A clause for the reply's `warning` about each one. `before` and `after` are bodies."""
    language = grammars.language_of(name, after)
    if language is None or language not in grammars.SOURCE_CODE or len(after) > _MAX_BYTES:
        return []
    change = TextChange.between(before, after)
    if not (imports.may_be_added(language, change) or _may_define_again(language, change)):
        return []
    try:
        pairs = _pairs(language, after)
        had = Counter(first.key for first, _ in _pairs(language, before)) if pairs and before else Counter()
    except (TimeoutError, RecursionError):
        return []
    surplus = Counter(first.key for first, _ in pairs) - had

    def is_changed(one: _Declared) -> bool:
        return change.prefix <= lines.end_of(after, one.at) and one.at <= len(after) - change.suffix

    clauses: list[str] = []
    for first, second in sorted(pairs, key=lambda pair: not any(map(is_changed, pair))):
        if surplus[first.key] > 0 and len(clauses) < _QUOTED:
            surplus[first.key] -= 1
            old, new = (second, first) if is_changed(first) and not is_changed(second) else (first, second)
            clauses.append(_clause(after, old, new))
    return list(dict.fromkeys(clauses))


def _clause(body: bytes, old: _Declared, new: _Declared) -> str:
    line = shown(body[lines.start_of(body, new.at) : lines.end_of(body, new.at)].strip())[:120]
    what = "a definition" if new.name else "an import"
    return f"line {lines.number(body, new.at)}, `{line}`, repeats {what} that line {lines.number(body, old.at)} has"


def _may_define_again(language: str, change: TextChange) -> bool:
    patterns = [_BY_KEYWORD, *[_BY_SHAPE] * (language not in _HAVE_KEYWORDS), *[_VARIABLE] * (language in _VARIABLES)]

    def names(text: bytes) -> Counter[bytes]:
        return Counter(chain.from_iterable(pattern.findall(text) for pattern in patterns))

    old, new = change.changed_lines()
    if not any(pattern.search(new) for pattern in patterns):
        return False
    gained = names(new) - names(old)
    if language in _HAVE_OVERLOADS:  # A change of its parameters can make an overload a duplicate.
        gained = names(b"\n".join(set(new.split(b"\n")) - set(old.split(b"\n"))))
    repeated = [name for name in gained if len(gained) > 50 or change.after.count(name) > 1]
    counts = names(change.after) if repeated else Counter()
    return any(counts[name] > 1 for name in repeated)


def _pairs(language: str, body: bytes) -> list[tuple[_Declared, _Declared]]:
    """Each repetition, with the one before it. It raises TimeoutError if that takes too long."""
    deadline = time.thread_time() + _SECONDS
    read = readings.of(language, body, _SECONDS)
    pairs = {}
    for root in read.roots:
        latest: dict[Hashable, _Declared] = {}
        imported = (_Declared(*each) for each in imports.in_tree(language, root, body))
        found = chain(_variables(language, root, body), outline_trees.located(language, root, read.annotations, body))
        by_place = sorted({one.span.name_start: one for one in found}.items())
        for one in chain(imported, _definitions(language, [one for _, one in by_place], body)):
            if time.thread_time() > deadline:
                raise TimeoutError
            if (scope := one.statement.parent) is None or scope.is_error:
                continue
            if (earlier := latest.get((scope.id, one.key))) and _clash(language, earlier, one, read, body):
                pairs[one.at] = earlier, one
            latest[scope.id, one.key] = one
    return list(pairs.values())


def _variables(language: str, root: "Node", body: bytes) -> Iterator[Located]:
    for _, captured in grammars.matches(language, _VARIABLES[language], root) if language in _VARIABLES else ():
        node, statement = captured["node"][0], captured["statement"][0]
        for word in captured["name"]:
            name = body[word.start_byte : word.end_byte].decode(errors="replace")
            span = Span("variable", name, (name,), *node.byte_range, word.start_byte, not statement.has_error)
            yield Located(span, node, statement)


def _definitions(language: str, found: list[Located], body: bytes) -> Iterator[_Declared]:
    marks = _REPEATABLE_MARKS.get(language)
    for span, node, statement in found:
        name, lead = span.path[-1].encode(), body[span.start : span.name_start]
        is_repeatable = (
            span.kind in _REPEATABLE_KINDS
            or node.type in _REPEATABLE_NODES.get(language, "").split()
            or name == b"_"
            or (node.type == "variable_declarator" and node.parent and node.parent.type == "variable_declaration")
            or (language in ("c", "cpp") and span.kind == "function" and _is_macro_call(node, name))
            or (language == "go" and span.path == ("init",))
            or (marks and marks.search(lead))
            or (language == "python" and b"@%b." % name in lead)
        )
        if span.is_certain and not is_repeatable:
            yield _Declared((span.path, _variety(language, node, statement, body)), statement, span.name_start, name)


def _is_macro_call(function: "Node", name: bytes) -> bool:
    """`TEST(name) {…}` looks like a function, called either `TEST` or `name`."""
    declarator = function.child_by_field_name("declarator")
    return name.isupper() or declarator is None or declarator.type in ("parenthesized_declarator", "identifier")


def _variety(language: str, node: "Node", statement: "Node", body: bytes) -> Hashable:
    """What tells apart two definitions of one name that may stand side by side."""
    if language in _HAVE_OVERLOADS:
        return node.type, tuple(_signature(statement, node, body))
    if language in ("python", "go"):  # These have one table of names.
        return None
    words = {child.type for child in node.children} & {"get", "set", "static", "static get"}
    owner = node.child_by_field_name("object")  # Ruby's `def owner.name`.
    is_value = node.type in ("function_declaration", "class_declaration", "variable_declarator") and language != "php"
    return is_value or node.type, frozenset(words), owner and body[owner.start_byte : owner.end_byte]


def _signature(statement: "Node", definition: "Node", body: bytes) -> Iterator[bytes]:
    """The tokens before the body, without those that make no overload: modifiers, and the names of parameters."""
    pending = [statement]
    while pending:
        node = pending.pop()
        parent, text = node.parent, body[node.start_byte : node.end_byte]
        if parent == definition and (node.type in _BODIES or node == definition.child_by_field_name("body")):
            return
        if parent == definition and _NOT_IN_SIGNATURE.fullmatch(node.type) and text != b"static":
            continue
        is_result = node in (definition.child_by_field_name("type"), definition.child_by_field_name("returns"))
        if is_result and definition.type == "method_declaration":
            continue
        if node.children:
            pending += reversed(node.children)
        elif not _is_parameter_name(node):
            yield text


def _is_parameter_name(node: "Node") -> bool:
    parent = node.parent
    while parent and parent.type in ("pointer_declarator", "reference_declarator"):
        parent = parent.parent
    if node.type != "identifier" or parent is None:
        return False
    is_parameter = parent.type in ("parameter", "formal_parameter", "parameter_declaration")
    return is_parameter and node != parent.child_by_field_name("type")


def _clash(language: str, first: _Declared, second: _Declared, read: readings.Readings, body: bytes) -> bool:
    """Whether nothing between two with one key shows that both are meant."""
    scope, start, end = first.statement.parent, first.statement.end_byte, second.statement.start_byte
    assert scope is not None
    between = body[start:end]
    if scope.has_error and any(start <= one.start_byte < end and one.has_error for one in scope.children):
        return False  # The error may hide the end of the scope.
    if any(start <= at < end for at in read.branch_edges):
        return False
    if language in conditionals.LANGUAGES:
        is_same_branch = conditionals.branches_at(body, first.at) == conditionals.branches_at(body, second.at)
        return is_same_branch and not re.search(rb"#[ \t]*+(?:undef|define)", between)
    if language == "php":
        return not re.search(rb"(?m)^\s*+namespace\b", between)
    if first.name and language in ("python", "ruby", "bash", "lua"):  # A script may use one, and then replace it.
        return not _is_used(first.name, scope, start, end, body)
    return True


def _is_used(name: bytes, scope: "Node", start: int, end: int, body: bytes) -> bool:
    """Whether a statement in that range, other than a definition, mentions the name."""
    word = re.compile(rb"(?<!\w)" + re.escape(name) + rb"(?!\w)")
    statements = (one for one in scope.named_children if start <= one.start_byte < end and not one.is_extra)
    runs = (one for one in statements if not one.type.endswith(("_definition", "function_declaration", "method")))
    return any(word.search(body, one.start_byte, one.end_byte) for one in runs)
