"""The commands that show the change feed."""

import time
from typing import cast

from editd.protocol import replies
from editd_client.cli.colors import DIM, GREEN, RED, YELLOW
from editd_client.cli.grammar import Values
from editd_client.cli.job import Job, print_json
from editd_client.cli.streams import out, say
from editd_client.cli.words import text_of
from editd_client.sdk import Client

_COLORS = {"created": GREEN, "modified": YELLOW, "deleted": RED}


def watch(values: Values) -> None:
    job = Job(values)
    paths = [job.paths.pattern(word, any_depth=True) for word in values.get("paths") or [""] if word]
    if not paths and (folder := job.paths.default_folder):
        paths = [folder]
    with Client(job.root, text_of(values.get("name") or "cli", "name")) as client:
        clock = client.subscribe(paths or None, counts=True)["clock"]
        if not job.as_json:
            say("Watching. Ctrl-C ends it.")
        for method, params in client.notifications():
            batch = cast(replies.Changes, params)
            if method != "files/changed":
                batch = {"clock": clock, "changes": [], "reset": True}
            clock = batch["clock"]
            if job.as_json:
                print_json(batch)
            else:
                _show_changes(job, batch, job.paint(DIM, time.strftime("%H:%M:%S ")))


def changes(values: Values) -> int | None:
    return Job(values).answer("changes", _show_since if values.get("since") else _show_clock)


def _show_clock(job: Job, reply: replies.Changes) -> None:
    out(reply["clock"] + "\n")


def _show_since(job: Job, reply: replies.Changes) -> None:
    _show_changes(job, reply)
    say(f"The clock is now {reply['clock']}")


def _show_changes(job: Job, reply: replies.Changes, when: str = "") -> None:
    if reply.get("reset"):
        say("Some changes were missed, so any file may have changed.")
    for change in reply["changes"]:
        kind = job.paint(_COLORS.get(change["kind"], ""), change["kind"].ljust(8))
        counts = "".join(
            " " + job.paint(color, f"{sign}{count}")
            for color, sign, count in ((GREEN, "+", change.get("added")), (RED, "-", change.get("removed")))
            if count
        )
        out(f"{when}{kind} {job.paths.shown(change['path'])}{counts} {job.paint(DIM, 'by ' + job.who(change['by']))}\n")
