"""log and undo."""

import os
import re
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import NamedTuple

from editd.protocol import replies
from editd_client.cli.changing import show_files, wants_diff
from editd_client.cli.choosing import undo_hunks
from editd_client.cli.colors import RED, YELLOW
from editd_client.cli.diffstat import diffstat
from editd_client.cli.grammar import Usage, Values, require_filled
from editd_client.cli.job import Job
from editd_client.cli.pager import printer
from editd_client.cli.questions import is_agreed, list_paths, may_ask, show_maybe, with_maybe
from editd_client.cli.recovery import show_skipped
from editd_client.cli.review import show_unstaged
from editd_client.cli.streams import err, out, say
from editd_client.cli.tables import counted
from editd_client.errors import EditdError

_CHANGE_ID = re.compile(r"[0-9a-z]{10,11}")  # A file of such a name that is gone has to be given as ./NAME.
_MAX_DESCRIBED, _MAX_NAMED = 50, 3


class _Form(NamedTuple):
    is_oneline: bool
    has_stat: bool
    has_diffs: bool


def log(values: Values) -> int | None:
    show = printer(values)
    form = _Form(values.pop("oneline", False), values.pop("stat", False), values.get("show_diff", False))
    job = Job({**values, "show_diff": True} if form.has_stat else values)
    if "forget" not in job.params:
        if not (job.as_json or job.params.keys() & {"path", "client", "change_id"}):
            job.params |= {"path": ".", "checkpoints": True}  # This worktree, which is also what a bare undo means.
        return job.answer("history", partial(_show_log, show, form))
    if len(job.params) > 1:
        raise Usage("--forget removes all of a path's record, and goes with no other option or path.")
    job.params["path"] = job.params.pop("forget")
    return job.answer("forget", _show_forgotten)


def undo(values: Values) -> int | None:
    require_filled(values)
    _tell_change_from_path(values)
    is_sure = values.pop("yes", False)
    if values.pop("patch", False):
        return undo_hunks(values)
    job = Job(values)
    if "client" in job.params and not is_sure and may_ask(job) and not _is_agreed(job):
        say("Nothing was changed.")
        return 1
    is_bare = not job.params.keys() & {"change_id", "client"} and not job.is_agent
    try:
        return job.answer("undo", _show_undone, anyone=is_bare, show_diff=wants_diff(job))
    except EditdError as error:
        if not job.as_json and len(conflicts := error.data.get("conflicts", [])) > 1:
            _show_conflicts(job, conflicts, "Cannot be undone")
        raise


def _is_agreed(job: Job) -> bool:
    plan = with_maybe(job, "undo", {"dry_run": True, "show_diff": False})
    if not (plan and plan.get("committed")):
        return True
    err("This would also take back work that is committed, in:\n")
    list_paths(job, plan["committed"])
    return is_agreed("--since commit would leave that. Undo it too?")


def assign(values: Values) -> int | None:
    require_filled(values)
    _tell_change_from_path(values)
    if not values["to"] or not values.keys() & {"change_id", "paths"}:
        raise Usage("Say whose it is, and name a change or paths, as in: editd assign codex src/app.py")
    return Job(values).answer("assign", _show_assigned)


def _tell_change_from_path(values: Values) -> None:
    first = values.get("change_id")
    if first and (not _CHANGE_ID.fullmatch(first) or os.path.lexists(first)):
        values["paths"] = [values.pop("change_id"), *values.get("paths", ())]


def _show_assigned(job: Job, reply: replies.Assigned) -> int:
    out("".join(f"assigned {job.paths.shown(path)} to {job.who(reply['to'])}\n" for path in reply["assigned"]))
    if "hint" in reply:
        say(reply["hint"])
    return 0 if reply["assigned"] else 1


def _show_log(show: Callable[[str], object], form: _Form, job: Job, reply: replies.History) -> None:
    blocks = [(entry["time"], _entry(job, entry, form)) for entry in reply["entries"]]
    for named in reply.get("checkpoints", []):
        head = job.paint(YELLOW, f"checkpoint {named['name']}")
        blocks.append((named["time"], f"{head}\n" + f"Date:   {_date(named['time'])}\n" * (not form.is_oneline)))
    show(
        ("" if form.is_oneline else "\n").join(
            text for _, text in sorted(blocks, key=lambda block: block[0], reverse=True)
        )
    )
    if "hint" in reply:
        say(reply["hint"])


