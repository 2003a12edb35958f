"""Text from stdin or from a file."""

import os

from editd_client.cli.streams import read_some, say
from editd_client.errors import Encoding, TooLarge

_SURELY_ALLOWED = 1 << 20  # Reading the settings is slow, so only a larger text is compared with the limit.


def read_text(path: str = "-") -> str:
    if path != "-":
        with open(path, "rb") as file:
            return _text(file.fileno(), path)
    if os.isatty(0):
        say("Reading from the terminal. End with Ctrl-D, or cancel with Ctrl-C.")
    return _text(0, "stdin")


def _message_limit() -> int:
    from editd.protocol import locations, settings

    try:
        return settings.load(locations.settings_path()).limits.message_bytes
    except settings.SettingsError:
        return settings.Limits().message_bytes


def _text(descriptor: int, name: str) -> str:
    data, limit = bytearray(), 0
    while chunk := read_some(descriptor):
        data += chunk
        if len(data) > _SURELY_ALLOWED and len(data) > (limit := limit or _message_limit()):
            raise TooLarge(f"{name} is over the limit of {limit} bytes. Send it in smaller parts.")
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Encoding(
            f"{name} is not UTF-8 (byte {data[error.start]:#04x} on line {line}), so nothing was written. "
            "Convert it with iconv; --encoding names the file's own."
        ) from None
