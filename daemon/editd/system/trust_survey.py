"""What trust allows in a project: the formatters and servers that its files would get, were an agent not barred.

`editd doctor` runs this as a program, with a root as its argument, and reads a `replies.Trust` in JSON.
"""

import contextlib
import itertools
import json
import os
import sys
from collections import deque
from collections.abc import Iterator

from editd.protocol import locations, replies, settings
from editd.system import fence_file, formatters, programs, trust
from editd.system.language import catalog

_MAX_FOLDERS = 300
_MAX_LISTED = 20
_INSTALLED = ("node_modules", "venv", "target", "__pycache__")


def needing_trust(root: str, path_env: str | None, chosen: settings.Settings) -> list[str]:
    """In the words of `trust.objection`. Only the folders nearest to the root are looked at."""
    agent, servers = trust.caller(True, [root], path_env, ()), catalog.Catalog(chosen.servers)
    found: set[str | None] = set()
    for real in _samples(root):
        folders = programs.folders_above(real, root)
        commands: list[programs.Command] = []
        if chosen.format.enabled:
            with contextlib.suppress(formatters.FormatError):
                wanted = formatters.candidates(real, root, b"", chosen.format)
                commands += itertools.islice(programs.installed(wanted, folders, agent.path), 1)
        if language := servers.language_of(real, root):
            commands += itertools.islice(catalog.installed(language, folders, agent.path), 1)
        found.update(trust.objection(command, folders, agent) for command in commands)
    return sorted(filter(None, found))[:_MAX_LISTED]


def _samples(root: str) -> Iterator[str]:
    """From each folder, one file of each extension."""
    waiting = deque([root])
    for _ in range(_MAX_FOLDERS):
        if not waiting:
            return
        with contextlib.suppress(OSError), os.scandir(waiting.popleft()) as listing:
            entries = [entry for entry in listing if not (entry.name.startswith(".") or entry.name in _INSTALLED)]
            waiting += (entry.path for entry in entries if entry.is_dir(follow_symlinks=False))
            yield from {os.path.splitext(entry.name)[1]: entry.path for entry in entries if entry.is_file()}.values()


def _report(root: str) -> replies.Trust:
    stored, _ = fence_file.load(locations.state_folder())
    return {
        "root": trust.folders_of(root)[0],
        "trusted": not trust.caller(True, [root], None, stored.trusted).untrusted,
        "needs_trust": needing_trust(root, None, settings.load(locations.settings_path())),
    }


if __name__ == "__main__":
    json.dump(_report(os.path.realpath(sys.argv[1])), sys.stdout)