def _entry(job: Job, entry: replies.Entry, form: _Form) -> str:
    undone = " " + job.paint(RED, "(undone)") if entry.get("undone") else ""
    head = job.paint(YELLOW, f"change {entry['change_id']}") + undone
    author = job.who(entry["by"]) + " (inferred)" * entry.get("inferred", False)
    author += f" (maybe {' or '.join(entry['maybe'])})" if "maybe" in entry else ""
    files = diffstat(job, [_line_counts(file) for file in entry["files"] if "diff" in file]) if form.has_stat else ""
    for file in entry["files"]:
        if not (form.has_stat and "diff" in file):  # Without a diff, the counts are not known.
            files += f"    {file['status']} {job.paths.shown(file['path'])}{_remark(file)}\n"
    diffs = job.paint.diff("".join(file.get("diff", "") for file in entry["files"])) if form.has_diffs else ""
    if form.is_oneline:
        line = f"{job.paint(YELLOW, entry['change_id'])} {_short_date(entry['time'])} {author} {_summary(job, entry)}"
        return f"{line}{undone}\n{files if form.has_stat else ''}{diffs}"
    fields = f"Author: {author}\nDate:   {_date(entry['time'])}\nMethod: {entry['method']}\n"
    return f"{head}\n{fields}\n{files}" + (diffs and "\n" + diffs)


def _line_counts(file: replies.RecordedFile) -> replies.DiffFile:
    marks = [line[:1] for line in file["diff"].partition("\n@@")[2].split("\n")]
    return {"path": file["path"], "status": file["status"], "added": marks.count("+"), "removed": marks.count("-")}


def _summary(job: Job, entry: replies.Entry) -> str:
    names = [job.paths.shown(file["path"]) for file in entry["files"]]
    more = f" and {len(names) - _MAX_NAMED} more" if len(names) > _MAX_NAMED else ""
    return f"{entry['method']} {', '.join(names[:_MAX_NAMED])}{more}"


def _short_date(time: str) -> str:
    return datetime.fromisoformat(time).astimezone().strftime("%b %d %H:%M:%S")


def _remark(file: replies.RecordedFile) -> str:
    facts = {
        "no copy": not file.get("kept", True),
        "unsaved": not file.get("on_disk", True),
        "undone": "undone" in file,
    }
    remarks = [remark for remark, holds in facts.items() if holds]
    return f" ({', '.join(remarks)})" if remarks else ""


def _date(time: str) -> str:
    return datetime.fromisoformat(time).astimezone().strftime("%a %b %-d %H:%M:%S %Y %z")


def _show_forgotten(job: Job, reply: replies.Forgotten) -> None:
    out(f"forgot {counted(reply['forgotten'], 'record')} of {job.paths.shown(reply['path'])}\n")


def _show_undone(job: Job, reply: replies.Undone) -> None:
    verb = "undid" if reply["status"] == "undone" else "would undo"
    for number, undid in enumerate(reply["undid"]):
        out(f"{verb} change {job.paint(YELLOW, undid)}{_origin(job, undid) if number < _MAX_DESCRIBED else ''}\n")
    show_files(job, reply)
    skipped = reply.get("skipped", [])
    for change_id in (one for one in skipped if isinstance(one, str)):
        say(f"Skipped change {change_id}: it holds secrets, was not backed up, or was forgotten.")
    show_skipped(job, [one for one in skipped if not isinstance(one, str)])
    _show_conflicts(job, reply.get("conflicts", []), "Left, in whole or in part")
    show_maybe(job, reply.get("maybe", []))
    if committed := reply.get("committed"):
        say(f"This takes back committed work in {', '.join(map(job.paths.shown, committed))}.")
    show_unstaged(job, reply)
    if reply.get("incomplete"):
        say("Some of what was meant is not on record, and so has not been taken back.")
    if "change_id" in reply:
        say(job.way_back(reply["change_id"]))


def _show_conflicts(job: Job, conflicts: list[replies.Conflict], lead: str) -> None:
    for conflict in conflicts:
        cause = (
            f"change {conflict['change_id']} by {job.who(conflict['by'])}"
            if "change_id" in conflict
            else "an unknown change"
        )
        say(f"{lead}: {job.paths.shown(conflict['path'])}, because of {cause}.")


def _origin(job: Job, change_id: str) -> str:
    try:
        entries = job.call("history", {"change_id": change_id})["entries"]
    except EditdError:  # The undo is done, and must not look as if it had failed.
        return ""
    return "".join(f" ({_made_how(job, entry)}, {_date(entry['time'])})" for entry in entries)


def _made_how(job: Job, entry: replies.Entry) -> str:
    if entry["by"] != "disk":
        return f"{entry['method']} by {job.who(entry['by'])}"
    return "made by git" if entry["method"] == "git" else "made by another program"
