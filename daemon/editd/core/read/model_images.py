"""Makes an image one that model APIs accept.

An API rejects the whole request for one bad image. The image stays in the conversation, so every later request fails
too. Each image is therefore decoded before it is sent, and converted or scaled where the APIs' limits call for it.

This module loads Pillow, so it is imported only when a model asks for an image.
"""

import io
import warnings
from typing import NamedTuple

from PIL import Image, ImageOps

from editd.protocol.errors import Refusal

MAX_SIDE = 8000
MAX_BYTES = (5 << 20) // 4 * 3  # As base64, that is 5 MiB.

_ACCEPTED = ("image/png", "image/jpeg", "image/gif", "image/webp")
# Pillow may use no other decoder, since some of them start programs.
_DECODERS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF", "ICO")
_SHRINK = 0.7

warnings.filterwarnings("ignore", module=r"PIL\.")  # They may quote a file, and would reach the log.


class Picture(NamedTuple):
    """An encoded image, as it is to be sent."""

    data: bytes
    mime: str
    note: str | None = None  # How it differs from the file, if it does.


def acceptable(name: str, data: bytes, mime: str) -> Picture:
    """`data` itself if the APIs take it, or else a PNG or JPEG of it that is within their limits."""
    image = _decoded(name, data)
    if mime in _ACCEPTED and max(image.size) <= MAX_SIDE and len(data) <= MAX_BYTES:
        return Picture(data, mime)
    width, height = image.size
    image = _in_plain_colors(image)
    image.thumbnail((MAX_SIDE, MAX_SIDE))
    if mime == "image/jpeg" or len((sent := _encoded(image, "png")).data) > MAX_BYTES:
        image = _on_white(image)
        while len((sent := _encoded(image, "jpeg")).data) > MAX_BYTES:
            image.thumbnail((max(image.size) * _SHRINK,) * 2)
    note = (
        f"The file is {mime} of {width}x{height} pixels. This is a copy in {sent.mime} of {image.width}x{image.height}."
    )
    return sent._replace(note=note)


def _decoded(name: str, data: bytes) -> Image.Image:
    """The first frame, upright."""
    try:
        with Image.open(io.BytesIO(data), formats=_DECODERS) as image:
            if Image.MAX_IMAGE_PIXELS and image.width * image.height > Image.MAX_IMAGE_PIXELS:
                raise Image.DecompressionBombError  # Pillow itself only warns, up to twice its limit.
            image.verify()  # Decoding alone passes a PNG that lacks its end, or has a wrong checksum.
        image = Image.open(io.BytesIO(data), formats=_DECODERS)
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
    except Image.DecompressionBombError:
        message = f"{name} has more than {Image.MAX_IMAGE_PIXELS:,} pixels. Scale it down or crop it."
        raise Refusal("too_large", message, path=name) from None
    except MemoryError:
        raise
    except Exception:  # Pillow's decoders raise many types for bad data.
        message = f"{name} is damaged or incomplete, so it cannot be shown. If it is still being written, try again."
        raise Refusal("invalid_params", message, path=name) from None
    return image


def _in_plain_colors(image: Image.Image) -> Image.Image:
    """With 8 bits a channel and no palette, as scaling and both encoders need."""
    if image.mode.startswith("I;16"):  # Converting it directly would turn all but the darkest pixels white.
        image = image.convert("I").point(lambda value: value / 256).convert("L")
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    return image if image.mode == mode else image.convert(mode)


def _on_white(image: Image.Image) -> Image.Image:
    """JPEG has no transparency."""
    if image.mode != "RGBA":
        return image
    flat = Image.new("RGB", image.size, "white")
    flat.paste(image, mask=image)
    return flat


def _encoded(image: Image.Image, kind: str) -> Picture:
    output = io.BytesIO()
    image.save(output, kind, quality=85, compress_level=3, icc_profile=None)
    return Picture(output.getvalue(), f"image/{kind}")
