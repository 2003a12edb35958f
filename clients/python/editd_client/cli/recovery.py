"""checkpoint, restore and show."""

import os
import re

from editd.protocol import replies
from editd_client.cli.changing import show_files
from editd_client.cli.colors import YELLOW
from editd_client.cli.grammar import Usage, Values, require_filled
from editd_client.cli.job import NO_LIMIT, Job
from editd_client.cli.questions import is_agreed
from editd_client.cli.reading import say_what_differs
from editd_client.cli.streams import err, out, say
from editd_client.cli.tables import files

_MAX_LISTED = 30
# An ISO time has colons of its own.
_POINT_AND_PATH = re.compile(r"(\d{4}-\d\d-\d\d[T ]\d\d(?::\d\d){0,2}(?:\.\d+)?(?:Z|[-+]\d\d:?\d\d)?|[^:]+):(.+)", re.S)
_ACTIONS = {"would_create": "bring back", "would_delete": "remove"}


def checkpoint(values: Values) -> int | None:
    name = values.pop("checkpoint", None)  # --name is the client's, as for every command.
    job = Job(values)
    if name is not None:
        job.params["name"] = name
    return job.answer("checkpoint", _show_checkpoint)


def restore(values: Values) -> int | None:
    require_filled(values)
    values["to"] = values.pop("point")
    needs_consent = not (values.pop("yes", False) or values.get("dry_run")) and os.isatty(0) and os.isatty(2)
    job = Job(values)
    if needs_consent and not _is_agreed(job):
        say("Nothing was changed.")
        return 1
    return job.answer("restore", _show_restored)


def show(values: Values) -> int | None:
    if not (both := _POINT_AND_PATH.fullmatch(values.pop("point:path"))):
        raise Usage("show needs a point and a path with a colon between them, as in: editd show 10m:src/app.py")
    job = Job({**values, "at": both[1], "path": both[2]})
    return job.answer("show", _show_text, max_size=NO_LIMIT)


def show_skipped(job: Job, skipped: list[replies.Skipped]) -> None:
    for file in skipped[:_MAX_LISTED]:
        say(f"Skipped {job.paths.shown(file['path'])}: {file['reason'].removesuffix('.')}.")
    if len(skipped) > _MAX_LISTED:
        say(f"Skipped {len(skipped) - _MAX_LISTED} more. Add --json to list all.")


def _is_agreed(job: Job) -> bool:
    plan: replies.Restored = job.call("restore", {**job.params, "dry_run": True, "show_diff": False})
    if not plan["files"]:
        return True
    # What is to be removed is what a person most needs to see.
    listed = sorted(plan["files"], key=lambda file: file["status"] != "would_delete")
    for file in listed[:_MAX_LISTED]:
        err(f"  {_ACTIONS.get(file['status'], 'change back'):11} {job.paths.shown(file['path'])}\n")
    if len(listed) > _MAX_LISTED:
        err(f"  and {len(listed) - _MAX_LISTED} more, which --dry-run lists\n")
    staying = f" {files(len(plan['skipped']))} will be skipped." if plan["skipped"] else ""
    return is_agreed(f"Restore {files(len(listed))} to {job.params['to']}?{staying} `editd undo` takes it back.")


def _show_checkpoint(job: Job, reply: replies.Checkpoint) -> None:
    out(f"checkpoint {job.paint(YELLOW, reply['checkpoint'])}: {files(reply['files'])}\n")
    named = reply.get("not_kept", [])[:_MAX_LISTED]
    show_skipped(job, named)
    if reply["skipped"] > len(named):
        say(f"There is no copy of {files(reply['skipped'])} in all.")


def _show_restored(job: Job, reply: replies.Restored) -> None:
    show_files(job, reply)
    show_skipped(job, reply["skipped"])
    if "hint" in reply:
        say(reply["hint"])
    if "change_id" in reply:
        say(f"Restored {files(len(reply['files']))}. {job.way_back(reply['change_id'])}")
    elif not reply["files"] and not reply["skipped"]:
        say("Nothing has changed since then.")


def _show_text(job: Job, reply: replies.Read) -> int | None:
    path = job.paths.shown(reply["path"])
    if reply.get("binary"):
        say(f"{path} was a binary file of {reply['size']} bytes. Use editd restore to get it.")
        return 1
    out(reply["content"])
    say_what_differs(path, reply, "show")
    return None
