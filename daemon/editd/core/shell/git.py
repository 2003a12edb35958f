"""git's commands: the files that each changes, and what it does to uncommitted work.

A command that runs the usual hooks or merge drivers is opaque, whether or not the repository has any. The programs that
git's configuration can put into every command (a pager, filters, the hooks on each change of a ref or of the index) are
taken to write nothing in the worktree.
"""

import contextlib
import fnmatch
import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from editd.core.shell import file_programs
from editd.core.shell.call import Call, Options
from editd.core.shell.disk import Entry, NotUnderstood, Tracked
from editd.core.shell.reading import Area, Effect, GitCall, Reach, Uncommitted
from editd.core.shell.words import is_known

_READING = """
    blame cat-file check-attr check-ignore cherry count-objects describe diff diff-files diff-index diff-tree
    for-each-ref grep log ls-files ls-tree merge-base name-rev range-diff rev-list rev-parse shortlog show show-branch
    show-ref status var version whatchanged
"""
# These change no file. They only list if they have no arguments, or if the first is one of these words.
_LISTING = {
    "branch": "-l --list --show-current --contains --merged --no-merged",
    "tag": "-l --list --contains --points-at",
    "remote": "show get-url",
    "reflog": "show",
}
_LISTING_OPTIONS = re.compile(r"-[arv]+|--all|--remotes|--verbose|--(sort|format|date)=.*|-n?\d+|--oneline")
_HARMLESS_SETTING = re.compile(
    r"(user|color|advice|log)\..*|(commit\.gpgsign|core\.quotepath)=.*|core\.pager=(cat)?", re.I
)
_MAGIC = re.compile(r":(?:\((?P<long>[a-z,]*)\)|(?P<short>[/!^]*):?)")
_COMMON = "q|quiet v|verbose progress no-progress recurse-submodules? no-recurse-submodules "
_SWITCHING = _COMMON + "f|force|discard-changes m|merge d|detach t|track? no-track guess no-guess orphan= "
_ON_STASH = ("stash push", "stash save", "stash pop", "stash apply", "stash branch")
_NONE, _TRACKED = Uncommitted(0), Uncommitted.TRACKED


