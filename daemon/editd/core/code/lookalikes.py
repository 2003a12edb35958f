"""Files that are not in the language that their extension suggests.

Many formatters accept any text. clang-format folds MATLAB into a comment, and prettier turns a Helm chart's `{{ x }}`
into `{ { x } }`. So a file that may be something else is not formatted, nor its syntax checked when it is new.
"""

import re
from typing import NamedTuple


class _Sign(NamedTuple):
    extensions: str
    pattern: bytes
    meaning: str


_C_FAMILY = "c h cc cpp cxx hh hpp hxx m mm java proto"
_OBJECTIVE_C = rb"(?:#[ \t]*+(?:import|include)[ \t]*+[<\"]|@(?:interface|implementation) \w)"
_SWITCHES_LANGUAGE = rb"""\\\r?\n[ \t]*+exec .{0,200}\$0|^['"]{3}(?::|exec|true)"""
_TEMPLATE = "a template"
_SIGNS = (
    _Sign("m mm", rb"\A(?!(?s:.*?)^" + _OBJECTIVE_C + rb")", "MATLAB, or another language than Objective-C"),
    _Sign(_C_FAMILY, rb"\A\s*+(?:[<!;%]|#VRML)", "Hack, XML, VRML or another language"),
    _Sign("c h hh hpp", rb"^[ \t]*+\.(?:macro|globl|global|section)[ \t]++[\w.\"]", "assembly code"),
    _Sign(f"{_C_FAMILY} css scss less sh bash yaml yml", rb"^[ \t]*+(?:\{%[-+ ]|<%|\{\{(?:[#/^]\w|- ))", _TEMPLATE),
    _Sign("yaml yml", rb"(?:^[ \t]*+|[-:?][ \t]++\[?+[ \t]*+)\{\{", _TEMPLATE),
    _Sign("html", rb"\{[{%#]|<%|<\?php", _TEMPLATE),
    _Sign("ts tsx", rb"\A\s*+<(?:\?xml|!DOCTYPE|TS\b|tileset\b)", "XML"),
    _Sign("md", rb"\A\s*+;;|^\(define_\w+[ \t]", "a GCC machine description"),
    _Sign("rs", rb"^#pragma\s", "RenderScript"),
    _Sign("sh bash", rb"\A#!(?!.*\b(?:ba|da|a|k|mk|z)?sh\b|.*\bbats\b)", "a script for another interpreter"),
    _Sign("sh bash", _SWITCHES_LANGUAGE, "partly in another language"),
)


def lookalike(name: str, body: bytes) -> str | None:
    """What else the file may be, in words that follow "may be". None if nothing speaks against its extension."""
    extension = name.rpartition(".")[2].lower()
    signs = (sign for sign in _SIGNS if extension in sign.extensions.split())
    return next((sign.meaning for sign in signs if re.search(sign.pattern, body, re.MULTILINE)), None)
