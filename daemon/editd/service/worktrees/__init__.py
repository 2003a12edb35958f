"""Work that is spread over a repository's worktrees.

Each worktree is a workspace of its own, with its own tree, backup and language servers, even if it lies within another.
Three rules say which of them a client deals with:

- An agent's root is the worktree that its hooks last reported (`Client.follow`).
- A request whose paths or `change_id` lead into another worktree is served there (`worktrees`).
- Anything else leaves the other worktrees alone (`Roots.others_within`).

Worktrees hide a conflict until their branches are merged, so `overlaps` looks for one after each agent's change.
"""
