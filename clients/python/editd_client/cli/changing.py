"""The commands that change files."""

from __future__ import annotations

import os

from editd_client.cli.grammar import Usage, require_filled
from editd_client.cli.job import Job
from editd_client.cli.source import read_text
from editd_client.cli.streams import out, say
from editd_client.cli.tables import counted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from editd.protocol import replies
    from editd_client.cli.grammar import Values

_WHY_SKIPPED = {
    "too_large": "is past the size limit",
    "permission": "cannot be read",
    "encoding": "has an unknown encoding",
    "binary": "counts as binary",
}


def edit(values: Values) -> int | None:
    job = Job(values)
    return job.answer("edit", _show_change, show_diff=wants_diff(job, on_terminal=True))


def batch_edit(values: Values) -> int | None:
    job = Job(values)
    if "edits" not in job.params:
        job.params["edits"] = read_text()
    return job.answer("batch_edit", _show_change, show_diff=wants_diff(job, on_terminal=True))


def write(values: Values) -> int | None:
    job = Job(values)
    if "content" not in job.params:
        job.params["content"] = read_text()
    return job.answer("write", _show_change, show_diff=wants_diff(job))


def delete(values: Values) -> int | None:
    return Job(values).answer("delete", _show_change)


def apply(values: Values) -> int | None:
    file = values.pop("file", None)
    job = Job(values)
    if not job.params.keys() & {"ops", "patch"}:
        job.params["patch"] = read_text("-" if file is None else file)
    elif file is not None:
        raise Usage("Give a FILE, --patch or --ops, and only one of them.")
    return job.answer("apply", show_files, show_diff=wants_diff(job))


def replace(values: Values) -> int | None:
    """Like `editd grep`, it looks in the current folder."""
    require_filled(values)
    where = values.pop("path", "")
    job = Job(values)
    return job.answer("replace", _show_replaced, path=job.paths.scope(where), show_diff=wants_diff(job))


def wants_diff(job: Job, on_terminal: bool = False) -> bool:
    return not job.as_json and (job.params.get("dry_run", False) or (on_terminal and os.isatty(1)))


def show_files(job: Job, reply: replies.Applied) -> None:
    for file in reply["files"]:
        _show_change(job, file)
    out(job.paint.diff(reply.get("diff", "")))
    if warning := reply.get("warning"):
        say(warning)


def _show_replaced(job: Job, reply: replies.Replaced) -> None:
    for file in reply["files"]:
        path = job.paths.shown(file["path"])
        out(f"{path}:{file['replaced']}\n{job.paint.diff(file.get('diff', ''))}")
        _show_remarks(path, file)
    places, files = counted(reply["replaced"], "place"), counted(len(reply["files"]), "file")
    say(f"{'Would replace' if reply.get('dry_run') else 'Replaced'} {places} in {files}.")
    for skipped in reply.get("skipped", ()):
        say(f"{job.paths.shown(skipped['path'])} {_WHY_SKIPPED[skipped['reason']]}, and may still hold matches.")


def _show_change(job: Job, reply: replies.Edited | replies.Changed) -> None:
    path = job.paths.shown(reply["path"])
    replaced = reply.get("replaced")
    count = f" ({replaced} places)" if isinstance(replaced, int) and replaced > 1 else ""
    out(f"{reply['status'].replace('_', ' ')} {path}{count}\n{job.paint.diff(reply.get('diff', ''))}")
    if reply.get("rebased"):
        say(f"{path} had changed since that hash. Both changes are kept.")
    if isinstance(failures := reply.get("failures"), list):
        for failure in failures:
            say(f"Edit {failure['index']} was left out: {failure['message']}")
    if problem := reply.get("format_error"):
        say(f"{path} was not formatted: {problem}")
    _show_remarks(path, reply)


def _show_remarks(path: str, reply: replies.Edited | replies.Changed | replies.ReplacedFile) -> None:
    if mistake := reply.get("syntax_error"):
        say(f"{path}:{mistake['line']} no longer parses: {mistake['message']}")
    if warning := reply.get("warning"):
        say(f"{path}: {warning}")
    if reply.get("on_disk") is False:
        say(f"The change is in an editor's unsaved text of {path}, and not yet on disk.")
