"""The relays, which join an agent host or an editor on stdio to the daemon's socket.

A host starts one relay for each session, so a relay is small and loads little. The daemon does the protocol's work.
`lsp.py` copies bytes. `mcp.py` keeps each request until it is answered, so that the daemon can restart unnoticed.
"""
