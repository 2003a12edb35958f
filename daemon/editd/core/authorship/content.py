"""A file as a list of lines in which its existence, its mode and a missing last break are lines too.

So one set of rules says who created a file, who made it executable and who wrote a line. Those extra lines end in no
break, and so equal no line of text. A file that is not text has one of them for all of its bytes.
"""

import stat
from collections.abc import Callable, Sequence

from editd.core.text import encodings, lines
from editd.core.text.text import is_binary
from editd.core.text.version import State, Version

EXISTS, EXECUTABLE = b"exists", b"executable"
_NO_BREAK = {b"\n": b"no LF", b"\r\n": b"no CRLF"}  # The last line is given the break that it lacks.
_LACKED = {marker: line_break for line_break, marker in _NO_BREAK.items()}
_BYTES, _LINK = b"bytes ", b"link "

Key = tuple[str, bool, bool] | None


def key_of(state: State | None) -> Key:
    """Equal for two states if git sees no difference between them."""
    return state and (state.version.hash, stat.S_ISLNK(state.mode), _is_executable(state))


def has_lines(*states: State | None) -> bool:
    """Whether the bytes of all those that exist can be compared line by line as they are."""

    def is_lines(state: State) -> bool:
        marked = encodings.by_bom(state.version.data)
        is_wide = marked is not None and encodings.unit(marked[1]) > 1
        return not (stat.S_ISLNK(state.mode) or is_wide or is_binary(state.version.data))

    return all(is_lines(state) for state in states if state)


def lines_in(state: State | None) -> list[bytes]:
    if state is None:
        return []
    head, data = [EXISTS, EXECUTABLE] if _is_executable(state) else [EXISTS], state.version.data
    if not has_lines(state):
        return [*head, (_LINK if stat.S_ISLNK(state.mode) else _BYTES) + state.version.hash.encode()]
    found = head + lines.split(data)
    if data and not data.endswith(b"\n"):
        line_break = lines.break_at(data, len(data))
        found[-1:] = found[-1] + line_break, _NO_BREAK[line_break]
    return found


def state_of(found: Sequence[bytes], mode: int, load: Callable[[str], Version | None]) -> State | None:
    """The reverse of `lines_in`. It has the permissions of `mode` where the lines say nothing. LookupError: no copy."""
    if EXISTS not in found:
        return None
    mode = stat.S_IFREG | 0o644 if stat.S_ISLNK(mode) else mode
    if (EXECUTABLE in found) != bool(mode & stat.S_IXUSR):
        mode = mode & ~0o111 if mode & stat.S_IXUSR else mode | 0o100 | (mode & 0o044) >> 2
    if whole := next(filter(is_whole_file, found), None):
        if (version := load(whole.split()[1].decode())) is None:
            raise LookupError
        return State(version, stat.S_IFLNK | 0o777 if whole.startswith(_LINK) else mode)
    data = b"".join(line for line in found if is_text(line))
    if lacked := _LACKED.get(found[-1]):
        data = data[: -len(lacked)] if data.endswith(lacked) else data.removesuffix(b"\n")
    return State(Version(data), mode)


def is_text(line: bytes) -> bool:
    return line.endswith(b"\n")


def is_whole_file(line: bytes) -> bool:
    return not is_text(line) and line.startswith((_BYTES, _LINK))


def is_telling(line: bytes) -> bool:
    """Whether it is unlikely to be written twice by chance, as a blank line or a brace is."""
    return bool(line.strip(b" \t\r\n()[]{},;")) if is_text(line) else is_whole_file(line)


def is_incidental(line: bytes) -> bool:
    """Whether it is a fact that others can change without touching anybody's text."""
    return line == EXECUTABLE or line in _LACKED


def _is_executable(state: State) -> bool:
    return bool(state.mode & stat.S_IXUSR) and not stat.S_ISLNK(state.mode)
