"""A file's definitions, in the order in which they begin."""

from editd.core.code import grammars, outline_json, outline_text, outline_trees
from editd.core.code.definition import Definition, Outline
from editd.core.text import lines
from editd.protocol import replies
from editd.protocol.errors import Refusal

MAX_BYTES = 4 << 20
_MAX_NOTEBOOK_BYTES = 32 << 20  # Most of a large notebook is images, which are quick to pass over.
_INSTEAD = "Read a part with offset and limit, or grep it."


def definitions(name: str, body: bytes) -> list[Definition]:
    return outline(name, body).definitions


def outline(name: str, body: bytes) -> Outline:
    """`name` is the file's name or path. It refuses a language with no outline, and a text that is too large."""
    language = grammars.language_of(name, body)
    if language is None:
        raise Refusal(
            "invalid_params",
            f"There is no outline for {name}, and so no symbol: only for Python, JavaScript, TypeScript, Go, Rust, C, "
            f"C++, C#, Java, Kotlin, Ruby, PHP, Bash, Lua, Markdown, JSON, TOML, YAML and notebooks. {_INSTEAD}",
        )
    found = None
    if len(body) <= (_MAX_NOTEBOOK_BYTES if language == "notebook" else MAX_BYTES):
        if language == "yaml":
            found = _of_yaml(name, body)
        elif language in _WITHOUT_GRAMMAR:
            found = Outline(_WITHOUT_GRAMMAR[language](body))
        else:
            found = outline_trees.outline(language, body)
    if found is None:
        raise Refusal("too_large", f"{name} is too large to outline. {_INSTEAD}")
    return found


def entry(definition: Definition) -> replies.Definition:
    return {"line": definition.line, "end_line": definition.end_line, "kind": definition.kind, "name": definition.name}


def _of_yaml(name: str, body: bytes) -> Outline:
    from editd.core.code import outline_yaml, yaml_events  # They import PyYAML.

    try:
        return Outline(outline_yaml.definitions(body))
    except yaml_events.Unreadable:
        message = f"There is no outline for {name}: its YAML is too large, too deep or too unusual for the parser."
        raise Refusal("invalid_params", f"{message} {_INSTEAD}") from None
    except yaml_events.Invalid as error:
        message = f"There is no outline for {name}: line {lines.number(body, error.offset)} is not YAML ({error})."
        raise Refusal("invalid_params", f"{message} {_INSTEAD}") from None


_WITHOUT_GRAMMAR = {
    "markdown": outline_text.headings,
    "toml": outline_text.tables,
    "json": outline_json.keys,
    "notebook": outline_json.cells,
}
