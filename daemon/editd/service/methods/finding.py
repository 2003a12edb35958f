"""The methods that read and find. `editd.service.reading` and `editd.service.finding` answer them."""

from functools import partial

from editd.protocol import methods, params, replies
from editd.service.clients.client import Client
from editd.service.finding import glob, grep, scan, search
from editd.service.hub import Hub
from editd.service.methods.registry import forward, handles, in_snapshot
from editd.service.reading.batch import batch_read
from editd.service.reading.image import read_image

forward(methods.READ, lambda hub: hub.reader.read)
forward(methods.READ_IMAGE, lambda hub: partial(read_image, hub.view))
forward(methods.BATCH_READ, lambda hub: partial(batch_read, hub.snapshots, hub.reader))
forward(methods.EDIT_PREVIEW, lambda hub: hub.reader.preview)
in_snapshot(methods.GLOB, glob.glob)
in_snapshot(methods.GREP, grep.grep)
in_snapshot(methods.SEARCH, search.search)
in_snapshot(methods.WARM, scan.warm)


@handles(methods.CLEAR)
async def clear(hub: Hub, client: Client, _: params.Nothing) -> replies.FileCount:
    # Changes that wait to be compared with the cached text must reach the feed and the history first.
    await hub.workspaces.notice_changes(client)
    search.drop_index(hub.workspaces.use(client, client.root))
    return {"files": sum(hub.files.cache.clear(root) for root in client.roots)}
