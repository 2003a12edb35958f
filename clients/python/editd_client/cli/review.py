"""diff, blame, stage and unstage."""

import os
import re
from collections.abc import Iterable
from datetime import datetime

from editd.protocol import replies
from editd_client.cli.colors import DIM, YELLOW
from editd_client.cli.diffstat import diffstat
from editd_client.cli.grammar import Usage, Values, require_filled
from editd_client.cli.job import NO_LIMIT, Job
from editd_client.cli.pager import printer
from editd_client.cli.questions import may_ask, show_maybe, with_maybe
from editd_client.cli.recovery import show_skipped
from editd_client.cli.streams import out, say
from editd_client.cli.tables import files
from editd_client.cli.words import is_glob
from editd_client.errors import EditdError

_ATTEMPTS = 3


def diff(values: Values) -> int | None:
    require_filled(values)
    show = printer(values)
    is_stat = values.pop("stat", False)

    def show_diff(job: Job, reply: replies.Diff) -> int:
        show(diffstat(job, reply["files"]) if is_stat else job.paint.diff(reply["diff"]))
        show_left_out(job, reply)
        if not reply["files"]:
            say_if_missing(values.get("paths", ()))
        return 1 if "hint" in reply and not reply.get("incomplete") else 0

    job = Job(values)
    if "client" in job.params and may_ask(job) and (reply := with_maybe(job, "diff", {})):
        return show_diff(job, reply)
    return job.answer("diff", show_diff)


def blame(values: Values) -> int | None:
    show = printer(values)

    def show_blame(job: Job, reply: replies.Blame) -> None:
        for _ in range(_ATTEMPTS):
            read = job.call("read", {"path": job.params["path"], "max_size": NO_LIMIT})
            if read.get("content_hash") == reply["hash"]:
                return show(_annotated(job, read["content"], read.get("eol"), reply["lines"]))
            reply = job.call("blame", job.params)
        raise EditdError(f"{job.paths.shown(reply['path'])} keeps changing. Try again when it is quiet.")

    return Job(values).answer("blame", show_blame)


def stage(values: Values) -> int | None:
    if not values.get("client"):
        raise Usage("Say whose work to stage, as in: editd stage --client codex. `editd status` lists the names.")
    require_filled(values)
    job = Job(values)
    if may_ask(job):
        with_maybe(job, "stage", {"dry_run": True})
    return job.answer("stage", _show_staged)


def unstage(values: Values) -> int | None:
    if not values.get("client"):
        raise Usage("Say whose work to unstage, as in: editd unstage --client codex. `editd status` lists the names.")
    require_filled(values)
    return Job(values).answer("unstage", _show_taken_out)


def show_unstaged(job: Job, reply: replies.UndoneHunks) -> None:
    if unstaged := reply.get("unstaged"):
        say(f"Took the same out of git's index, in {files(len(unstaged))}.")
    for path in reply.get("still_staged", ()):
        say(f"Still staged: {job.paths.shown(path)}")
    if "hint" in reply:
        say(reply["hint"])


def say_if_missing(words: Iterable[str]) -> None:
    """For a result that is empty. git takes a revision in a path's place, as in `git diff HEAD`, and editd does not."""
    for word in words:
        if not os.path.lexists(word) and not is_glob(word):
            say(f"Nothing is named {word} here. If it is a point in the history, pass it with --since.")


def show_left_out(job: Job, reply: replies.Diff) -> None:
    for one in reply["entangled"]:
        other = job.who(one["with"])
        say(f"Left out: {job.paths.shown(one['path'])}:{one['line']} is entangled with changes by {other}.")
    show_maybe(job, reply.get("maybe", []))
    show_skipped(job, reply.get("skipped", []))
    if len(names := reply.get("clients", [])) > 1:
        say(f"This is the work of {len(names)} clients: {', '.join(map(job.who, names))}.")
    for note in filter(None, (reply.get("warning"), reply.get("hint"))):
        say(note)


def _annotated(job: Job, content: str, eol: str | None, runs: list[replies.BlamedLines]) -> str:
    texts = re.split("\r" if eol == "cr" else "\r?\n", content)
    texts = texts if texts[-1] else texts[:-1]
    width = max((len(job.who(run["by"])) for run in runs), default=0)
    labels = {}
    for run in runs:
        when = datetime.fromisoformat(run["time"]).astimezone().strftime("%Y-%m-%d %H:%M")
        label = f"{job.paint(YELLOW, run['change_id'])} {job.who(run['by']):{width}} {when} "
        labels.update(dict.fromkeys(range(run["start"], run["end"] + 1), label))
    blank = " " * (len(runs[0]["change_id"]) + width + 19) if runs else ""
    digits = len(str(len(texts)))
    return "".join(
        f"{labels.get(number, blank)}{job.paint(DIM, f'{number:{digits}})')} {text}\n"
        for number, text in enumerate(texts, 1)
    )


def _show_taken_out(job: Job, reply: replies.Staged) -> None:
    if reply["files"]:
        verb = "Unstaged" if reply["status"] == "unstaged" else "Would unstage"
        out(f"{verb} the work of {job.who(reply['client'])}:\n{diffstat(job, reply['files'])}")
    elif not reply["skipped"]:
        say(f"No work by {job.who(reply['client'])} is staged.")
    show_skipped(job, reply["skipped"])


def _show_staged(job: Job, reply: replies.Staged) -> None:
    if reply["files"]:
        verb = "Staged" if reply["status"] == "staged" else "Would stage"
        out(f"{verb} the work of {job.who(reply['client'])}:\n{diffstat(job, reply['files'])}")
    else:
        say(f"There is no work by {job.who(reply['client'])} that is not staged or committed already.")
    show_maybe(job, reply.get("maybe", []))
    show_skipped(job, reply["skipped"])
    if "warning" in reply:
        say(reply["warning"])
    if reply.get("incomplete"):
        say("Some of its changes are no longer on record, and so are not staged. Check with git diff.")
