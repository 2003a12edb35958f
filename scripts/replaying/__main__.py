"""The command: it runs every trial, and prints a Markdown table of the outcomes."""

import argparse
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from benchmark.lab import Lab
from benchmark.peers import Peers
from editd_client import Client
from replaying import authors
from replaying.repository import Repository
from replaying.trials import REFUSED, SAME, WRONG, Trials

Outcome = tuple[str, str, str]  # The table's row, its column, and the commit and file.


def main() -> int:
    parser = argparse.ArgumentParser("scripts/replay", description="Compares editd's merges and patches with git's.")
    parser.add_argument("repository", type=Path, help="a local git repository, which is only read")
    parser.add_argument("--commits", type=int, default=300, help="how many of the latest to apply as patches (300)")
    parser.add_argument("--no-merges", action="store_true", help="leave out the merges")
    parser.add_argument("--list", action="store_true", help="name each case that is not as git has it, on stderr")
    about = "instead, replay the commits as three agents' work with this formatter, which must be on the PATH"
    parser.add_argument("--authors", choices=authors.FORMATTERS, help=about)
    asked = parser.parse_args()
    repository = Repository(asked.repository)
    if asked.authors:
        return _authors(repository, authors.FORMATTERS[asked.authors], asked.commits, asked.list)
    table: dict[str, Counter[str]] = defaultdict(Counter)
    with Lab(Peers([]), quick=False) as lab:
        root, daemon = lab.folder(), lab.daemon("[history]\nbackup = false\n")
        with Client(root, socket=daemon.env["EDITD_SOCKET"], start=False) as client:
            trials = Trials(client, root, lab.folder())
            merges = () if asked.no_merges else _merges(repository, trials)
            for row, outcome, case in (*merges, *_patches(repository, trials, asked.commits)):
                table[row][outcome] += 1
                if outcome == WRONG or (asked.list and outcome != SAME):
                    print(f"{row}: {outcome}: {case}", file=sys.stderr)
    _print(table)
    return int(any(outcomes[WRONG] for outcomes in table.values()))


def _authors(repository: Repository, formatter: authors.Formatter, most: int, lists: bool) -> int:
    counts = Counter[str]()
    with Lab(Peers([]), quick=False) as lab:
        for outcome, case in authors.outcomes(lab, repository, formatter, most):
            counts[outcome] += 1
            if lists and outcome in (authors.WRONG, authors.MISSED):
                print(f"{outcome}: {case}", file=sys.stderr)
    print(f"| Lines | {' | '.join(authors.OUTCOMES)} |\n{'|--:' * (len(authors.OUTCOMES) + 1)}|")
    print(f"| {counts.total()} | {' | '.join(str(counts[outcome]) for outcome in authors.OUTCOMES)} |")
    return 0


def _merges(repository: Repository, trials: Trials) -> Iterator[Outcome]:
    for merge in repository.merges():
        if merge.base not in (merge.first, merge.second):  # Only the mode may have changed.
            yield *trials.merge(merge), merge.name
            yield *trials.late_patch(merge), merge.name
            if merge.committed not in (None, merge.first, merge.second):
                yield *trials.undo(merge, str(merge.committed)), merge.name


def _patches(repository: Repository, trials: Trials, most: int) -> Iterator[Outcome]:
    for commit in repository.commits(most):
        yield "Commits as git diffs", trials.commit(commit, repository.patch(commit)), commit.id[:10]
        for name, before in commit.before.items():
            after = commit.after[name]
            # A Codex patch can express neither a CR nor a missing final line break.
            if before and after and before != after and before[-1] == after[-1] == "\n" and "\r" not in before + after:
                for context, with_headings in product((1, 3), (False, True)):
                    is_valid, outcome = trials.codex_patch(before, after, context, with_headings)
                    form = f"context {context}{', headings' if with_headings else ''}"
                    row = f"Codex patches{'' if is_valid else ' that Codex misplaces or refuses'}, {form}"
                    yield row, outcome, f"{commit.id[:10]}:{name}"


def _print(table: dict[str, Counter[str]]) -> None:
    print("| Case | Count | As git | Refused | Wrong | Other |\n|---|--:|--:|--:|--:|---|")
    for row, outcomes in sorted(table.items()):
        others = (f"{number} {name}" for name, number in sorted(outcomes.items()) if name not in (SAME, REFUSED, WRONG))
        refused = f"{outcomes[REFUSED]} ({outcomes[REFUSED] / outcomes.total():.1%})"
        print(
            f"| {row} | {outcomes.total()} | {outcomes[SAME]} | {refused} | {outcomes[WRONG]} | {'; '.join(others)} |"
        )


if __name__ == "__main__":
    sys.exit(main())
