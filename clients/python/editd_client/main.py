"""The `editd` command. A hook runs at every tool call of an agent, so it goes past the table of commands."""

import sys

from editd_client.hook import HOSTS


def main() -> int:
    words = sys.argv[1:]
    if len(words) == 2 and words[0] == "hook" and words[1] in HOSTS:
        from editd_client.hook.command import hook

        hook({"host": words[1]})
    from editd_client.cli.dispatch import dispatch

    return dispatch(words)
