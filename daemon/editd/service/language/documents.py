"""Files' versions as the texts that a server is shown."""

import stat

from editd.core.text.version import State, Version
from editd.service.finding.scan import body_of
from editd.service.tasks.threads import offload
from editd.system.language.document import Document


def as_document(real: str, version: Version) -> Document | None:
    """None for a binary file."""
    body = body_of(real, version)
    return None if body is None else Document(body, version.hash)


async def document_of(real: str, state: State | None) -> Document | None:
    """None unless the path holds a text file."""
    if state is None or stat.S_ISLNK(state.mode) or stat.S_ISDIR(state.mode):
        return None
    return await offload(state.version.size, as_document, real, state.version)
