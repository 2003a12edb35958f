"""Patches: git's unified diffs and `*** Begin Patch` blocks."""

from editd.core.edit.patch import envelope, unified
from editd.core.edit.patch.model import FilePatch, Source
from editd.protocol.errors import Refusal


def parse(patch: bytes) -> list[FilePatch]:
    source = Source(patch)
    opening = next((line for line in source.lines if line.startswith((envelope.BEGIN, *unified.STARTS))), b"")
    if opening.endswith(b"\r\n"):  # The patch itself was saved with CRLF. Line ends adapt to each file's again.
        source = Source(patch.replace(b"\r\n", b"\n"))
    files = envelope.parse(source) if opening.startswith(envelope.BEGIN) else unified.parse(source)
    if not files:
        raise Refusal(
            "invalid_params",
            "From line 1 on, the patch names no file. Start with '--- a/PATH' and '+++ b/PATH', or '*** Begin Patch'.",
            line=1,
        )
    return files
