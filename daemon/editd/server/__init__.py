"""The process, the socket and the three dialects: the only layer that knows a wire format.

The `Listener` gives each `Connection` to the native, MCP or LSP dialect. A dialect's session decodes requests, queues
them in a `Lane`, calls the service's handlers, and encodes their replies.
"""
