"""The disk as the daemon holds it, and the one stream of change events.

`Files` loads a file through the `Cache`, and checks the file itself each time. Whoever changes a file, or finds it
changed, publishes a `ChangeEvent`. The packages above this one listen; this one calls none of them.
"""
