"""A file's two forms: git's own, which a blob has, and the checkout form, which is on disk. It raises GitError.

git says which conversions apply, once for a whole batch. On the way in they are `working-tree-encoding`, line ends and
`ident`, and on the way out the reverse. Line ends and `ident` are converted here, by the rules of gitattributes(5),
since git would take a process for each file. Encodings are rare, and are left to git.

A file with a `filter`, such as LFS's, has no other form here, since no filter is ever run. A symlink has one form.
"""

import os
import re
import tempfile
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from stat import S_ISLNK
from typing import NamedTuple

from editd.core.text.version import State, Version
from editd.system import paths
from editd.system.git import entries, program
from editd.system.git.entries import Blob

_ATTRIBUTES = ("filter", "text", "crlf", "eol", "ident", "working-tree-encoding")
_NOT_CONTROL = bytes([*b"\b\t\n\f\r\x1b", *range(32, 127), *range(128, 256)])
_EXPANDED_IDENT = re.compile(rb"\$Id:[^$\n]*\$")
_OWN_IDENT = re.compile(rb"\$Id(?::[^$\n]?[^$\n ]* ?)?\$")  # One with several words is another system's, and stays.


class Form(NamedTuple):
    """How git converts one plain file. The methods leave its filter out."""

    has_filter: bool = False
    is_text: bool = False  # git's form has LF for CRLF.
    is_guessed: bool = False  # That holds only if the bytes look like text.
    wants_crlf: bool = False
    ident: str | None = None  # The algorithm of the hash that `$Id$` is given.
    encoding: str | None = None

    @property
    def changes_checkout(self) -> bool:
        return bool(self.wants_crlf or self.ident or self.encoding)

    def to_git(self, data: bytes, indexed: bytes = b"") -> bytes:
        """`indexed` is the index's blob. Where git guesses, a file whose blob already has CRLF keeps its line ends."""
        if self.encoding:
            data = _recoded(data, self.encoding, to_git=True)
        if self.is_text and b"\r\n" in data:
            is_left = self.is_guessed and (_is_binary(data) or (b"\r\n" in indexed and not _is_binary(indexed)))
            data = data if is_left else data.replace(b"\r\n", b"\n")
        return _EXPANDED_IDENT.sub(b"$Id$", data) if self.ident else data

    def to_checkout(self, data: bytes) -> bytes:
        if self.ident:
            data = _OWN_IDENT.sub(f"$Id: {entries.name_of(data, self.ident)} $".encode(), data)
        if self.wants_crlf and not (self.is_guessed and (b"\r" in data or _is_binary(data))):
            data = data.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
        return _recoded(data, self.encoding, to_git=False) if self.encoding else data


def of(top: str, reals: Collection[str]) -> dict[str, Form]:
    if not reals:
        return {}
    names = os.fsencode("".join(f"{paths.relative(real, top)}\0" for real in reals))
    values = program.fields(program.run(top, "check-attr", "-z", "--stdin", *_ATTRIBUTES, stdin=names))[2::3]
    config = program.settings(top, r"^(core\.(autocrlf|eol)|extensions\.objectformat)$")
    rows = [tuple(values[at : at + len(_ATTRIBUTES)]) for at in range(0, len(values), len(_ATTRIBUTES))]
    forms = {row: _form(config, *row) for row in set(rows)}
    return {real: forms[row] for real, row in zip(reals, rows, strict=True)}


def to_git(top: str, states: Mapping[str, State]) -> dict[str, State]:
    """Each file as `git add` would store it. Those with a filter are left out."""
    forms = _unfiltered(top, {real: state.mode for real, state in states.items()})
    unsure = {r for r, form in forms.items() if form.is_guessed and (form.encoding or 13 in states[r].version.data)}
    index = entries.in_index(top, entries.folder_around(top, unsure)).blobs if unsure else {}
    indexed = dict(read(top, {real: index[real] for real in unsure if real in index}))
    return {
        real: _with_data(states[real], form.to_git(states[real].version.data, indexed.get(real, b"")))
        for real, form in forms.items()
    }


