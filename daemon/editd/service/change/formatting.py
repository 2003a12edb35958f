"""Formats drafts, as part of the change that asked for it."""

from editd.core.diff import diff
from editd.core.edit.draft import Draft
from editd.core.text import encodings
from editd.protocol import settings
from editd.protocol.errors import Refusal
from editd.protocol.replies import Changed
from editd.service.clients.client import Client
from editd.service.tasks.threads import offload
from editd.system import formatters


async def format_draft(client: Client, draft: Draft, chosen: settings.Format) -> Changed:
    """Returns what the reply says of it. Whatever goes wrong, the draft keeps its unformatted change."""
    said: Changed = {"path": draft.name, "status": ""}
    try:
        text = draft.text()
        if not encodings.is_utf8(text.body):
            raise formatters.FormatError(f"A formatter would damage undecoded bytes. {text.how_to_name_encoding()}")
        root = client.root_of(draft.real) or client.root
        body = await formatters.format_text(draft.real, root, text.body, client.path_env, chosen)
        body = text.with_own_breaks(body)
        text.check_new(body)
        draft.splice(text, await offload(len(body), diff.splices_between, text.body, body))
        said["formatted"] = True
    except (formatters.FormatError, Refusal) as error:
        said["format_error"] = str(error)
    return said
