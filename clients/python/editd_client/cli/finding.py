"""grep, glob and search. Like ripgrep, they look in the current folder and name files from it."""

from __future__ import annotations

from editd_client.cli.colors import GREEN, MAGENTA
from editd_client.cli.job import NO_LIMIT, Job
from editd_client.cli.streams import out, say

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from editd.protocol import replies
    from editd_client.cli.grammar import Values


def grep(values: Values) -> int | None:
    values.pop("numbered", None)
    where = values.pop("path", "")
    job = Job(values)
    return job.answer("grep", _show_grep, path=job.paths.scope(where), max_matches=NO_LIMIT, max_files=NO_LIMIT)


def glob(values: Values) -> int | None:
    job = Job(values)
    return job.answer("glob", _show_glob, directory=job.paths.default_folder)


def search(values: Values) -> int | None:
    query = values["query"]
    job = Job({**values, "query": query if isinstance(query, str) else " ".join(query)})
    return job.answer("search", _show_search, directory=job.paths.default_folder)


def _show_grep(job: Job, reply: replies.Grep) -> None:
    for index, file in enumerate(reply["files"]):
        path = job.paint(MAGENTA, job.paths.shown(file["path"]))
        if "lines" in file:
            out("".join(_grep_lines(job, path, file["lines"], follows=index > 0)))
        else:
            out(f"{path}:{file['count']}\n" if "count" in file else f"{path}\n")
    _show_hint(reply)


def _grep_lines(job: Job, path: str, lines: list[str], follows: bool) -> Iterator[str]:
    expected = 0 if follows else None
    for line in lines:
        rest = line.lstrip("0123456789")
        number = int(line[: len(line) - len(rest)])
        if job.params.get("context_lines") and expected not in (None, number):
            yield "--\n"
        expected = number + 1
        yield f"{path}{rest[0]}{job.paint(GREEN, str(number))}{rest}\n"


def _show_glob(job: Job, reply: replies.Glob) -> None:
    paths = (match["path"] for match in reply["matches"])
    out("".join(job.paths.shown(path).removesuffix("/") + ("/\n" if path[-1] == "/" else "\n") for path in paths))
    _show_hint(reply)


def _show_search(job: Job, reply: replies.Search) -> None:
    for match in reply["matches"]:
        path = job.paint(MAGENTA, job.paths.shown(match["path"]))
        preview = f":{match['preview']}" if "preview" in match else ""
        out(f"{path}:{job.paint(GREEN, str(match['line']))}{preview}\n")
    _show_hint(reply)


def _show_hint(reply: replies.Grep | replies.Glob | replies.Search) -> None:
    hint = reply.get("hint", "")
    if not reply.get("complete", True):
        say(f"There may be more matches. {hint}".rstrip())
    elif hint:
        say(hint)
