"""Which kind of image some bytes are. The name of a file is not trusted: a host rejects a wrong media type."""

import re

_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/bmp": rb"BM....\0\0\0\0",
    "image/tiff": rb"II\*\0|MM\0\*",
    "image/avif": rb"....ftypavi[fs]",
    "image/x-icon": rb"\0\0\x01\0[^\0]\0",
}


def media_type(data: bytes) -> str | None:
    return next((mime for mime, start in _SIGNATURES.items() if re.match(start, data, re.DOTALL)), None)
