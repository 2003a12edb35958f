"""Who did what: the author of each line, and one client's work apart from everyone else's.

There is one answer, `editd.core.authorship`, and `authorship.py` is the door to it. A question takes these steps, each
of which keeps what it found, so that asking again costs only what has changed:

| Step | Module |
|---|---|
| Which files may differ from the base, and what has the base got? | `statuses`, `bases` |
| Who added and removed each line that a file has had? | `weaves` |
| How does each file differ, and under which name has the base got it? | `comparer` |
| Whose is each part of that? | `changed_file` |

`review`, `stage`, `commit_plan`, `unstaging` and `overview` answer the methods, `listing` and `marks` the editors, and
`assign` corrects the record. `scope` reads their `client` and `paths`.
"""
