"""What goes on record. The store itself is in `editd.system.history`.

`History` writes the changes whose versions are in hand, such as a client's save, and answers questions about the log
without holding up the event loop. `Secrets` says which files are recorded by name only. What other programs do is found
by `editd.service.backup`.
"""
