"""`editd undo -p`: asks about each hunk, and takes back the chosen ones as one change."""

import sys
from collections.abc import Iterator

from editd.protocol import replies
from editd_client.cli.changing import show_files
from editd_client.cli.colors import BOLD, CYAN
from editd_client.cli.grammar import Usage, Values
from editd_client.cli.job import Job
from editd_client.cli.questions import may_ask, with_maybe
from editd_client.cli.review import show_left_out, show_unstaged
from editd_client.cli.streams import err, out, say

_HELP = """y - undo this hunk
n - keep this hunk
a - undo this hunk and the rest of this file
d - keep this hunk and the rest of this file
q - keep all the rest, and undo those chosen so far
Ctrl-C - undo nothing
"""


def undo_hunks(values: Values) -> int | None:
    if values.keys() & {"change_id", "skip_conflicts"}:
        raise Usage("-p goes with --client, --since and paths. For a change and all after it, use --since CHANGE.")
    values.pop("show_diff", None)  # Each hunk is shown anyway.
    job = Job(values)
    acting: Values = {name: job.params.pop(name) for name in ("dry_run", "force") if name in job.params}
    job.params.pop("anyone", None)
    listed: replies.Diff | None = with_maybe(job, "diff", {"hunks": True}) if may_ask(job) else None
    listed = listed or job.call("diff", {**job.params, "hunks": True})
    show_left_out(job, listed)
    if not (chosen := list(_chosen(job, listed["files"]))):
        say("Nothing was chosen." if listed["files"] else "There are no changes to choose from.")
        return None
    job.params |= {**acting, "hunks": chosen}
    return job.answer("undo_hunks", _show_undone)


def _show_undone(job: Job, reply: replies.UndoneHunks) -> None:
    show_files(job, reply)
    show_unstaged(job, reply)
    if "change_id" in reply:
        say(job.way_back(reply["change_id"]))


def _chosen(job: Job, files: list[replies.DiffFile]) -> Iterator[str]:
    total, number = sum(len(file.get("hunks", ())) for file in files), 0
    for file in files:
        out(job.paint(BOLD, f"{file['status']} {job.paths.shown(file['path'])}") + "\n")
        answer = ""
        for hunk in file.get("hunks", ()):
            number += 1
            if answer not in ("a", "d"):
                out(job.paint.diff(hunk["diff"]))
                answer = _answer(job.paint(CYAN, f"({number}/{total}) Undo this hunk [y,n,a,d,q,?]? "))
            if answer == "q":
                return
            if answer in ("y", "a"):
                yield hunk["id"]


def _answer(question: str) -> str:
    """The end of the input counts as q."""
    while True:
        err(question)
        if (answer := (sys.stdin.readline() or "q").strip().lower()[:1]) in ("y", "n", "a", "d", "q"):
            return answer
        err(_HELP)
