"""Who did what: the author of each line, and one client's work apart from everyone else's.

Both replay a file's records from the history through a weave (`editd.core.diff.weave`). `review.py` and `stage.py`
answer the methods, and run that in a thread.
"""
