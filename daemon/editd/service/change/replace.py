"""`replace`: one pattern in many files, as one change.

A scan finds the files that match. The commit path then loads them again under their turn, and the replacements are
made on that text, so a file that changed in between is never overwritten from an old one.
"""

import asyncio
import contextlib
import stat
from collections.abc import Hashable
from typing import cast

from editd.core.edit.draft import Basis, Draft
from editd.core.edit.replacing import Replacer
from editd.core.find.dialects import likely_cause
from editd.core.find.pattern import Pattern
from editd.core.text.version import hash_in
from editd.protocol import advice, params, replies
from editd.protocol.errors import Refusal
from editd.service.change.commit import Committed, Committer
from editd.service.change.plan import ChangeRequest, Plan, Target
from editd.service.clients.client import Client
from editd.service.finding import misses
from editd.service.finding.matches import Matches
from editd.service.tasks.threads import in_thread
from editd.service.view.snapshots import Snapshots
from editd.system import disk
from editd.system.stopper import Stopped, Stopper

_SECONDS = 60
_SEARCHES = 3
_MAX_SYNTAX_CHECKS = 100  # Files. Parsing one takes longer than saving it.
_MAX_LISTED = 20
_FILE_FIELDS = replies.ReplacedFile.__annotations__.keys()


class _Outdated(Exception):
    """A file has changed since the search. That change may have moved matches to files that were not found."""


async def replace(
    snapshots: Snapshots, committer: Committer, client: Client, asked: params.Replace
) -> replies.Replaced:
    if not asked.pattern:
        raise Refusal("invalid_params", "The pattern is empty. Give the text to find.")
    with Stopper() as stopper:
        timer = asyncio.get_running_loop().call_later(_SECONDS, stopper.stop)
        try:
            return await (await in_thread(_Replace, snapshots, committer, client, asked, stopper)).run()
        except Stopped:
            message = f"Matching took over {_SECONDS} s, so nothing was changed. Narrow path, or simplify the pattern."
            raise Refusal("too_large", message) from None
        except Refusal as refusal:  # Advice on a pattern names grep's parameter.
            message = refusal.message.replace(advice.ESCAPE, advice.ESCAPE_IN_REPLACE)
            raise Refusal(refusal.kind, message, **refusal.data) from None
        finally:
            timer.cancel()


class _Replace:
    """One request. Making it compiles the pattern, so do that in a thread."""

    def __init__(
        self, snapshots: Snapshots, committer: Committer, client: Client, asked: params.Replace, stopper: Stopper
    ) -> None:
        self._snapshots, self._committer, self._client, self._asked = snapshots, committer, client, asked
        self._pattern = Pattern(
            asked.pattern,
            fixed=not asked.regex,
            case_sensitive=asked.case_sensitive,
            word=asked.word,
            multiline=asked.regex or "\n" in asked.pattern,
            groups=asked.regex,
            runner=stopper,
        )
        self._replacer = Replacer(self._pattern, asked)
        self._found = Matches(client, asked, self._pattern)
        self._searches = 0

    async def run(self) -> replies.Replaced:
        while True:
            await self._search()
            request = ChangeRequest(
                "replace",
                [Target(real, as_entry=True) for real in self._found.hashes],
                self._asked.dry_run,
                self._asked.show_diff,
                gives_hashes=False,
                needs_thread=True,
                warns="\0" in self._asked.replacement,
                checks_syntax=len(self._found.hashes) <= _MAX_SYNTAX_CHECKS,
            )
            with contextlib.suppress(_Outdated):
                return self._reply(await self._committer.commit(self._client, request, self._make))

    async def _search(self) -> None:
        self._searches += 1
        self._found = Matches(self._client, self._asked, self._pattern)
        with self._snapshots.take(self._client) as snapshot:
            await self._found.find(snapshot)
        if not self._found.hashes:
            raise self._no_match()

    def _make(self, plan: Plan) -> dict[str, int]:
        """Returns the number of matches in each file, by its name."""
        is_outdated = any(hash_in(plan.drafts[real].found) != hash for real, hash in self._found.hashes.items())
        if is_outdated and self._searches < _SEARCHES:
            raise _Outdated
        counts: dict[str, int] = {}
        by_file: dict[Hashable, int] = {}  # Hard links are one file, which is changed under its first name.
        for real, draft in plan.drafts.items():
            if (file := disk.identity(real)) not in by_file:
                by_file[file] = self._replace_in(draft)
                plan.spool(draft)
            if by_file[file]:
                counts[draft.name] = by_file[file]
        self._require_expected(counts)
        if not any(draft.is_changed for draft in plan.drafts.values()):
            raise Refusal("no_change", "Every match already is its replacement, so there is nothing to change.")
        return counts

    def _replace_in(self, draft: Draft) -> int:
        if draft.state is None or not stat.S_ISREG(draft.state.mode):
            return 0
        try:
            text = draft.text()
            splices, doubtful = self._replacer.replace(text, draft.size_limit)
            if splices:
                draft.note(Basis())
                draft.splice(text, splices)
        except Refusal as refusal:
            message = f"{draft.name} matches and cannot be changed, so nothing was. Exclude it, or see to this: "
            raise Refusal(refusal.kind, message + refusal.message, **{**refusal.data, "path": draft.name}) from None
        if doubtful:
            self._found.skipped[draft.real] = "encoding"
        return len(splices)

    def _require_expected(self, counts: dict[str, int]) -> None:
        asked, total = self._asked, sum(counts.values())
        if total == 0:
            raise self._no_match()
        if asked.expect not in (None, total):
            files = [{"path": name, "replaced": count} for name, count in list(counts.items())[:_MAX_LISTED]]
            raise Refusal(
                "ambiguous",
                f"The pattern matches {total} places in {len(counts)} files, not {asked.expect}. {advice.SEE_MATCHES}",
                match_count=total,
                files=files,
                **self._passed_over(),
            )

    def _no_match(self) -> Refusal:
        cause = likely_cause(self._asked.pattern, fixed=not self._asked.regex, multiline=True)
        if cause and not self._asked.regex:
            cause += f" {advice.REGEX}"
        skipped = misses.some_names(self._client, sorted(self._found.skipped))
        unsearched = skipped and f"These could not be searched in full: {skipped}."
        why = misses.joined(unsearched, cause, self._found.in_ignored) or "Check the pattern and the path with grep."
        return Refusal("no_match", f"Nothing matches. {why}", **self._passed_over())

    def _passed_over(self) -> dict[str, object]:
        if not self._found.skipped:
            return {}
        skipped = sorted(self._found.skipped.items())
        return {
            "skipped": [{"path": self._client.name_of(real), "reason": reason} for real, reason in skipped],
            "hint": "The files in skipped could not be searched in full, and may still hold matches. Check them.",
        }

    def _reply(self, committed: Committed[dict[str, int]]) -> replies.Replaced:
        counts, dry_run = committed.outcome, self._asked.dry_run
        said = {
            file["path"]: {key: value for key, value in file.items() if key in _FILE_FIELDS} for file in committed.files
        }
        reply = {
            **committed.reply("would_replace" if dry_run else "replaced", dry_run),
            "replaced": sum(counts.values()),
            **self._passed_over(),
            "files": [{"path": name, "replaced": count, **said.get(name, {})} for name, count in counts.items()],
        }
        return cast(replies.Replaced, reply)
