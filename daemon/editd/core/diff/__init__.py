"""Compares versions of a text by lines, and carries a change from one version to another.

`diff` gives one shortest diff, which is enough to show a change. Carrying a change needs more care, because a line
that merely looks the same may be another line. So `alignment` finds the lines on which all shortest diffs agree, and
`comparison` calls whatever lies between them a hunk.

`rebase` is the way in: it carries edits and merges versions. `conflicts` has the rules that each hunk must pass, with
`nesting` for lines that would end up in another block and `doubling` for text that both sides added. `regions` settles
the places that both sides changed.
"""