class _Git:
    """One call. `result` is kept up to date, so that it holds what was understood if the rest is not."""

    def __init__(self, call: Call, subcommand: str) -> None:
        self.call = call
        folder = call.path(".") if call.folder else None
        self.result = GitCall(folder, call.forecast.top(folder) if folder else None, subcommand)
        call.findings.folders += [folder] if folder else []

    @property
    def top(self) -> str:
        if self.result.top is None:
            raise NotUnderstood
        return self.result.top

    def options(self, table: str) -> Options:
        options = self.call.options(table)
        values = {name: given[-1] for name, given in options.values.items()}
        self.result = replace(self.result, options=values, operands=tuple(options.operands))
        return options

    def action(self, default: str) -> str:
        """Takes the second word of `stash` or `worktree`."""
        words = self.call.arguments
        action, rest = (words[0], words[1:]) if words and not words[0].startswith("-") else (default, words)
        self.call = replace(self.call, arguments=rest)
        self.result = replace(self.result, subcommand=f"{self.result.subcommand} {action}")
        return action

    def only_reads(self) -> None:
        self.result = replace(self.result, changes_state=False)

    def whole(self) -> tuple[Area, ...]:
        return (Area(self.top, is_tree=True),)

    def areas(self, pathspecs: Sequence[str], default: str = ":/") -> tuple[Area, ...]:
        parsed = [self._pathspec(pathspec) for pathspec in pathspecs or [default]]
        excluded = [area for area, excludes in parsed if excludes]
        included = [area for area, excludes in parsed if not excludes] or [self._pathspec(".")[0]]
        if not excluded:
            return tuple(included)
        return tuple(
            replace(area, only=partial(_is_left, area, excluded)) if area.is_tree else area
            for area in included
            if not any(other.covers(area.path) for other in excluded)
        )

    def _pathspec(self, word: str) -> tuple[Area, bool]:
        magic, call = _MAGIC.match(word), self.call
        marks = {*(magic["long"] or "").split(","), *(magic["short"] or "")} - {""} if magic else set()
        if marks - {"top", "/", "exclude", "!", "^"} or "\\" in word or not is_known(word):
            raise NotUnderstood
        word = (word[magic.end() :] if magic else word) or "."
        call = call.within(self.top) if marks & {"top", "/"} else call
        real = call.path(word, follows=False)
        entry = call.forecast.entry(real)
        if (wild := re.search(r"[^/]*[*?\[].*", word)) and entry is Entry.MISSING:
            area = Area(call.path(word[: wild.start()] or "."), True, partial(_fits, wild[0].replace("[^", "[!")))
        else:
            area = Area(real, entry in (Entry.FOLDER, Entry.MISSING))
        return area, bool(marks - {"top", "/"})

    def writes(self, areas: Sequence[Area], effect: Effect = Effect.GIT_VERSION) -> None:
        for area in areas:
            is_whole = area.path in (self.result.top, self.result.folder) and self.call.is_folder(area.path)
            self.call.add(area, effect, is_named=not is_whole)

    def narrowed(self, areas: Sequence[Area], keeps: Callable[[Tracked, str], bool]) -> tuple[Area, ...]:
        """The trees, each with only the files that `keeps` accepts by the index as it is now."""
        if not (trees := [area for area in areas if area.is_tree]):
            return tuple(areas)
        if self.call.findings.is_opaque or self.call.findings.git:  # By then the index may be another.
            self.writes(trees, Effect.POSSIBLE)
        is_kept = partial(keeps, self.call.forecast.disk.tracked(self.top))
        return tuple(replace(area, only=partial(_is_kept, area, is_kept)) if area.is_tree else area for area in areas)

    def discards(self, kinds: Uncommitted, areas: tuple[Area, ...], *, spares_new: bool = False) -> None:
        self.result = replace(self.result, discards=Reach(kinds, areas, spares_new=spares_new))
        self.writes(areas)

    def is_path(self, word: str) -> bool:
        """Whether a word that may be a revision or a path is a path. One that is gone is told by its extension."""
        if not is_known(word):
            raise NotUnderstood
        if word == "-" or self.call.forecast.disk.has_ref(self.top, word):
            return False
        exists = self.call.forecast.entry(self.call.path(word, follows=False)) is not Entry.MISSING
        return exists or bool(re.search(r"^:|[*?]|\.[A-Za-z]\w*$", word))

    def revision_and_paths(self, options: Options) -> tuple[list[str], list[str]]:
        words, count = options.operands, options.dashes
        if count is None:
            count = 1 if words and not self.is_path(words[0]) else 0
        return words[:count], words[count:]


def _fits(pattern: str, path: str) -> bool:
    return fnmatch.fnmatchcase(path, pattern)


def _is_left(area: Area, excluded: list[Area], path: str) -> bool:
    real = posixpath.join(area.path, path)
    return area.covers(real) and not any(other.covers(real) for other in excluded)


def _is_kept(area: Area, keeps: Callable[[str], bool], path: str) -> bool:
    real = posixpath.join(area.path, path)
    return area.covers(real) and keeps(real)


def read(call: Call) -> None:
    options = call.options("C= c= P|no-pager no-optional-locks", stops=True)
    for folder in options.values.get("C", []):
        call = call.within(folder)
    if not options.operands:
        return
    for setting in options.values.get("c", []):
        if not _HARMLESS_SETTING.fullmatch(setting):
            call.may_write_anything()
    subcommand, *arguments = options.operands
    git = _Git(replace(call, arguments=arguments), subcommand)
    try:
        _SUBCOMMANDS.get(subcommand, _unknown)(git)
    finally:
        call.findings.git.append(git.result)


def _unknown(git: _Git) -> None:
    raise NotUnderstood


