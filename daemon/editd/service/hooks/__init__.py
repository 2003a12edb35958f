"""Covers what agents do with their hosts' own tools. The host does the reading and writing, and its hooks tell editd.

`editd hook` sends each event in one form for all hosts (`events`). `agents` finds the client that it comes from, the
same one as that agent's relay. `hooks` then applies the rules: `reads` notes what the agent was shown, `edits` denies a
change that would lose or damage something and recognises one that was made, and `commands` covers the shell.
`callers` tells sub-agents apart, and with `receipts` takes back what a model has lost or never got.

Nothing is locked between a "before" and its "after", and either may never come. So an "after" believes only the disk:
`steps` works out what the call would have made, and other bytes are not the agent's.
"""
