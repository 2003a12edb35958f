"""Parses unified diffs, as git writes them and as models imitate them.

Models miscount, so a hunk's counts are believed only if they end where a hunk can end. Text between files, such as
a commit message, is skipped, but never a line that looks like part of a hunk.
"""

import re

from editd.core.edit.patch import names
from editd.core.edit.patch.model import (
    ADD,
    BAD_ROW,
    KEEP,
    NUMBERS,
    REMOVE,
    FilePatch,
    Hunk,
    PatchLines,
    is_blank,
    is_row,
)

GIT = b"diff --git "
STARTS = (GIT, b"--- ")
_BARE = re.compile(rb"@@(?:[ .]*@@(?!\S)|\s*$| (?![-+]))(.*)")
_HEADER = re.compile(
    rb"(old mode|new mode|new file mode|deleted file mode|rename from|rename to|copy from|copy to|"
    rb"index|similarity index|dissimilarity index) (.*)\n"
)
_SIGNATURE = b"-- \n"


def parse(source: PatchLines) -> list[FilePatch]:
    files: list[FilePatch] = []
    prefixes = names.Prefixes()
    is_prose = True
    while line := source.peek():
        if line.startswith(GIT) or _at_names(source):
            files.append(_file(source, prefixes))
            is_prose = False
            continue
        if line.startswith(b"@@"):
            raise source.error("a hunk must follow '--- a/PATH' and '+++ b/PATH', or another hunk")
        if line.startswith((b"Binary files ", b"GIT binary patch")):
            raise source.error("binary changes cannot be applied; leave that file out")
        is_prose |= line == _SIGNATURE or line.startswith((b"From ", b"commit ", b"```"))
        if line.startswith((ADD, REMOVE)) and not is_prose:
            raise source.error(f"it is outside any hunk; {BAD_ROW}")
        source.next()
    return files


def _at_names(source: PatchLines, ahead: int = 0) -> bool:
    return source.peek(ahead).startswith(b"--- ") and source.peek(ahead + 1).startswith(b"+++ ")


def _file(source: PatchLines, prefixes: names.Prefixes) -> FilePatch:
    is_git = source.peek().startswith(GIT)
    in_git_line = names.in_git_line(source.next()[len(GIT) :].rstrip(b"\n")) if is_git else {}
    name = next(iter(in_git_line.values()), "")
    patch = FilePatch(name, name)
    is_named = is_git and _git_header(source, patch)
    fields = (source.peek()[4:], source.peek(1)[4:]) if _at_names(source) else None
    if fields:
        old, new = map(names.name_in, fields)
        if in_git_line.keys() >= {old, new} - {None}:
            old, new = in_git_line.get(old), in_git_line.get(new)
        else:
            old, new = prefixes.dropped(old, new)
        if not (old or new) or "" in (old, new):
            raise source.error("it names no file")
        if not is_named:  # Without git's rename lines, two names are a backup and the file, as `diff -u` prints them.
            patch.old, patch.new = old and (new or old), new
        source.at += 2
    while source.peek().startswith(b"@@"):
        patch.hunks.append(_hunk(source))
    if "" in (patch.old, patch.new) or not (patch.old or patch.new):
        raise source.error("the file is unclear; expected '--- a/PATH' and '+++ b/PATH'")
    is_update = patch.old == patch.new and patch.is_executable is None
    if not patch.hunks and (is_update or not is_git) and not source.peek().startswith((b"Binary", b"GIT")):
        raise source.error("expected a hunk that starts with '@@'")
    if fields and is_update and len(patch.hunks) == 1:
        _read_dates(patch, *fields)
    return patch


def _read_dates(patch: FilePatch, old_field: bytes, new_field: bytes) -> None:
    """A side that is dated 1970 and has no lines is a missing file. Some real files have that date too."""
    hunk, dated = patch.hunks[0], (names.is_dated_1970(old_field), names.is_dated_1970(new_field))
    if dated == (True, False) and hunk.number == 0 and not hunk.old:
        patch.old = None
    elif dated == (False, True) and hunk.number == 1 and not hunk.new:
        patch.new = None


def _git_header(source: PatchLines, patch: FilePatch) -> bool:
    """Reads the lines after `diff --git` into `patch`. It returns whether rename or copy lines gave its names."""
    is_named = False
    while match := _HEADER.fullmatch(source.peek()):
        key, value = match.groups()
        if key.endswith((b"mode", b"index")) and value.endswith((b"120000", b"160000")):
            raise source.error("symlinks and submodules cannot be patched; leave that file out")
        if key in (b"new mode", b"new file mode"):
            patch.is_executable = value.endswith(b"755")
        if key.endswith(b" from") or key == b"new file mode":
            patch.old = names.name_in(value) if key.endswith(b" from") else None
        if key.endswith(b" to") or key == b"deleted file mode":
            patch.new = names.name_in(value) if key.endswith(b" to") else None
        is_named |= key.endswith(b" to")
        patch.is_from_git |= key == b"index"
        patch.is_copy |= key == b"copy to"
        source.next()
    return is_named


def _hunk(source: PatchLines) -> Hunk:
    hunk, counted = Hunk(source.at + 1), None
    if numbers := NUMBERS.match(source.peek()):
        hunk.number = int(numbers[1])
        counted = _counted(source, int(numbers[2] or 1), int(numbers[3] or 1))
        heading = source.peek()[numbers.end() :].strip()
    elif bare := _BARE.match(source.peek()):
        heading = bare[1].strip().removesuffix(b"@@").strip()
    else:
        raise source.error("a hunk starts with '@@ -LINE,COUNT +LINE,COUNT @@'")
    hunk.headings = [heading] if heading else []
    source.next()
    for _ in range(counted or _uncounted(source)):
        hunk.take(source)
    while is_blank(source.peek()):
        source.next()
    if not hunk.rows or not (counted or _ends_hunk(source, 0)):
        raise source.error(BAD_ROW)
    return hunk


def _counted(source: PatchLines, old: int, new: int) -> int | None:
    """How many lines the hunk at the cursor has, if its counts are right."""
    size = 0
    while is_row(line := source.peek(size + 1)) and (old > 0 or new > 0 or line.startswith(b"\\")):
        mark = KEEP if is_blank(line) else line[:1]
        old, new, size = old - (mark in (KEEP, REMOVE)), new - (mark in (KEEP, ADD)), size + 1
    after = size + 1
    while is_blank(source.peek(after)):
        after += 1
    is_signature = source.peek(after) == _SIGNATURE and not is_row(source.peek(after + 1))
    is_over = is_signature or not is_row(source.peek(after)) or _at_names(source, after)
    return size if old == new == 0 and is_over else None


def _uncounted(source: PatchLines) -> int:
    size = 0
    while is_row(source.peek(size)) and not _ends_hunk(source, size):
        size += 1
    while size and is_blank(source.peek(size - 1)):
        size -= 1
    return size


def _ends_hunk(source: PatchLines, ahead: int) -> bool:
    line = source.peek(ahead)
    is_next_file = _at_names(source, ahead) and source.peek(ahead + 2).startswith(b"@@")
    return not line or line.startswith((b"@@", b"diff ", b"```")) or is_next_file
