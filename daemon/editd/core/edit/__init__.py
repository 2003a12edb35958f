"""The rules of changing a file, with no I/O.

A `Draft` is one file during one change. `editing`, `writing` and `patch` find the places that the caller means, and
splice the draft. They refuse what would lose or misplace text, by the caller's claim and its `Sight`. `reporting` then
says what happened, and `learning` what the caller knows afterwards.
"""
