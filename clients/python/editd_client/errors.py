"""One exception for each kind of refusal, and for each way in which a connection fails."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__all__ = [
    "Ambiguous",
    "Binary",
    "EditdError",
    "EditorTimeout",
    "Encoding",
    "Exists",
    "IOFailure",
    "InvalidParams",
    "NoChange",
    "NoMatch",
    "NotAFile",
    "NotFound",
    "OutOfRange",
    "OutcomeUnknown",
    "OutsideRoot",
    "Overlap",
    "Permission",
    "Protected",
    "Refused",
    "Reserved",
    "Stale",
    "TooLarge",
    "Unavailable",
    "Unreachable",
    "Unsaved",
]


class EditdError(Exception):
    """The base of all that the SDK raises. `data` is the error's `data` from the protocol, `kind` included."""

    kind = "io"

    def __init__(self, message: str, data: dict[str, Any] | None = None, code: int = -32000) -> None:
        super().__init__(message)
        self.message = message
        self.data: dict[str, Any] = {"kind": self.kind, **(data or {})}
        self.kind = self.data["kind"]
        self.code = code

    def as_error(self) -> dict[str, Any]:
        return {"code": self.code, "message": self.message, "data": self.data}


class Unreachable(EditdError):
    """No daemon could be reached or started. Nothing was changed."""


class OutcomeUnknown(EditdError):
    """A change was sent and not answered. It was made once or not at all, and was not sent again."""


class Refused(EditdError):
    """The daemon answered with an error. Raised itself where the error has no kind, as for an unknown method."""

    kind = "invalid_params"


class InvalidParams(Refused):
    """A parameter is missing, unknown or of the wrong type."""

    kind = "invalid_params"


class NotFound(Refused):
    """There is no such file or change. `data` may list `similar` paths."""

    kind = "not_found"


class Exists(Refused):
    """The file is there already."""

    kind = "exists"


class NotAFile(Refused):
    """The path is a folder, or something else that holds no text."""

    kind = "not_a_file"


class OutsideRoot(Refused):
    """The path is beyond this client's reach."""

    kind = "outside_root"


class Protected(Refused):
    """The path is inside `.git`, or the user has protected it or paused this agent."""

    kind = "protected"


class Permission(Refused):
    """The file or its folder may not be read or written."""

    kind = "permission"


class Binary(Refused):
    """The file is not text."""

    kind = "binary"


class TooLarge(Refused):
    """The request or the file is past a limit."""

    kind = "too_large"


class Encoding(Refused):
    """The text does not fit the file's encoding."""

    kind = "encoding"


class NoMatch(Refused):
    """The anchor matches nothing. `data` may have `closest`."""

    kind = "no_match"


class Ambiguous(Refused):
    """The anchor matches several places. `data` has `match_count` and `line_numbers`."""

    kind = "ambiguous"


class OutOfRange(Refused):
    """There is no such line. `data` has `total_lines`."""

    kind = "out_of_range"


class NoChange(Refused):
    """The file would stay the same."""

    kind = "no_change"


class Overlap(Refused):
    """Two edits cover the same text."""

    kind = "overlap"


class Stale(Refused):
    """The file changed under the claim. `data` may have `diff` and the new `content_hash`."""

    kind = "stale"


class Reserved(Refused):
    """Another client holds the path. `data` has `holder` and `reason`."""

    kind = "reserved"


class Unsaved(Refused):
    """An editor has unsaved text in the file."""

    kind = "unsaved"


class EditorTimeout(Refused):
    """An editor did not answer in time, so the file may have changed."""

    kind = "editor_timeout"


class Unavailable(Refused):
    """No language server is installed for the file, or it did not answer."""

    kind = "unavailable"


class IOFailure(Refused):
    """The system failed to read or write."""

    kind = "io"


_BY_KIND = {refusal.kind: refusal for refusal in Refused.__subclasses__()}


def refusal(error: dict[str, Any]) -> Refused:
    """The exception for a JSON-RPC error object."""
    data = error.get("data") or {}
    return _BY_KIND.get(data.get("kind", ""), Refused)(error["message"], data, error["code"])


def outcome_unknown(method: str) -> OutcomeUnknown:
    return OutcomeUnknown(
        f"The daemon did not answer this {method}, so its outcome is unknown: it was made once or not at all. "
        "Read the file to see which, before you try again.",
        {"outcome_unknown": True},
    )
