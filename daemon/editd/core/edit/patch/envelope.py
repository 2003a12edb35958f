"""Parses `*** Begin Patch` blocks."""

from editd.core.edit.patch.model import ADD, BAD_ROW, NUMBERS, FilePatch, Hunk, Source, is_blank, is_row

BEGIN = b"*** Begin Patch"
_END = b"*** End Patch"
_ADD, _DELETE, _UPDATE, _MOVE = b"*** Add File:", b"*** Delete File:", b"*** Update File:", b"*** Move to:"


def parse(source: Source) -> list[FilePatch]:
    files: list[FilePatch] = []
    while source.peek():
        if (line := source.peek()).startswith((_ADD, _DELETE, _UPDATE)):
            raise source.error("it is outside '*** Begin Patch' and '*** End Patch'")
        source.next()
        if line.startswith(BEGIN):
            files += _block(source)
    return files


def _block(source: Source) -> list[FilePatch]:
    files = []
    while not (line := source.peek()).startswith(_END):
        if not line:
            raise source.error("'*** End Patch' is missing, so the patch may be cut short")
        if is_blank(line):
            source.next()
        elif line.startswith(_ADD):
            files.append(FilePatch(None, _name(source, _ADD), _added(source)))
        elif line.startswith(_DELETE):
            files.append(FilePatch(_name(source, _DELETE), None, shows_content=False))
        elif line.startswith(_UPDATE):
            files.append(_update(source))
        else:
            raise source.error("expected '*** Add File:', '*** Update File:', '*** Delete File:' or '*** End Patch'")
    return files


def _name(source: Source, label: bytes) -> str:
    if not (name := source.peek()[len(label) :].strip().decode()):
        raise source.error("add the file's path")
    source.next()
    return name


def _added(source: Source) -> list[Hunk]:
    hunk = Hunk(source.at + 1)
    while _goes_on(source):
        if not source.peek().startswith((ADD, b"\\")):
            raise source.error("each line of a new file starts with '+'")
        hunk.take(source)
    return [hunk]


def _update(source: Source) -> FilePatch:
    old = _name(source, _UPDATE)
    patch = FilePatch(old, _name(source, _MOVE) if source.peek().startswith(_MOVE) else old)
    while _goes_on(source):
        patch.hunks.append(_hunk(source))
    if not patch.hunks and patch.new == old:
        raise source.error(f"the update of {old} has no hunk")
    return patch


def _hunk(source: Source) -> Hunk:
    hunk = Hunk(source.at + 1)
    while is_blank(source.peek()) and _next_filled(source).startswith(b"@@"):
        source.next()
    while source.peek().startswith(b"@@"):
        if numbers := NUMBERS.match(source.peek()):
            hunk.number = int(numbers[1])
            source.next()
        elif heading := source.next()[2:].strip().removesuffix(b"@@").strip():
            hunk.headings.append(heading)
    while _goes_on(source) and not _next_filled(source).startswith(b"@@"):
        if not is_row(source.peek()):
            raise source.error(BAD_ROW)
        hunk.take(source)
    if not hunk.rows:
        raise source.error("the hunk before it has no lines")
    if source.peek().startswith(b"*** End of File"):
        hunk.at_end = True
        source.next()
    return hunk


def _goes_on(source: Source) -> bool:
    """Whether the file's section has more than blank lines left."""
    return _next_filled(source) != b"" and not _next_filled(source).startswith(b"*** ")


def _next_filled(source: Source) -> bytes:
    """Blank lines before the next hunk or file are layout, not context."""
    return next((line for line in map(source.peek, range(100)) if not is_blank(line)), b"\n")
