"""What a command asks a person at a terminal before it acts."""

import os
from typing import Any

from editd.protocol import replies
from editd_client.cli.job import Job
from editd_client.cli.streams import err, say
from editd_client.errors import EditdError

_MAX_LISTED = 30


def may_ask(job: Job) -> bool:
    return os.isatty(0) and os.isatty(2) and not (job.as_json or job.params.get("dry_run") or job.is_agent)


def is_agreed(question: str) -> bool:
    err(f"{question} [y/N] ")
    return os.read(0, 100).strip().lower() in (b"y", b"yes")


def with_maybe(job: Job, method: str, params: dict[str, Any]) -> Any:
    """Tries a call that changes nothing, and asks whether to include the changes that are only maybe the client's.

    If so, it sets `maybe` in the job's parameters and tries again. It gives the reply, or None for a refusal.
    """
    try:
        found = reply = job.call(method, job.params | params)
    except EditdError as error:
        found, reply = error.data, None
    if not found.get("maybe") or job.params.get("maybe"):
        return reply
    err("These changed while one of its commands was running, so they may be its work, or anyone's:\n")
    list_paths(job, [one["path"] for one in found["maybe"]])
    if not is_agreed("Include them?"):
        return reply
    job.params["maybe"] = True
    return with_maybe(job, method, params)


def list_paths(job: Job, paths: list[str]) -> None:
    names = list(dict.fromkeys(paths))
    err("".join(f"  {job.paths.shown(name)}\n" for name in names[:_MAX_LISTED]))
    if len(names) > _MAX_LISTED:
        err(f"  and {len(names) - _MAX_LISTED} more\n")


def show_maybe(job: Job, maybe: list[replies.Maybe]) -> None:
    for one in maybe[:_MAX_LISTED]:
        say(f"Left out: change {one['change_id']} of {job.paths.shown(one['path'])} is only maybe its work.")
    if maybe:
        more = f"So are {len(maybe) - _MAX_LISTED} more. " if len(maybe) > _MAX_LISTED else ""
        say(f"{more}Pass --maybe to include such changes, or say whose they are with `editd assign`.")
