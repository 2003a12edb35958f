"""The LSP dialect, for editors.

`session.py` reads an editor's messages (`framing.py`) and keeps LSP's order of `initialize`, `shutdown` and `exit`.
`endpoint.py` dispatches them to `handlers.py`, which checks their parameters (`incoming.py`) and tells the service
about buffers. The service answers through `link.py`, with edits, marks and warnings. `review.py` has the
requests with which a plugin shows each agent's work, and `recovery.py` those for the history. Both answer in finished
words (`wording.py`), so that the plugins work nothing out.
"""

from editd.server.lsp.session import serve

__all__ = ["serve"]