def _reads(git: _Git) -> None:
    git.call.refuse(
        "--output", "--ext-diff", *(("-O", "--open-files-in-pager") if git.result.subcommand == "grep" else ())
    )
    git.only_reads()
    if list(git.call.arguments) == ["--show-toplevel"] and git.result.top:
        git.call.prints.append(git.result.top)


def _lists(git: _Git) -> None:
    git.call.refuse("--output", "--edit-description")
    words = [word for word in git.call.arguments if not _LISTING_OPTIONS.fullmatch(word)]
    if not words or (
        words[0] in _LISTING[git.result.subcommand].split() and not any(word[:1] == "-" for word in words[1:])
    ):
        git.only_reads()


def _config(git: _Git) -> None:
    options = git.options("get get-all get-regexp l|list local global show-origin bool unset add")
    if options.has("get", "get-all", "get-regexp", "list") or (
        len(options.operands) == 1 and "." in options.operands[0] and not options.has("unset")
    ):
        git.only_reads()
    elif options.has("global") or not _HARMLESS_SETTING.fullmatch("=".join(options.operands)):
        raise NotUnderstood


def _add(git: _Git) -> None:
    options = git.options(
        _COMMON + "A|all u|update f|force n|dry-run N|intent-to-add p|patch renormalize chmod= ignore-errors "
        "sparse no-ignore-removal"
    )
    if options.has("dry-run"):
        git.only_reads()
    elif (options.operands or options.has("all", "update")) and not options.has("intent-to-add", "patch"):
        new = Uncommitted.UNTRACKED | (Uncommitted.IGNORED if options.has("force") else _NONE)
        kinds = Uncommitted.UNSTAGED | (_NONE if options.has("update", "renormalize") else new)
        git.result = replace(git.result, stages=Reach(kinds, git.areas(options.operands)))


def _commit(git: _Git) -> None:
    options = git.options(
        _COMMON + "a|all m|message= F|file= C|reuse-message= amend no-edit e|edit n|no-verify s|signoff S|gpg-sign? "
        "no-gpg-sign allow-empty allow-empty-message author= date= fixup= squash= trailer= reset-author cleanup= "
        "i|include o|only dry-run short porcelain status no-status"
    )
    if options.has("dry-run", "short", "porcelain"):
        git.only_reads()
        return
    git.call.may_write_anything()
    areas = git.areas(options.operands)
    if options.has("include"):
        git.result = replace(
            git.result, stages=Reach(Uncommitted.UNSTAGED, areas), commits=Reach(Uncommitted.STAGED, git.whole())
        )
    elif options.operands or options.has("all"):
        git.result = replace(git.result, commits=Reach(_TRACKED, areas))
    elif not options.has("only"):
        git.result = replace(git.result, commits=Reach(Uncommitted.STAGED, areas))


def _reset(git: _Git) -> None:
    options = git.options(_COMMON + "hard soft mixed keep merge N")
    if options.has("hard", "merge"):
        git.discards(_TRACKED if options.has("hard") else Uncommitted.STAGED, git.whole())
    elif options.has("keep"):
        git.writes(git.whole())
    elif not options.has("soft"):
        with contextlib.suppress(NotUnderstood):  # It writes no file in any case.
            areas = git.areas(git.revision_and_paths(options)[1])
            git.result = replace(git.result, unstages=Reach(Uncommitted.STAGED, areas))


def _restore(git: _Git) -> None:
    options = git.options(_COMMON + "S|staged W|worktree s|source= ours theirs m|merge overlay no-overlay")
    git.call.may_write_anything()
    if options.operands and (options.has("worktree") or not options.has("staged")):
        git.discards(_TRACKED if options.has("staged") else Uncommitted.UNSTAGED, git.areas(options.operands))
    elif options.operands:
        git.result = replace(git.result, unstages=Reach(Uncommitted.STAGED, git.areas(options.operands)))


