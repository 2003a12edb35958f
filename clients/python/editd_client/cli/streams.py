"""Bytes on the standard descriptors, untouched by the locale, also where a parent made them non-blocking."""

import os
import select

from editd.protocol import advice


def write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(descriptor, rest) :]
        except BlockingIOError:
            select.select([], [descriptor], [])


def read_some(descriptor: int) -> bytes:
    while True:
        try:
            return os.read(descriptor, 1 << 16)
        except BlockingIOError:
            select.select([descriptor], [], [])


def out(text: str) -> None:
    write_all(1, as_bytes(text))


def say(message: str) -> None:
    """A message for the person, on stderr. Any advice in it is put in the command line's words."""
    err(f"editd: {advice.worded(message, 'shell')}\n")


def err(text: str) -> None:
    try:
        write_all(2, as_bytes(text))
    except OSError:
        return  # There is nowhere left to report it.


def as_bytes(text: str) -> bytes:
    """UTF-8, in which a file name that is not UTF-8 gets its own bytes back."""
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return text.encode("utf-8", "backslashreplace")
