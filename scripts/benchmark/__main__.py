"""Runs the chosen measures, each in a fresh lab, and prints the table."""

import argparse
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterator

from benchmark import (
    backup,
    calls,
    changing,
    editor,
    edits,
    finding,
    footprint,
    history,
    hooks,
    kernel,
    large,
    listing,
    parts,
    report,
    review,
    scale,
    servers,
    watching,
    writers,
)
from benchmark.lab import Lab
from benchmark.peers import Peers, Unavailable
from benchmark.report import Row

MEASURES: dict[str, Callable[[Lab], Iterator[Row]]] = {
    "read": calls.mcp_read,
    "edit": edits.mcp_edits,
    "parts": parts.profile,
    "unchanged": calls.unchanged_read,
    "cli": calls.command_line,
    "hooks": hooks.hook_calls,
    "guard": hooks.guarded_commands,
    "ready": footprint.host_ready,
    "memory": footprint.eight_agents,
    "idle": footprint.idle,
    "agents": writers.eight_writers,
    "rebase": writers.rebased_edit,
    "history": history.recording_cost,
    "store": history.store_growth,
    "review": review.scaling,
    "review-again": review.asked_again,
    "backup": backup.first_backup,
    "background": backup.edits_during_backup,
    "restore": backup.large_restore,
    "watch": watching.invalidation,
    "neovim": editor.neovim,
    "grep": finding.grep,
    "kernel": kernel.search,
    "tokens": finding.second_reading,
    "compact": listing.compact_lists,
    "tools": finding.tool_list,
    "check": servers.checked_edit,
    "servers": servers.shared_server,
    "replace": changing.replace,
    "hint": large.near_miss,
    "large": large.large_edit,
    "peak": large.rebase_memory,
    "busy": large.read_while_busy,
    "files": scale.many_files,
    "clients": scale.many_clients,
    "million": scale.million_requests,
}


def _names(text: str) -> list[str]:
    if unknown := [name for name in text.split(",") if name not in MEASURES]:
        raise argparse.ArgumentTypeError(f"{unknown[0]!r} is no measure. There are: {', '.join(MEASURES)}")
    return text.split(",")


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description="Measure editd beside its peers, in a temporary folder under TMPDIR, with a daemon of its own. "
        "The exit status is 1 if a measure failed its own checks; a missed target is only reported.",
        epilog="Example: scripts/bench --only read,edit --peer 'other-server --dir {root}'",
    )
    parser.add_argument("--only", type=_names, default=list(MEASURES), metavar="NAME,…", help=", ".join(MEASURES))
    parser.add_argument("--quick", action="store_true", help="fewer rounds and smaller trees, for tuning")
    parser.add_argument(
        "--peer",
        action="append",
        default=[],
        metavar="COMMAND",
        help="another MCP file server; {root} stands for the folder, which is otherwise added as a last argument",
    )
    return parser.parse_args()


def _run(name: str, peers: Peers, quick: bool) -> bool:
    started = time.monotonic()
    try:
        with Lab(peers, quick) as lab:
            for row in MEASURES[name](lab):
                print(report.line(row), flush=True)
    except Unavailable as reason:
        print(report.unmeasured(name, f"not measured: {reason}"), flush=True)
    except BrokenPipeError:
        raise
    except Exception as error:
        traceback.print_exc()
        print(report.unmeasured(name, f"FAILED: {error!r}"[:200]), flush=True)
        return False
    if sys.stderr.isatty() and not sys.stdout.isatty():
        print(f"{name}: {time.monotonic() - started:.0f} s", file=sys.stderr)
    return True


def main() -> int:
    options = _options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the lab ends its processes.
    peers = Peers(options.peer)
    print(report.heading(options.quick), flush=True)
    passed = [_run(name, peers, options.quick) for name in options.only]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