def _checkout(git: _Git) -> None:
    options = git.options(_SWITCHING + "b= B= ours theirs")
    git.call.may_write_anything()
    revisions, paths = (options.operands, []) if options.has("b", "B", "orphan") else git.revision_and_paths(options)
    if paths:
        git.discards(
            _TRACKED if revisions else Uncommitted.UNSTAGED, git.areas(paths), spares_new=revisions == ["HEAD"]
        )
    else:
        _switches(git, options, is_new=options.has("b", "B", "orphan", "detach"))


def _switch(git: _Git) -> None:
    options = git.options(_SWITCHING + "c|create= C|force-create=")
    git.call.may_write_anything()
    _switches(git, options, is_new=options.has("create", "force-create", "detach", "orphan"))


def _switches(git: _Git, options: Options, *, is_new: bool) -> None:
    if options.has("discard-changes"):
        git.discards(_TRACKED, git.whole())
    stays = partial(git.call.forecast.disk.is_on_branch, git.top)
    has_moved = any(call.takes_along for call in git.call.findings.git)
    if is_new or any(word != "HEAD" and (has_moved or not stays(word)) for word in options.operands):
        git.result = replace(git.result, takes_along=Reach(_TRACKED | Uncommitted.UNTRACKED, git.whole()))
    if options.operands not in ([], ["HEAD"]) or options.has("orphan"):
        git.writes(git.whole())


def _clean(git: _Git) -> None:
    options = git.options("q|quiet f|force d x X n|dry-run e|exclude=")
    if options.has("dry-run"):
        git.only_reads()
        return
    kinds = (_NONE if options.has("X") else Uncommitted.UNTRACKED) | (
        Uncommitted.IGNORED if options.has("x", "X") else _NONE
    )
    areas = git.areas(options.operands, default=".")
    if spared := options.values.get("exclude"):
        if options.has("X") or not all(re.fullmatch(r"[\w.*?-]+/?", pattern) for pattern in spared):
            raise NotUnderstood
        areas = tuple(
            replace(area, only=partial(_is_left, area, [Area(area.path, True, partial(_has_part, spared))]))
            if area.is_tree
            else area
            for area in areas
        )
    if not (options.operands or options.has("d", "X")):  # With -X, git enters the folders that are new.
        areas = git.narrowed(areas, partial(_is_in_tracked_folder, git.top))
    git.writes(areas, Effect.GIT_CLEAN if options.has("force") else Effect.POSSIBLE)
    if options.has("force"):
        git.result = replace(git.result, discards=Reach(kinds, areas))


def _is_in_tracked_folder(top: str, tracked: Tracked, real: str) -> bool:
    return (folder := posixpath.dirname(real)) == top or tracked.tracks_beneath(folder)


def _has_part(patterns: list[str], path: str) -> bool:
    return any(
        fnmatch.filter(path.split("/")[: -1 if pattern.endswith("/") else None], pattern.rstrip("/"))
        for pattern in patterns
    )


def _stash(git: _Git) -> None:
    action = git.action("push")
    if action in ("list", "show"):
        _reads(git)
    elif action in ("pop", "apply", "branch"):
        _merges(git)
    elif action in ("push", "save"):
        options = git.options("q|quiet m|message= u|include-untracked a|all k|keep-index no-keep-index S|staged")
        kinds = _NONE if options.has("staged") else Uncommitted.UNSTAGED
        kinds |= _NONE if options.has("keep-index") and not options.has("staged") else Uncommitted.STAGED
        kinds |= Uncommitted.UNTRACKED if options.has("include-untracked", "all") else _NONE
        kinds |= Uncommitted.IGNORED if options.has("all") else _NONE
        areas = git.areas(options.operands if action == "push" else [])
        git.result = replace(git.result, takes_away=Reach(kinds, areas))
        git.writes(areas)
    elif action in ("drop", "clear"):
        _drops_stash(git)
    elif action not in ("create", "store"):
        raise NotUnderstood


def _drops_stash(git: _Git) -> None:
    """In `git stash && git stash drop`, the first call is a way to discard work."""
    calls = git.call.findings.git
    on_stash = [at for at, call in enumerate(calls) if call.top == git.result.top and call.subcommand in _ON_STASH]
    drops_latest = set(git.call.arguments) <= {"-q", "--quiet", "stash@{0}"}
    if drops_latest and on_stash and (latest := calls[on_stash[-1]]).takes_away:
        calls[on_stash[-1]] = replace(latest, takes_away=None, discards=latest.takes_away)


