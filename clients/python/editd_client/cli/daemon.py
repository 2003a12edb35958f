"""The commands about the daemon itself: serve, stop, warm, clear and stats. stop starts none."""

import os
import sys

from editd.protocol import locations, replies
from editd_client import lifecycle
from editd_client.cli.grammar import Values
from editd_client.cli.job import Job, print_json
from editd_client.cli.streams import out
from editd_client.cli.tables import files, size, table
from editd_client.errors import Unreachable


def stop(values: Values) -> None:
    address = locations.socket_path()
    if not lifecycle.stop(address):
        raise not_running(address)
    if values.get("json"):
        print_json({})


def not_running(address: str, advice: str = "The first command that needs it starts it.") -> Unreachable:
    return Unreachable(f"The daemon is not running on {address}. {advice}")


def warm(values: Values) -> int | None:
    return Job(values).answer("warm", lambda job, reply: out(f"loaded {files(reply['files'])}\n"))


def clear(values: Values) -> int | None:
    return Job(values).answer("clear", lambda job, reply: out(f"dropped {files(reply['files'])}\n"))


def stats(values: Values) -> int | None:
    return Job(values).answer("stats", _show_stats)


def _show_stats(job: Job, reply: replies.Stats) -> None:
    rows: list[tuple[str, ...]] = [
        ("reads", _tally(reply["reads"])),
        ("saved", f"{size(reply['bytes_saved'])}, about {reply['tokens_saved']} tokens"),
        ("changes", f"{reply['changes']}, of which {reply['rebases']} rebased"),
        ("refusals", _tally(reply["refusals"])),
    ]
    out("".join(line + "\n" for line in table(rows)))


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items() if count) or "none"


def serve(values: Values) -> None:
    """The daemon takes over this process, since systemd passes its socket to this pid."""
    os.execve(sys.executable, [sys.executable, "-P", "-m", "editd"], {**os.environ, "PYTHONUTF8": "1"})
