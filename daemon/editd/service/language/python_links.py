"""What belongs to a Python symbol though a server leaves it out: overrides, `super().name`, and `__all__`.

The parser finds the classes, and the server says where each base is defined. Two members belong together if some class
has both in its line of ancestors. That is a subclass and its base, but also a mixin and the base that it is mixed into.
"""

import contextlib
import re
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from editd.core.code import grammars
from editd.protocol.errors import Refusal
from editd.service.language.documents import occurrences
from editd.service.tasks.threads import in_thread
from editd.system.language.connection import ServerDeclined
from editd.system.language.document import ServerText
from editd.system.language.session import Place, ServerSession

if TYPE_CHECKING:
    from tree_sitter import Node

SEVERAL_BASES = re.compile(rb"^[ \t]*+class\s++\w++(?:\[[^\]]*+\])?\([^():]*,\s*+[^\s)]", re.MULTILINE)
_ALL = re.compile(rb"^[ \t]*+__all__\b(?:[^=\n]*+=|\.\w++)\s*+[\[(]++[^\])]*+", re.MULTILINE)
_STAR_IMPORT = re.compile(rb"\bimport\s*+\*")
_PARSE_S = 5


class _Class(NamedTuple):
    bases: list[Place]  # Where each is named.
    members: list[Place]  # Where its body defines the word, or a method assigns to it on `self`.
    supers: list[Place]  # Where it takes the word from `super()`.


class Hierarchy:
    """The classes that matter to one word, each known by the place of its name. `show` opens a file in the server."""

    def __init__(
        self, session: ServerSession, word: bytes, show: Callable[[str], Awaitable[ServerText | None]]
    ) -> None:
        self._session, self._word, self._show = session, word, show
        self._files: dict[str, dict[Place, _Class]] = {}
        self._lines: dict[Place, set[Place]] = {}

    async def is_member(self, place: Place) -> bool:
        return any(place in one.members for one in (await self._classes(place.real)).values())

    async def family(self, member: Place, reals: Iterable[str]) -> set[Place]:
        """`member` and all that belong with it, as the classes in those files show. Some may lie in libraries."""
        groups = []
        for real in reals:
            for name, one in (await self._classes(real)).items():
                if one.members or one.supers or len(one.bases) > 1:
                    groups.append(await self._members_in_line(name))
        family = {member}
        while joining := [group for group in groups if group & family and group - family]:
            family.update(*joining)
        return family

    def supers(self, family: set[Place]) -> list[Place]:
        """Where a class of the family's says `super().word`."""
        related = (name for name, members in self._lines.items() if members & family)
        return [place for name in related for place in self._files[name.real][name].supers]

    def members(self) -> set[Place]:
        """All that have been come across."""
        return {place for classes in self._files.values() for one in classes.values() for place in one.members}

    async def _members_in_line(self, name: Place) -> set[Place]:
        """Those of a class and its ancestors."""
        if name not in self._lines:
            found = self._lines[name] = set()
            if one := (await self._classes(name.real)).get(name):
                found.update(one.members)
                for base in one.bases:
                    for definition in await self._classes_meant(base):
                        found |= await self._members_in_line(definition)
        return self._lines[name]

    async def _classes_meant(self, base: Place) -> list[Place]:
        """After `Alias = Base`, only the type of `Alias` leads to the class."""
        for kind in ("definition", "typeDefinition"):
            with contextlib.suppress(ServerDeclined):
                found = await self._session.definitions(base, kind)
                if classes := [place for place in found if place in await self._classes(place.real)]:
                    return classes
        return []

    async def _classes(self, real: str) -> dict[Place, _Class]:
        if real not in self._files:
            document = await self._show(real)
            self._files[real] = await in_thread(_classes_in, real, document, self._word) if document else {}
        return self._files[real]


def _classes_in(real: str, document: ServerText, word: bytes) -> dict[Place, _Class]:
    def place(node: "Node") -> Place:
        return Place(real, document.position(node.start_byte))

    body, root = document.body, _parsed(real, document)
    through_super = re.compile(rb"\bsuper\([^()]*+\)\s*+\.\s*+(%s)\b" % re.escape(word))
    on_self = re.compile(rb"\bself\.(%s)[ \t]*+(?::[^=\n]++)?=(?!=)" % re.escape(word))

    def within(node: "Node", pattern: re.Pattern[bytes]) -> list["Node"]:
        uses = (root.named_descendant_for_byte_range(*use.span(1)) for use in pattern.finditer(body, *node.byte_range))
        return [use for use in uses if use and use.type == "identifier" and _around(use, "class_definition") == node]

    classes = {}
    for match in re.finditer(rb"\bclass\b", body):
        node = root.named_descendant_for_byte_range(*match.span())
        if node and node.type == "class_definition" and (name := node.child_by_field_name("name")):
            listed = node.child_by_field_name("superclasses")
            bases = filter(None, map(_last_name, listed.named_children if listed else ()))
            members = [one for one in _defined_in(node) if body[one.start_byte : one.end_byte] == word]
            members += within(node, on_self)
            supers = within(node, through_super)
            classes[place(name)] = _Class(*(list(map(place, nodes)) for nodes in (bases, members, supers)))
    return classes


def in_all(real: str, document: ServerText, word: bytes, uses: Collection[Place], is_global: bool) -> list[Place]:
    """Where the module's `__all__` lists the symbol that has those uses. Only a global can come by `import *`."""
    body, quoted = document.body, re.compile(rb"""(?<=["'])%s(?=["'])""" % re.escape(word))
    if not (listed := [one.start() for match in _ALL.finditer(body) for one in quoted.finditer(body, *match.span())]):
        return []
    root = _parsed(real, document)
    nodes = (root.named_descendant_for_byte_range(at, at + 1) for at in occurrences(body, word))
    bound = [Place(real, document.position(node.start_byte)) for node in nodes if node and _is_global_name(node)]
    is_ours = any(place in uses for place in bound) if bound else is_global and _STAR_IMPORT.search(body)
    return [Place(real, document.position(at)) for at in listed] if is_ours else []


def _is_global_name(node: "Node") -> bool:
    if node.type != "identifier" or not node.parent or node.parent.type in ("attribute", "keyword_argument"):
        return False
    named = node.parent if node.parent.type.endswith("_definition") else node
    return not _around(named, "class_definition", "function_definition")


def _around(node: "Node", *kinds: str) -> "Node | None":
    outer = node.parent
    while outer and outer.type not in kinds:
        outer = outer.parent
    return outer


def _parsed(real: str, document: ServerText) -> "Node":
    if not (tree := grammars.parse("python", document.body, _PARSE_S)):
        raise Refusal("too_large", f"{real} is too large to search for uses. Use grep and replace.")
    return tree.root_node


def _last_name(base: "Node | None") -> "Node | None":
    """`Base` in `module.Base[T]`."""
    while base and base.type in ("subscript", "attribute"):
        base = base.child_by_field_name("value" if base.type == "subscript" else "attribute")
    return base if base and base.type == "identifier" else None


def _defined_in(outer: "Node") -> Iterator["Node"]:
    """The names that a class's body binds, also under `if` and `try`."""
    for node in outer.named_children:
        if node.type in ("function_definition", "class_definition", "assignment"):
            if name := node.child_by_field_name("left" if node.type == "assignment" else "name"):
                yield name
        elif node.type.endswith(("block", "_statement", "_clause", "decorated_definition")):
            yield from _defined_in(node)
