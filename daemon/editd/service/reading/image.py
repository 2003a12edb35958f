"""`read_image`."""

import asyncio
import base64
import contextlib

from editd.core.read import images
from editd.protocol import params, replies
from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.service.tasks.threads import in_thread, offload
from editd.service.view.current import View
from editd.service.view.showing import Shown, show
from editd.system import disk

MAX_BYTES = 5 << 20

_converting = asyncio.Lock()  # One at a time, since a decoded image may take hundreds of megabytes.


async def read_image(view: View, client: Client, asked: params.OnePath) -> replies.Image:
    """A program gets the file's own bytes. A model gets an image that its API accepts."""
    real = client.resolve(asked.path)
    name, is_for_model = client.name_of(real), client.kind == "mcp"
    most = view.files.limits.file_bytes if is_for_model else MAX_BYTES
    with contextlib.suppress(OSError):  # Loading it gives the reason.
        _check_size(name, stamp.size if (stamp := disk.look(real)) else 0, most)
    if (state := (await view.current(client, real)).on_disk) is None:
        raise await view.missing(client, real)
    data, note = state.version.data, None
    _check_size(name, len(data), most)
    if (mime := images.media_type(data)) is None:
        message = f"{name} is not a PNG, JPEG, GIF, WebP or other known image. Use read for text, SVG included."
        raise Refusal("invalid_params", message, path=name)
    if is_for_model:
        async with _converting:
            data, mime, note = await in_thread(_for_model, name, data, mime)
    reply: replies.Image = {
        "path": name,
        "mime": mime,
        "size": len(data),
        "data": await offload(len(data), _base64, data),
    }
    if note:
        reply["hint"] = note
    show(Shown(real, "text", state.version.hash))
    return reply


def _check_size(name: str, size: int, most: int) -> None:
    if size > most:
        message = f"{name} has {size:,} bytes, and an image may have {most:,}. Scale it down."
        raise Refusal("too_large", message, path=name)


def _for_model(name: str, data: bytes, mime: str) -> tuple[bytes, str, str | None]:
    from editd.core.read import model_images  # It loads Pillow, which most daemons never need.

    return model_images.acceptable(name, data, mime)


def _base64(data: bytes) -> str:
    step = 3 << 14  # One long call would hold up every other thread.
    return "".join(base64.b64encode(data[at : at + step]).decode() for at in range(0, len(data), step))