def _merges(git: _Git) -> None:
    git.call.may_write_anything()
    git.writes(git.whole())
    words = set(git.call.arguments)
    if "--autostash" in words:
        git.result = replace(git.result, takes_away=Reach(_TRACKED, git.whole()))
    if words & {"--abort", "--skip"}:
        kinds = _TRACKED if git.result.subcommand == "rebase" else Uncommitted.STAGED
        git.result = replace(git.result, discards=Reach(kinds, git.whole(), is_abort=True))


def _rm(git: _Git) -> None:
    options = git.options("q|quiet r f|force cached n|dry-run ignore-unmatch")
    if options.has("dry-run") or not options.operands:
        git.only_reads()
    elif not options.has("cached"):
        named = git.areas(options.operands)
        areas = git.narrowed(named, lambda tracked, real: tracked.tracks(real))
        git.writes(areas, Effect.REMOVE)
        for area in named:
            if area.is_tree and area.only is None:
                git.call.forecast.expect(area.path, Entry.MISSING)
        git.call.add(Area(posixpath.join(git.top, ".gitmodules")), Effect.POSSIBLE)
        git.result = replace(git.result, discards=Reach(_TRACKED, areas) if options.has("force") else None)


def _mv(git: _Git) -> None:
    options = git.options("f|force k v|verbose n|dry-run")
    if options.has("dry-run"):
        git.only_reads()
    else:
        file_programs.move(git.call, options, replaces=options.has("force"))
        git.call.add(Area(posixpath.join(git.top, ".gitmodules")), Effect.POSSIBLE)


def _worktree(git: _Git) -> None:
    action = git.action("list")
    if action == "list":
        git.only_reads()
    elif action == "add":
        git.call.may_write_anything()
        for word in git.options("q|quiet f|force b= B= d|detach checkout no-checkout lock track no-track").operands[:1]:
            real = git.call.path(word)
            git.call.add(Area(real, is_tree=True), Effect.GIT_VERSION, is_named=False)
            git.call.forecast.expect_worktree(real)
    elif action == "remove":
        options = git.options("f|force")
        areas = tuple(Area(git.call.path(word), is_tree=True) for word in options.operands)
        # git also takes the last part of a worktree's path for its name.
        if any(git.call.forecast.disk.top(area.path) != area.path for area in areas):
            raise NotUnderstood
        kinds = Uncommitted.IGNORED | (_TRACKED | Uncommitted.UNTRACKED if options.has("force") else _NONE)
        git.result = replace(git.result, discards=Reach(kinds, areas))
        git.writes(areas, Effect.REMOVE)
    elif action not in ("prune", "lock", "unlock"):
        raise NotUnderstood


def _init(git: _Git) -> None:
    git.call.may_write_anything()
    for word in git.options("q|quiet b|initial-branch=").operands or ["."]:
        git.call.forecast.expect_worktree(git.call.path(word))


def _apply(git: _Git) -> None:
    options = git.options("v|verbose check stat numstat cached R|reverse p=")
    if options.has("check", "stat", "numstat"):
        git.only_reads()
    elif not options.has("cached"):
        raise NotUnderstood


_SUBCOMMANDS: dict[str, Callable[[_Git], None]] = {
    **dict.fromkeys(_READING.split(), _reads),
    **dict.fromkeys(_LISTING, _lists),
    **dict.fromkeys(("merge", "rebase", "pull", "cherry-pick", "revert", "am"), _merges),
    "add": _add, "apply": _apply, "checkout": _checkout, "clean": _clean, "commit": _commit, "config": _config,
    "mv": _mv, "reset": _reset, "restore": _restore, "rm": _rm, "stage": _add, "stash": _stash, "switch": _switch,
    "init": _init, "worktree": _worktree,
}  # fmt: skip
