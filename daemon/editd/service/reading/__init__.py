"""Reading files: one (`reader.py`), as many as fit a budget (`batch.py`), or an image (`image.py`).

A read has two steps. `prepare` makes the reply, in the form that `editd.core.read` chooses from the caller's claim.
`hand_over` then adds it to what the request shows. A prepared reply that is not sent therefore leaves no trace.
"""
