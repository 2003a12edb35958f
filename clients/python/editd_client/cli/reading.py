"""The commands that print files."""

from __future__ import annotations

import os

from editd_client.cli.colors import BOLD, GREEN
from editd_client.cli.job import NO_LIMIT, Job
from editd_client.cli.streams import out, say, write_all

TYPE_CHECKING = False
if TYPE_CHECKING:
    from editd.protocol import replies
    from editd_client.cli.grammar import Values


def read(values: Values) -> int | None:
    return Job(values).answer("read", _show_read, max_size=NO_LIMIT)


def batch_read(values: Values) -> int | None:
    return Job(values).answer("batch_read", _show_batch)


def read_image(values: Values) -> int | None:
    return Job(values).answer("read_image", _show_image)


def edit_preview(values: Values) -> int | None:
    return Job(values).answer("edit_preview", _show_preview)


def _show_read(job: Job, reply: replies.Read) -> int:
    path = job.paths.shown(reply["path"])
    if reply.get("binary"):
        say(f"{path} is binary ({reply['size']} bytes). Use cat for its bytes.")
        return 1
    if reply.get("unchanged"):
        say(f"{path} is unchanged.")
    for definition in reply.get("outline", ()):
        lines = job.paint(GREEN, f"{definition['line']}-{definition['end_line']}")
        out(f"{lines}\t{definition['kind']} {definition['name']}\n")
    out(job.paint.diff(reply["diff"]) if "diff" in reply else reply.get("content", ""))
    say_what_differs(path, reply)
    return 0


def say_what_differs(path: str, reply: replies.Read, command: str = "read") -> None:
    """Says so whenever stdout was not simply the file."""
    if reply.get("stale") and "content_hash" in reply:
        say(f"{path} has changed. Its hash is now {reply['content_hash']}.")
    if reply.get("truncated"):
        column = f" --column {reply['next_column']}" if "next_column" in reply else ""
        say(f"This is only a part of {path}. Go on with: editd {command} --offset {reply.get('next_offset')}{column}")
    if reply.get("encoding") == "unknown":
        say(f"{path} is not UTF-8, and some bytes are shown as U+FFFD. Name its encoding with --encoding.")
    if reply.get("source") == "buffer":
        say(f"This is an editor's unsaved text of {path}.")


def _show_batch(job: Job, reply: replies.BatchRead) -> int:
    for index, file in enumerate(reply["files"]):
        out("\n" * bool(index) + job.paint(BOLD, f"==> {job.paths.shown(file['path'])} <==") + "\n")
        _show_read(job, file)
    for skipped in reply["skipped"]:
        reason = "past --max-total-tokens" if skipped["reason"] == "budget" else skipped["reason"].replace("_", " ")
        say(f"Skipped {job.paths.shown(skipped['path'])}: {reason}.")
    return int(bool(reply["skipped"]) and not reply["files"])


def _show_image(job: Job, reply: replies.Image) -> None:
    import binascii

    if os.isatty(1):
        out(f"{job.paths.shown(reply['path'])}: {reply['mime']}, {reply['size']} bytes\n")
    else:
        write_all(1, binascii.a2b_base64(reply["data"]))


def _show_preview(job: Job, reply: replies.Preview) -> None:
    for match in reply["context"]:
        out(job.paint(GREEN, f"line {match['line']}") + "\n" + match["snippet"].removesuffix("\n") + "\n")
    if reply["match_count"] > len(reply["context"]):
        say(f"There are {reply['match_count']} matches in all.")
    if not reply["found"]:
        say(reply.get("hint") or "Nothing matches.")
    if closest := reply.get("closest"):
        show_closest(closest)


def show_closest(closest: replies.Closest) -> None:
    say(f"closest.text, from line {closest['line']}:\n" + closest["text"].removesuffix("\n"))
