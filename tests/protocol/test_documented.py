"""Holds the docs to the declarations, and the declarations to the handlers."""

import json
import re
from pathlib import Path
from typing import get_args

import pytest

from editd.protocol.declare import REQUIRED, fields
from editd.protocol.errors import Kind
from editd.protocol.methods import METHODS
from editd.service.methods.registry import HANDLERS

TOP = Path(__file__).parents[2]
DOC = (TOP / "docs/reference/protocol.md").read_text()


def signature(method):
    def shown(field):
        suffix = (
            "" if field.default is REQUIRED else "?" if field.default is None else f" = {json.dumps(field.default)}"
        )
        return field.name + suffix

    return f"{method.name} {{{', '.join(map(shown, fields(method.params).values()))}}}"


def test_the_doc_has_each_methods_signature():
    assert sorted(re.findall(r"(?m)^### `(.*)`$", DOC)) == sorted(map(signature, METHODS.values()))


def test_the_doc_names_each_reply_field_and_error_kind():
    names = {name for method in METHODS.values() for name in method.reply.__annotations__} | set(get_args(Kind))
    assert names - set(re.findall(r"\w+", " ".join(re.findall(r"`[^`\n]+`", DOC)))) == set()


def test_each_method_has_a_handler():
    assert set(HANDLERS) == {name for name, method in METHODS.items() if method.scope != "daemon"}


@pytest.mark.parametrize(
    "page", [*sorted(TOP.glob("*.md")), *sorted(TOP.glob("docs/**/*.md"))], ids=lambda page: str(page.relative_to(TOP))
)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)$", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
