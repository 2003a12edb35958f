"""Stops an agent's accident: a command or a whole write that would take someone else's work, or what has no copy.

It goes by what editd knows, and not by patterns: the reading of a command (`core.shell`), whose uncommitted work lies
where (`review`), and which files are precious (`backup`). Where one of them has no answer, the call goes through.

A refusal ends in one of three ways:

| Refused | Until |
|---|---|
| A command that crosses a fence or a reservation | the fence or the reservation is gone |
| A whole write over text that the agent has not been shown | it has been shown that text |
| Any other command, a write over what cannot be shown, and a slip | the same call is sent again (`repeats`) |

| Module | Job |
|---|---|
| `commands`, `writes` | Judge a shell command, and a change by editd's tools or a host's |
| `owners` | Asks `review` whose work is where |
| `accidents` | What a command's git calls would do to whose work. It does no I/O |
| `denials` | The words for that, with a command that does the job safely |
| `makers` | Which precious files an agent has made itself |
| `losses` | Tells an agent that a command has removed its work |
| `removals` | Finds the same for a person in an editor |
"""
