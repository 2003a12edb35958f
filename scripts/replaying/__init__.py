"""Replays a git repository's history through a private daemon, and compares each result with git's.

`repository` only reads the history. `trials` makes each merge or patch in a scratch workspace and names its outcome.
`codex` renders a diff as a `*** Begin Patch` block. docs/internals/patches.md has the method and the figures.
`authors` is a trial of its own, of whose each line is, which docs/internals/authorship.md reports.
"""
