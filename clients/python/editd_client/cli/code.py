"""The commands that ask a language server."""

from __future__ import annotations

from editd_client.cli.changing import wants_diff
from editd_client.cli.colors import GREEN, MAGENTA
from editd_client.cli.job import Job, show_check
from editd_client.cli.streams import out, say
from editd_client.cli.tables import counted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from editd.protocol import replies
    from editd_client.cli.grammar import Values


def check(values: Values) -> int | None:
    # Each command is a new client, which has no first change to count from.
    return Job(values).answer("check", show_check, since="commit")


def references(values: Values) -> int | None:
    return Job(values).answer("references", _show_references)


def rename(values: Values) -> int | None:
    job = Job(values)
    return job.answer("rename", _show_rename, show_diff=wants_diff(job))


def _show_references(job: Job, reply: replies.References) -> None:
    _show_lines(job, reply["files"])
    if unchecked := reply.get("unchecked"):
        say(f"Not checked: {', '.join(map(job.paths.shown, unchecked))}.")
    if not reply["complete"]:
        say(f"There may be more uses. {reply.get('hint', '')}")


def _show_rename(job: Job, reply: replies.Renamed) -> None:
    for file in reply["files"]:
        places = counted(file["replaced"], "place")
        out(f"{reply['status'].replace('_', ' ')} {places} in {job.paths.shown(file['path'])}\n")
        out(job.paint.diff(file.get("diff", "")))
    if reply["leftovers"]:
        out("The old name remains here:\n")
        _show_lines(job, reply["leftovers"])
    for note in filter(None, (reply.get("warning"), reply.get("hint"))):
        say(note)


def _show_lines(job: Job, files: list[replies.GrepFile]) -> None:
    for file in files:
        path = job.paint(MAGENTA, job.paths.shown(file["path"]))
        numbered = (line.partition(":") for line in file.get("lines", ()))
        out("".join(f"{path}:{job.paint(GREEN, number)}:{text}\n" for number, _, text in numbered))
