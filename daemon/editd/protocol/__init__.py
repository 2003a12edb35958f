"""The contract between the daemon and its clients. It imports little, because every client loads it."""

VERSION = "0.3.0"
PROTOCOL = 1

# The first line of a relay's connection, and each line that the daemon means for the relay rather than its host.
RELAY_PREFIX = b"MCP "
# The one line that `editd hook` sends.
HOOK_PREFIX = b"HOOK "
