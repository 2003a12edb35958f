"""The rules of reading a file, with no I/O.

`reading` chooses the form of the reply (the text, a part, a diff or "unchanged") and the hash that it earns. `paging`
cuts out a part. The other modules tell an image's type, and prepare one for a model.
"""
