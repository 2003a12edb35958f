"""The daemon's state and its use cases, with no knowledge of any wire format.

The packages are layers, and each imports only earlier ones: tasks, clients, files, watch, history, buffers, view,
change. `hub.py` builds their parts and connects them. The handlers in `methods` use the parts through the hub.
"""
