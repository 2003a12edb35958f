"""The daemon's state and its use cases, with no knowledge of any wire format.

The packages are layers, in the order that docs/internals/architecture.md lists, and each imports only earlier ones.
`hub.py` builds their parts and connects them. The handlers in `methods` use the parts through the hub.
"""
