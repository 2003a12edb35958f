"""The MCP dialect, behind the relay `editd mcp`.

`session.py` reads a host's messages. `revisions.py` checks each, and answers MCP's own with the schemas of `tools.py`.
A tool call goes to `answering.py`, which runs the method, cuts the reply to the host's size (`fitting.py`,
`trimming.py`), notes what is left as shown, adds the client's news, and lays the result out as text (`results.py`).
"""

from editd.server.mcp.session import serve

__all__ = ["serve"]
