"""A file's definitions, in the order in which they begin."""

from editd.core.code import grammars, outline_text, outline_trees
from editd.core.code.definition import Definition
from editd.core.code.outline_queries import QUERIES
from editd.protocol import replies
from editd.protocol.errors import Refusal

MAX_BYTES = 4 << 20


def definitions(name: str, body: bytes) -> list[Definition]:
    """`name` is the file's name or path. It refuses a language with no outline, and a text that is too large."""
    language = grammars.language_of(name)
    if language is None:
        raise Refusal(
            "invalid_params",
            f"There is no outline for {name}: only for Python, JavaScript, TypeScript, Go, Rust, C, Java, Markdown, "
            "JSON and TOML. Read a part with offset and limit, or grep it.",
        )
    if len(body) <= MAX_BYTES:
        if language not in QUERIES:
            return outline_text.OUTLINERS[language](body)
        if (found := outline_trees.definitions(language, body)) is not None:
            return found
    raise Refusal("too_large", f"{name} is too large to outline. Read a part with offset and limit, or grep it.")


def outline(name: str, body: bytes) -> list[replies.Definition]:
    return [entry(definition) for definition in definitions(name, body)]


def entry(definition: Definition) -> replies.Definition:
    return {"line": definition.line, "end_line": definition.end_line, "kind": definition.kind, "name": definition.name}
