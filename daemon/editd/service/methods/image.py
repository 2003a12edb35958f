"""`read_image`."""

import base64
import contextlib

from editd.core.read import images
from editd.protocol import methods, params, replies
from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.service.hub import Hub
from editd.service.methods.registry import handles
from editd.service.tasks.threads import offload
from editd.system import disk

MAX_BYTES = 5 << 20


@handles(methods.READ_IMAGE)
async def read_image(hub: Hub, client: Client, asked: params.OnePath) -> replies.Image:
    real = client.resolve(asked.path)
    name = client.name_of(real)
    with contextlib.suppress(OSError):  # Loading it gives the reason.
        _check_size(name, stamp.size if (stamp := disk.look(real)) else 0)
    if (state := (await hub.view.current(client, real)).on_disk) is None:
        raise await hub.view.missing(client, real)
    data = state.version.data
    _check_size(name, len(data))
    if (mime := images.media_type(data)) is None:
        message = f"{name} is not a PNG, JPEG, GIF, WebP or other known image. Use read for text, SVG included."
        raise Refusal("invalid_params", message, path=name)
    client.sights.saw(real, state.version.hash)
    return {"path": name, "mime": mime, "size": len(data), "data": await offload(len(data), _base64, data)}


def _check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise Refusal("too_large", f"{name} has {size:,} bytes, and an image may have 5 MiB. Scale it down.", path=name)


def _base64(data: bytes) -> str:
    step = 3 << 14  # One long call would hold up every other thread.
    return "".join(base64.b64encode(data[at : at + step]).decode() for at in range(0, len(data), step))
