"""The one way to change files.

`Committer.commit` takes the files' turn, opens them as the drafts of a `Plan`, and lets the method's pure function
change the drafts. The `Lander` then edits buffers, saves, records and publishes the result, all or none. If a program
or a person changes one of the files before the save, the whole is planned again on the new text.

Edits that wait for the same file share one save (`groups.py`).
"""
