"""Makes one merge or patch through editd and through git, and names the outcome. A name in capitals is a fault."""

import shutil
from collections import Counter
from collections.abc import Callable
from itertools import count
from pathlib import Path

from editd_client import Client
from editd_client.errors import Ambiguous, EditdError, NoMatch, Overlap, Stale
from replaying import codex
from replaying.repository import Commit, FileMerge, git

WRONG = "WRONG"
SAME = "as git"
REFUSED = "refused"


class Trials:
    """`client` has `root` as its workspace. `scratch` is another empty folder, for git."""

    def __init__(self, client: Client, root: Path, scratch: Path) -> None:
        self._client, self._root, self._scratch = client, root, scratch
        self._names = (f"{number}.txt" for number in count())

    def merge(self, merge: FileMerge) -> tuple[str, str]:
        """A write of the second parent's text, rebased onto the first's. It returns the table's row too."""
        base, mine, theirs = merge.base, merge.second, merge.first
        expected = self._git_merge(merge)
        result = self._after(
            base,
            theirs,
            lambda name, claim: self._client.write(name, mine, known_hash=claim, on_stale="rebase", exact=True),
        )
        if expected == theirs:
            row = "Merges that add nothing: the other side has every change"
        else:
            row = "Merges that git refuses" if expected is None else "Merges that git makes"
        return row, _judged(result, expected, merge)

    def undo(self, merge: FileMerge, merged: str) -> tuple[str, str]:
        """A client writes the second parent's text, and undoes that when the file has become the merge commit's."""

        def write_and_undo(name: str, claim: str) -> None:
            change = self._client.call("write", path=name, content=merge.second, known_hash=claim, exact=True)
            self._put(self._root / name, merged)
            self._client.undo(change["change_id"])

        reverse = FileMerge(merge.name, merge.second, merged, merge.base, merge.first)
        expected = self._git_merge(reverse)
        row = "Undos that git refuses" if expected is None else "Undos that git makes"
        return row, _judged(self._after(merge.base, merge.base, write_and_undo), expected, reverse)

    def late_patch(self, merge: FileMerge) -> tuple[str, str]:
        """The second parent's diff, sent by a client that read the base, when the file has become the first's."""
        patch = self._git_diff(merge.base, merge.second, 3)
        result = self._after(merge.base, merge.first, lambda name, _: self._client.apply(patch=_named(patch, name)))
        self._put(self._scratch / "file", merge.first)
        is_taken = git(self._scratch, "apply", "-", stdin=_named(patch, "file").encode()).returncode == 0
        expected = (self._scratch / "file").read_bytes().decode() if is_taken else None
        return f"Late diffs that git apply {'takes' if is_taken else 'refuses'}", _judged(result, expected, merge)

    def commit(self, commit: Commit, patch: str) -> str:
        """A whole commit's diff, on its parent."""
        for name, text in commit.before.items():
            if text is not None:
                self._put_and_read(name, text)
        try:
            self._client.apply(patch=patch)
        except EditdError:
            outcome = REFUSED
        else:
            files = {name: self._root / name for name in commit.after}
            made = {name: file.read_bytes().decode() if file.is_file() else None for name, file in files.items()}
            outcome = SAME if made == commit.after else WRONG
        for entry in self._root.iterdir():
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        return outcome

    def codex_patch(self, before: str, after: str, context: int, with_headings: bool) -> tuple[bool, str]:
        """One file's change as a Codex patch. It also returns whether that patch means the change, by Codex's rule."""
        hunks = codex.hunks_of(self._git_diff(before, after, context), before, with_headings=with_headings)
        result = self._after(before, before, lambda name, _: self._client.apply(patch=codex.rendered(name, hunks)))
        by_codex = codex.applied(before, hunks)
        outcome = {by_codex: "as Codex", after: SAME, None: REFUSED}.get(result, WRONG)
        return by_codex == after, outcome

    def _after(self, read: str, now: str, change: Callable[[str, str], object]) -> str | None:
        """What a file holds after `change`, which is given its name and the hash of `read`. None if it is refused."""
        name = next(self._names)
        file = self._root / name
        claim = self._put_and_read(name, read)
        self._put(file, now)
        try:
            change(name, claim)
        except (Stale, NoMatch, Ambiguous, Overlap):
            return None
        else:
            return file.read_bytes().decode()
        finally:
            file.unlink()

    def _put_and_read(self, name: str, text: str) -> str:
        """Returns the claim."""
        self._put(self._root / name, text)
        return str(self._client.call("read", path=name, max_size=len(text.encode()) + 1000)["content_hash"])

    def _git_merge(self, merge: FileMerge) -> str | None:
        for name in ("first", "base", "second"):
            self._put(self._scratch / name, getattr(merge, name))
        done = git(self._scratch, "merge-file", "-p", "first", "base", "second")
        return None if done.returncode else done.stdout.decode()

    def _git_diff(self, before: str, after: str, context: int) -> str:
        """The hunks, without the lines that name the file."""
        self._put(self._scratch / "before", before)
        self._put(self._scratch / "after", after)
        diff = git(self._scratch, "diff", "--no-index", f"-U{context}", "before", "after").stdout
        return diff[diff.index(b"\n@@") + 1 :].decode(errors="ignore")  # Git may cut a heading inside a character.

    @staticmethod
    def _put(file: Path, text: str) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())


def _named(hunks: str, name: str) -> str:
    return f"--- a/{name}\n+++ b/{name}\n{hunks}"


def _judged(result: str | None, by_git: str | None, merge: FileMerge) -> str:
    if result is None or result == by_git:
        return REFUSED if result is None else SAME
    if result == merge.committed:
        return "as committed"
    return "other, lines add up" if _lines_add_up(result, merge) else WRONG


def _lines_add_up(result: str, merge: FileMerge) -> bool:
    """Whether each line occurs as often as both sides' changes make it, whether made apart or alike."""
    texts = (merge.base, merge.first, merge.second, result)
    base, first, second, made = (Counter(filter(str.strip, text.split("\n"))) for text in texts)
    for line in base | first | second | made:
        one, other = first[line] - base[line], second[line] - base[line]
        apart, alike = one + other, max(one, other, key=abs) if one * other > 0 else one + other
        if not min(apart, alike) <= made[line] - base[line] <= max(apart, alike):
            return False
    return True
