"""Refusals, and their JSON-RPC form."""

from typing import Any, Literal, TypeAlias

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
REFUSED = -32000

Kind: TypeAlias = Literal[
    "invalid_params",
    "not_found",
    "exists",
    "not_a_file",
    "outside_root",
    "protected",
    "permission",
    "binary",
    "too_large",
    "encoding",
    "no_match",
    "ambiguous",
    "out_of_range",
    "no_change",
    "overlap",
    "stale",
    "reserved",
    "unsaved",
    "editor_timeout",
    "unavailable",
    "io",
]


class Refusal(Exception):
    """A request that was not carried out. The message says what to do next."""

    def __init__(self, kind: Kind, message: str, **data: Any) -> None:
        super().__init__(message)
        self.kind = kind
        self.message = message
        self.data = data

    def adding(self, **data: Any) -> "Refusal":
        return Refusal(self.kind, self.message, **{**self.data, **data})

    def at(self, listed: str, index: int) -> "Refusal":
        """The same refusal, for entry `index` of the list named `listed`."""
        return Refusal(self.kind, f"{listed}[{index}]: {self.message}", **{**self.data, "index": index})

    def as_error(self) -> dict[str, Any]:
        code = INVALID_PARAMS if self.kind == "invalid_params" else REFUSED
        return {"code": code, "message": self.message, "data": {"kind": self.kind, **self.data}}
