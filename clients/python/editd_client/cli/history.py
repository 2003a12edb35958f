"""log and undo."""

import os
from collections.abc import Callable
from datetime import datetime
from functools import partial

from editd.protocol import replies
from editd_client.cli.changing import show_files, wants_diff
from editd_client.cli.colors import RED, YELLOW
from editd_client.cli.grammar import Usage, Values
from editd_client.cli.job import Job
from editd_client.cli.pager import page
from editd_client.cli.streams import out, say
from editd_client.errors import EditdError


def log(values: Values) -> int | None:
    show = out if values.pop("no_pager", False) or not os.isatty(1) else page
    job = Job(values)
    if "forget" not in job.params:
        return job.answer("history", partial(_show_log, show))
    if len(job.params) > 1:
        raise Usage("--forget removes all of a path's record, and goes with no other option or path.")
    job.params["path"] = job.params.pop("forget")
    return job.answer("forget", _show_forgotten)


def undo(values: Values) -> int | None:
    # A script's empty variable must not turn "undo that" into "undo whatever was last".
    if "" in (values.get("change_id"), values.get("client")):
        raise Usage("The change or client to undo is empty. Take it from `editd log`.")
    job = Job(values)
    is_bare = not job.params.keys() & {"change_id", "client"}
    return job.answer("undo", _show_undone, anyone=is_bare, show_diff=wants_diff(job))


def _show_log(show: Callable[[str], object], job: Job, reply: replies.History) -> None:
    show("\n".join(_entry(job, entry) for entry in reply["entries"]))
    if "hint" in reply:
        say(reply["hint"])


def _entry(job: Job, entry: replies.Entry) -> str:
    undone = " " + job.paint(RED, "(undone)") if entry.get("undone") else ""
    head = job.paint(YELLOW, f"change {entry['change_id']}") + undone
    files = "".join(f"    {file['status']} {job.paths.shown(file['path'])}\n" for file in entry["files"])
    diffs = job.paint.diff("".join(file.get("diff", "") for file in entry["files"]))
    fields = f"Author: {entry['by']}\nDate:   {_date(entry['time'])}\nMethod: {entry['method']}\n"
    return f"{head}\n{fields}\n{files}" + (diffs and "\n" + diffs)


def _date(time: str) -> str:
    return datetime.fromisoformat(time).astimezone().strftime("%a %b %-d %H:%M:%S %Y %z")


def _show_forgotten(job: Job, reply: replies.Forgotten) -> None:
    count = reply["forgotten"]
    out(f"forgot {count} record{'s' * (count != 1)} of {job.paths.shown(reply['path'])}\n")


def _show_undone(job: Job, reply: replies.Undone) -> None:
    verb = "undid" if reply["status"] == "undone" else "would undo"
    out("".join(f"{verb} change {job.paint(YELLOW, undid)}{_origin(job, undid)}\n" for undid in reply["undid"]))
    show_files(job, reply)


def _origin(job: Job, change_id: str) -> str:
    try:
        entries = job.call("history", {"change_id": change_id})["entries"]
    except EditdError:  # The undo is done, and must not look as if it had failed.
        return ""
    return "".join(f" ({entry['method']} by {entry['by']}, {_date(entry['time'])})" for entry in entries)