def read(top: str, blobs: Mapping[str, Blob], most: int | None = None) -> Iterator[tuple[str, bytes]]:
    """Each file in git's form, less what `entries.read` leaves out."""
    holders: dict[str, list[str]] = {}
    for real, blob in blobs.items():
        holders.setdefault(blob.name, []).append(real)
    return ((real, data) for name, data in entries.read(top, holders, most) for real in holders[name])


def states(top: str, blobs: Mapping[str, Blob], most: int | None = None) -> dict[str, State]:
    """As `read`, with git's modes."""
    return {real: State(Version(data), blobs[real].mode) for real, data in read(top, blobs, most)}


def checked_out(top: str, blobs: Mapping[str, Blob], most: int | None = None) -> Iterator[tuple[str, Version]]:
    """As `read`, but in the checkout form, and less the files with a filter."""
    forms = _unfiltered(top, {real: blob.mode for real, blob in blobs.items()})
    for real, data in read(top, {real: blobs[real] for real in forms}, most):
        yield real, Version(forms[real].to_checkout(data))


def _unfiltered(top: str, modes: Mapping[str, int]) -> dict[str, Form]:
    forms = {real: Form() if S_ISLNK(modes[real]) else form for real, form in of(top, modes).items()}
    return {real: form for real, form in forms.items() if not form.has_filter}


def _with_data(state: State, data: bytes) -> State:
    return state if data == state.version.data else State(Version(data), state.mode)


def _form(config: Mapping[str, str], filter: str, text: str, crlf: str, eol: str, ident: str, encoding: str) -> Form:
    form = Form(
        has_filter=filter not in ("unspecified", "unset"),
        ident=config.get("extensions.objectformat", "sha1") if ident == "set" else None,
        encoding=None if encoding.lower() in ("unspecified", "unset", "set", "", "utf-8", "utf8") else encoding,
    )
    text = next((value for value in (text, crlf) if value in ("set", "unset", "input", "auto")), "")
    autocrlf = config.get("core.autocrlf", "false").lower()
    if text == "unset" or not (text or eol in ("lf", "crlf") or program.is_true(autocrlf)):
        return form
    if eol in ("lf", "crlf"):
        return form._replace(is_text=True, is_guessed=text == "auto", wants_crlf=eol == "crlf")
    prefers_crlf = autocrlf != "input" if program.is_true(autocrlf) else config.get("core.eol", "").lower() == "crlf"
    return form._replace(is_text=True, is_guessed=text in ("auto", ""), wants_crlf=prefers_crlf and text != "input")


def _is_binary(data: bytes) -> bool:
    """git's guess: a NUL, a CR by itself, or more than one control character to 128 others. A final ^Z is none."""
    if 0 in data or data.count(b"\r") != data.count(b"\r\n"):
        return True
    controls = len(data.translate(None, _NOT_CONTROL))
    printable = len(data) - controls - data.count(b"\r") - data.count(b"\n")
    return printable // 128 < controls - data.endswith(b"\x1a")


def _recoded(data: bytes, encoding: str, *, to_git: bool) -> bytes:
    """git converts only what it stores, so this takes a scratch repository, where nothing else applies."""
    with tempfile.TemporaryDirectory(prefix="editd-") as top:
        for name in ("objects", "refs", "info"):
            os.makedirs(f"{top}/.git/{name}")
        Path(top, ".git/HEAD").write_text("ref: refs/heads/main\n")
        Path(top, ".git/info/attributes").write_bytes(
            os.fsencode(f"* -text -ident -filter working-tree-encoding={encoding}\n")
        )
        way_in, way_out = ("--path=file", ["blob"]) if to_git else ("--no-filters", ["--filters", "--path=file"])
        stored = program.run(top, "hash-object", "-w", "--stdin", way_in, stdin=data)
        return program.run(top, "cat-file", *way_out, stored.decode().strip())
