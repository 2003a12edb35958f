"""What the relay itself answers, when the daemon cannot."""

from editd_client import codec
from editd_client.errors import EditdError, TooLarge

_ID = rb'"id"\s*:\s*(-?\d+|"(?:[^"\\]|\\.)*")'
_SCALAR_MEMBER = rb'\s*"\w+"\s*:\s*"[^"\\]*"\s*'
# Hosts write the id either before the params or after them. One inside the params is not the request's.
_ID_FIRST = rb"\A\s*\{(?:" + _SCALAR_MEMBER + rb",)*\s*" + _ID
_ID_LAST = _ID + rb"\s*(?:," + _SCALAR_MEMBER + rb")*\}\s*\Z"
_TOOL_CALL = rb'"method"\s*:\s*"tools/call"'
_STATELESS = b'"io.modelcontextprotocol/protocolVersion"'


def failure(request_id: object, line: bytes, is_tool_call: bool, error: EditdError) -> bytes:
    """A model sees a tool's result, whereas a protocol error may stop at its host."""
    if not is_tool_call:
        return codec.encode({"jsonrpc": "2.0", "id": request_id, "error": error.as_error()})
    text = codec.encode({"message": error.message, **error.data}).decode().rstrip("\n")
    result = {"content": [{"type": "text", "text": text}], "isError": True}
    if _STATELESS in line:
        result["resultType"] = "complete"
    return codec.encode({"jsonrpc": "2.0", "id": request_id, "result": result})


def too_large(ends: bytes, limit: int) -> bytes:
    """The refusal of a line of which only the two ends were kept."""
    import contextlib
    import re  # It would nearly double every relay's start.

    request_id = None
    if found := re.search(_ID_FIRST, ends) or re.search(_ID_LAST, ends):
        with contextlib.suppress(ValueError):
            request_id = codec.decode(found[1])
    error = TooLarge(f"This message is over the limit of {limit} bytes. Send the text in smaller parts.")
    return failure(request_id, ends, request_id is not None and bool(re.search(_TOOL_CALL, ends)), error)
