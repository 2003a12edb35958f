"""All that the daemon knows of git. It asks git, and runs none of a repository's programs.

| Question | Module |
|---|---|
| Is this a repository, and where are its worktrees? | `editd.protocol.worktrees`, which clients use too |
| Has HEAD moved, and which files did that rewrite? | `head` |
| What have HEAD and the index got? | `entries` |
| Which files may differ from those? | `status` |
| What is a file in git's form, and in a checkout's? | `forms` |
| Which files are tracked, and which ignore files count? | `listing` |

Only the first is answered from git's files alone, and may be asked on the event loop. The others start git through
`program`, so call them in a thread. `head` and `listing` are asked often: they remember which files an answer came from
(`sources`), and start git again only when one of those has changed.

Files are named by real paths, and `top` is the top of their worktree.
"""

from editd.system.git.program import GitError

__all__ = ["GitError"]
