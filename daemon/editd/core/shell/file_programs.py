"""The programs that make, copy, move and remove files."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from editd.core.shell.call import Call, Options, Program
from editd.core.shell.disk import Entry, NotUnderstood
from editd.core.shell.reading import Area, Effect
from editd.core.shell.words import is_known

_PLACING = "f|force v|verbose t|target-directory= T|no-target-directory "
_SPARING = "n|no-clobber u|update i|interactive "


def _rm(call: Call) -> None:
    options = call.options("r|R|recursive f|force v|verbose d|dir i I one-file-system preserve-root")
    call.writes(options.operands, Effect.REMOVE, follows=False, recurses=options.has("recursive"))


def _rmdir(call: Call) -> None:
    call.writes(call.options("v|verbose ignore-fail-on-non-empty").operands, Effect.REMOVE, follows=False)


def _mkdir(call: Call) -> None:
    for word in call.options("p|parents v|verbose m|mode=").operands:
        real = call.path(word)
        if call.forecast.entry(real) is not Entry.MISSING:  # It may be gone by the time the command runs.
            call.add(Area(real), Effect.POSSIBLE)
        while call.forecast.entry(real) is Entry.MISSING:
            call.add(Area(real), Effect.CREATE)
            call.forecast.expect(real, Entry.FOLDER)
            real = posixpath.dirname(real)


def _touch(call: Call) -> None:
    options = call.options("a m c|no-create d|date= t= r|reference=")
    call.writes(options.operands, Effect.POSSIBLE if options.has("no-create") else Effect.CREATE)


def _tee(call: Call) -> None:
    options = call.options("a|append i|ignore-interrupts p")
    call.writes(options.operands, Effect.APPEND if options.has("append") else Effect.REPLACE)


def _truncate(call: Call) -> None:
    call.writes(call.options("s|size= c|no-create r|reference=").operands, Effect.REPLACE)


def _chmod(call: Call) -> None:
    arguments = ["a" + word if re.fullmatch("-[rwx]+", word) else word for word in call.arguments]
    options = replace(call, arguments=arguments).options("R|recursive v|verbose c|changes f|silent|quiet")
    call.writes(options.operands[1:], Effect.MODE, recurses=options.has("recursive"))


def _dd(call: Call) -> None:
    settings = dict(word.partition("=")[::2] for word in call.arguments)
    if not all(map(is_known, call.arguments)) or settings.keys() - {"if", "of", "bs", "count", "skip", "status"}:
        raise NotUnderstood
    call.writes([settings["of"]] if "of" in settings else [], Effect.REPLACE)


def _placements(call: Call, options: Options) -> Iterator[tuple[str, str]]:
    """Each source of `cp`, `mv` or `ln`, with the path that it gets."""
    words, folder = options.operands, options.get("target-directory")
    if not all(map(is_known, words)) or len(words) < (1 if folder else 2):
        raise NotUnderstood
    sources, last = (words, folder) if folder else (words[:-1], words[-1])
    real = call.path(last)
    is_into = bool(folder) or len(sources) > 1 or (call.is_folder(last) and not options.has("no-target-directory"))
    if call.forecast.is_expected(real) and not folder and len(sources) == 1 and not last.endswith("/"):
        # Whether it is a folder depends on an earlier part of the command, which may not have run.
        call.add(Area(real, is_tree=True), Effect.POSSIBLE)
    for source in sources:
        name = posixpath.basename(source.rstrip("/"))
        if name == ".." or (last.endswith("/") and not is_into and not call.is_folder(source)):
            raise NotUnderstood
        yield source, posixpath.join(last, name) if is_into else last


def _cp(call: Call) -> None:
    options = call.options(_PLACING + _SPARING + "r|R|recursive a|archive p preserve? reflink?")
    recurses = options.has("recursive", "archive")
    effect = Effect.CREATE if options.has("no-clobber") else Effect.REPLACE
    for source, destination in _placements(call, options):
        real = call.path(source, follows=not recurses)
        if recurses:
            _copy_tree(call, real, destination, effect)
        elif call.forecast.entry(real) is not Entry.FOLDER:
            call.writes([destination], effect)
        if options.has("archive", "p", "preserve") and call.forecast.entry(real) is Entry.FILE:
            call.writes([destination], Effect.MODE)


def _copy_tree(call: Call, source: str, destination: str, effect: Effect) -> None:
    entry = call.forecast.entry(source)
    real = call.path(destination, follows=entry is not Entry.LINK)
    if entry is Entry.MISSING:
        raise NotUnderstood
    if entry is not Entry.FOLDER:
        call.add(Area(real), effect)
        call.forecast.expect(real, entry)
    elif call.forecast.entry(real) is Entry.FOLDER:
        for name in call.forecast.names(source):
            _copy_tree(call, posixpath.join(source, name), posixpath.join(real, name), effect)
    else:
        _new_tree(call, source, real)


def _new_tree(call: Call, source: str, real: str) -> None:
    """A tree that is too large to list counts whole. Nothing else was there."""
    try:
        only = frozenset(_contents(call, source, "", real)).__contains__
    except NotUnderstood:
        only = None
    was_cleared = call.forecast.is_expected(real) and call.forecast.disk.entry(real) is Entry.FOLDER
    call.add(Area(real), Effect.CREATE)
    call.add(Area(real, True, only), Effect.REPLACE if was_cleared else Effect.CREATE)
    call.forecast.expect(real, Entry.FOLDER)


def _contents(call: Call, source: str, prefix: str, destination: str) -> Iterator[str]:
    for name in call.forecast.names(source):
        entry = call.forecast.entry(f"{source}/{name}")
        yield prefix + name
        if entry is Entry.FOLDER:
            yield from _contents(call, f"{source}/{name}", f"{prefix}{name}/", destination)
        if entry in (Entry.FOLDER, Entry.LINK):
            call.forecast.expect(f"{destination}/{prefix}{name}", entry)


def move(call: Call, options: Options, *, replaces: bool) -> None:
    for source, destination in _placements(call, options):
        old, new = call.path(source.rstrip("/"), follows=False), call.path(destination.rstrip("/"), follows=False)
        entry = call.forecast.entry(old)
        if entry is Entry.FOLDER:
            _new_tree(call, old, new)
        else:
            call.add(Area(new), Effect.REPLACE if replaces else Effect.CREATE)
            if entry is Entry.MISSING:  # Something else makes it, and it may be a folder.
                call.add(Area(new, is_tree=True), Effect.POSSIBLE)
            else:
                call.forecast.expect(new, entry)
        call.add(Area(old, entry in (Entry.FOLDER, Entry.MISSING)), Effect.MOVE_AWAY)


def _mv(call: Call) -> None:
    options = call.options(_PLACING + _SPARING + "backup?")
    if options.has("backup"):  # What was in the way gets a name of `mv`'s choosing.
        call.may_write_anything()
    move(call, options, replaces=not options.has("no-clobber") and options.get("backup") in (None, "none", "off"))


def _ln(call: Call) -> None:
    options = call.options(_PLACING + "s|symbolic r|relative n|no-dereference")
    if (
        options.has("no-dereference")
        and options.operands
        and call.forecast.entry(call.path(options.operands[-1], follows=False)) is Entry.LINK
    ):
        options.values["no-target-directory"] = [""]
    for _, destination in _placements(call, options):
        real = call.path(destination, follows=False)
        call.add(Area(real), Effect.REPLACE if options.has("force") else Effect.CREATE)
        call.forecast.expect(real, Entry.LINK)


PROGRAMS: dict[str, Program] = {
    "chmod": _chmod, "cp": _cp, "dd": _dd, "ln": _ln, "mkdir": _mkdir, "mv": _mv, "rm": _rm, "rmdir": _rmdir,
    "tee": _tee, "touch": _touch, "truncate": _truncate, "unlink": _rm,
}  # fmt: skip
