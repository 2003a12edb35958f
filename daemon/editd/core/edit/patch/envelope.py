"""Parses `*** Begin Patch` blocks.

A marker may have spaces around it. But among a file's hunks a leading space also starts a context line, and a file
may well quote a marker. There, an indented marker counts only where `_Block._is_marker` finds it beyond doubt.
"""

from editd.core.edit.patch.model import ADD, BAD_ROW, NUMBERS, FilePatch, Hunk, PatchLines, is_blank, is_row

_BEGIN, _END, _END_OF_FILE = b"*** Begin Patch", b"*** End Patch", b"*** End of File"
_ADD, _DELETE, _UPDATE, _MOVE = b"*** Add File:", b"*** Delete File:", b"*** Update File:", b"*** Move to:"
_FILE_MARKERS = (_ADD, _DELETE, _UPDATE)
_MAX_BLANK_LINES = 100


def is_begin(line: bytes) -> bool:
    return line.lstrip().startswith(_BEGIN)


def parse(source: PatchLines) -> list[FilePatch]:
    files: list[FilePatch] = []
    while line := source.peek():
        if line.lstrip().startswith(_FILE_MARKERS):
            raise source.error("it is outside '*** Begin Patch' and '*** End Patch'")
        source.next()
        if is_begin(line):
            files += _Block(source).files()
    return files


class _Block:
    """Parses one block, from the line after its `*** Begin Patch`."""

    def __init__(self, source: PatchLines) -> None:
        self._source = source
        self._indents_markers = False
        self._end = self._find_end()

    def files(self) -> list[FilePatch]:
        source, files = self._source, []
        while source.at < self._end:
            line = source.peek().lstrip()
            self._indents_markers |= line.startswith(_FILE_MARKERS) and line != source.peek()
            if not line:
                source.next()
            elif line.startswith(_ADD):
                files.append(FilePatch(None, self._name(_ADD), self._added()))
            elif line.startswith(_DELETE):
                files.append(FilePatch(self._name(_DELETE), None, shows_content=False))
            elif line.startswith(_UPDATE):
                files.append(self._update())
            else:
                raise source.error(
                    "expected '*** Add File:', '*** Update File:', '*** Delete File:' or '*** End Patch'"
                )
        if not source.peek():
            raise source.error("'*** End Patch' is missing, so the patch may be cut short")
        return files

    def _find_end(self) -> int:
        """The index of the block's `*** End Patch`. An indented one counts only if nothing of the block follows it."""
        lines = self._source.lines
        indented = len(lines)
        for index in range(self._source.at, len(lines)):
            line = lines[index]
            if line.startswith(_END):
                return index
            if is_begin(line) and (line.startswith(_BEGIN) or indented == index - 1):
                break
            if line.lstrip().startswith(_END):
                indented = index
        after = lines[indented + 1 : indented + 2]
        return len(lines) if after and after[0].startswith((b"@@", b"+", b"-")) else indented

    def _name(self, label: bytes) -> str:
        if not (name := self._source.peek().strip()[len(label) :].strip().decode()):
            raise self._source.error("add the file's path")
        self._source.next()
        return name

    def _added(self) -> list[Hunk]:
        source = self._source
        hunk = Hunk(source.at + 1)
        while self._goes_on() and not source.peek(self._blanks()).lstrip().startswith(_FILE_MARKERS):
            if not source.peek().startswith((ADD, b"\\")):
                raise source.error("each line of a new file starts with '+'")
            hunk.take(source)
        return [hunk]

    def _update(self) -> FilePatch:
        old = self._name(_UPDATE)
        patch = FilePatch(old, self._name(_MOVE) if self._source.peek().lstrip().startswith(_MOVE) else old)
        while self._goes_on():
            patch.hunks.append(self._hunk())
        if not patch.hunks and patch.new == old:
            raise self._source.error(f"the update of {old} has no hunk")
        return patch

    def _hunk(self) -> Hunk:
        source = self._source
        hunk = Hunk(source.at + 1, is_enveloped=True)
        if source.peek(self._blanks()).startswith(b"@@"):
            source.at += self._blanks()
        while source.peek().startswith(b"@@"):
            if numbers := NUMBERS.match(source.peek()):
                hunk.number = int(numbers[1])
                source.next()
            elif heading := source.next()[2:].strip().removesuffix(b"@@").strip():
                hunk.headings.append(heading)
        while self._goes_on() and not source.peek(self._blanks()).startswith(b"@@"):
            if not is_row(source.peek()):
                raise source.error(BAD_ROW)
            hunk.take(source)
        if not hunk.rows:
            raise source.error("the hunk before it has no lines")
        if self._is_marker(0) and source.peek().lstrip().startswith(_END_OF_FILE):
            hunk.at_end = True
            source.next()
        return hunk

    def _goes_on(self) -> bool:
        """Whether the hunk or the file has more than blank lines left before the next marker."""
        return not self._is_marker(self._blanks())

    def _blanks(self) -> int:
        """How many blank lines are next. Before a hunk or a marker they are layout, not context."""
        return next((n for n in range(_MAX_BLANK_LINES) if not is_blank(self._source.peek(n))), 0)

    def _is_marker(self, ahead: int) -> bool:
        line, following = self._source.peek(ahead), self._source.peek(ahead + 1)
        if self._source.at + ahead >= self._end or line.startswith(b"*** "):
            return True
        marker = line.lstrip()
        if marker.startswith(_END_OF_FILE):
            return self._source.at + ahead + 1 == self._end or following.startswith((b"@@", b"*** "))
        if marker.startswith(_UPDATE) and following.startswith((b"@@", _MOVE)):
            return True
        return self._indents_markers and marker.startswith(_FILE_MARKERS)
