"""A server's process, which cannot outlive the daemon.

Each server shares a process group with a guard: a shell that waits on a pipe from the daemon, and kills the group when
the pipe closes. The kernel closes the pipe however the daemon ends. PR_SET_PDEATHSIG would reach only the first
process, and `tsc` is a Node.js script that starts the real server.
"""

import asyncio
import contextlib
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import NamedTuple

from editd.system import programs

_GUARD = ("/bin/sh", "-c", "read -r line; kill -s KILL 0")


class Launch(NamedTuple):
    """How to start one language server."""

    command: Sequence[str]
    folder: str
    env: Mapping[str, str]


@contextlib.asynccontextmanager
async def guarded(launch: Launch, protocol: asyncio.SubprocessProtocol) -> AsyncIterator[None]:
    """Runs a program that talks to `protocol`. On leaving, it is killed with all that it has started."""
    loop = asyncio.get_running_loop()
    guard, _ = await loop.subprocess_exec(
        asyncio.SubprocessProtocol, *_GUARD, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, process_group=0
    )
    with contextlib.ExitStack() as ending:
        ending.callback(guard.close)
        ending.callback(programs.kill_group, guard.get_pid())
        # A server's stderr quotes users' files, so it must not reach the log.
        server, _ = await loop.subprocess_exec(
            lambda: protocol,
            *launch.command,
            stderr=DEVNULL,
            cwd=launch.folder,
            env=launch.env,
            process_group=guard.get_pid(),
        )
        ending.callback(server.close)
        yield
