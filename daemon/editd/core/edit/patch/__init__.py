"""Patches: git's unified diffs and Codex's `*** Begin Patch` blocks.

`parse` turns either kind into the `FilePatch`es of `model`, without a look at any file. `hunks.apply` then applies one
to drafts: `matching` finds where each hunk's old lines occur, `headings` what its `@@` line stands for, and `placing`
picks the one place that is meant, or refuses.
"""

from editd.core.edit.patch import envelope, unified
from editd.core.edit.patch.model import FilePatch, PatchLines
from editd.protocol.errors import Refusal


def parse(patch: bytes) -> list[FilePatch]:
    source = PatchLines(patch)
    opening = _opening(source.lines)
    if opening.endswith(b"\r\n"):  # The patch itself was saved with CRLF. Line ends adapt to each file's again.
        source = PatchLines(patch.replace(b"\r\n", b"\n"))
    files = envelope.parse(source) if envelope.is_begin(opening) else unified.parse(source)
    if not files:
        raise Refusal(
            "invalid_params",
            "From line 1 on, the patch names no file. Start with '--- a/PATH' and '+++ b/PATH', or '*** Begin Patch'.",
            line=1,
        )
    return files


def _opening(lines: list[bytes]) -> bytes:
    """The first line that shows which kind of patch this is."""
    opening = next((line for line in lines if envelope.is_begin(line) or line.startswith(unified.STARTS)), b"")
    if opening[:1].isspace():  # `git show` indents the commit message, which may quote a patch.
        return next((line for line in lines if line.startswith(unified.GIT)), opening)
    return opening
