"""Each method's reply, and the notifications. A flag that would be false is left out."""

from typing import Literal, NotRequired, Required, TypedDict


class Empty(TypedDict):
    pass


class Hello(TypedDict):
    protocol: int
    version: str
    client: str
    root: str
    agent: NotRequired[bool]


class LastCall(TypedDict):
    method: str
    path: str | None
    time: str


class ClientStatus(TypedDict):
    name: str
    root: str
    kind: str
    label: str | None
    pid: int | None
    cwd: str | None
    last: LastCall | None
    changed: int
    reserved: list[str]
    paused: NotRequired[bool]
    unsaved: NotRequired[list[str]]
    command_s: NotRequired[float]


class Backup(TypedDict):
    ready: bool
    files: int
    skipped: int
    off: NotRequired[str]  # Why there is none.


class WorkspaceStatus(TypedDict):
    root: str
    watching: bool
    backup: Backup


class CacheStatus(TypedDict):
    files: int
    bytes: int


class SilentEditor(TypedDict):
    name: str
    pid: int
    silent_s: float
    unsaved: list[str]


class Status(TypedDict):
    version: str
    pid: int
    uptime_s: float
    clients: list[ClientStatus]
    workspaces: list[WorkspaceStatus]
    cache: CacheStatus
    memory_bytes: int
    history_problem: NotRequired[str]
    fence_problem: NotRequired[str]
    silent_editors: NotRequired[list[SilentEditor]]


class Hashed(TypedDict, total=False):
    content_hash: str
    file_hash: str


class Lines(TypedDict):
    start: int
    end: int
    total: int


class Definition(TypedDict):
    line: int
    end_line: int
    kind: str
    name: str


class Read(Hashed, total=False):
    path: Required[str]
    content: str
    lines: Lines
    unchanged: bool
    stale: bool
    is_diff: bool
    diff: str
    coverage_token: str
    truncated: bool
    next_offset: int
    next_column: int
    binary: bool
    size: int
    outline: list[Definition]
    eol: str
    encoding: str
    hint: str
    source: str


class SyntaxProblem(TypedDict):
    line: int
    message: str


class NewError(TypedDict):
    path: str
    line: int
    message: str


class Check(TypedDict):
    status: Literal["complete", "timeout", "no_server"]
    errors: list[NewError]
    total: int
    unchecked: NotRequired[list[str]]
    hint: NotRequired[str]


class Changed(Hashed, total=False):
    """What every change says of one file."""

    path: Required[str]
    status: Required[str]
    change_id: str
    dry_run: bool
    diff_state: Literal["omitted", "full"]
    diff: str
    eol_adapted: bool
    rebased: bool
    missed: str
    formatted: bool
    format_error: str
    syntax_error: SyntaxProblem
    source: str
    on_disk: bool
    folder: bool
    stale: bool
    warning: str
    hint: str
    check: Check


class Failure(TypedDict):
    index: int
    kind: str
    message: str


class Edited(Changed, total=False):
    replaced: int
    line_numbers: list[int]
    succeeded: int
    failed: int
    failures: list[Failure]


class Closest(TypedDict):
    line: int
    text: str


class Snippet(TypedDict):
    line: int
    snippet: str


class Preview(TypedDict):
    path: str
    found: bool
    match_count: int
    line_numbers: list[int]
    context: list[Snippet]
    closest: NotRequired[Closest]
    hint: NotRequired[str]


class Applied(TypedDict):
    status: str
    files: list[Changed]
    change_id: NotRequired[str]
    dry_run: NotRequired[bool]
    diff: NotRequired[str]
    warning: NotRequired[str]
    check: NotRequired[Check]


class Skipped(TypedDict):
    path: str
    reason: str


class Conflict(TypedDict):
    path: str
    change_id: NotRequired[str]
    by: str


class Maybe(TypedDict):
    path: str
    change_id: str


class UndoneHunks(Applied):
    unstaged: NotRequired[list[str]]
    still_staged: NotRequired[list[str]]
    hint: NotRequired[str]


class Undone(UndoneHunks):
    undid: list[str]
    skipped: NotRequired[list[str | Skipped]]  # The ids of whole changes, then single files.
    conflicts: NotRequired[list[Conflict]]
    maybe: NotRequired[list[Maybe]]
    committed: NotRequired[list[str]]
    incomplete: NotRequired[bool]


class Restored(Applied):
    skipped: list[Skipped]
    incomplete: NotRequired[bool]
    hint: NotRequired[str]


class Checkpoint(TypedDict):
    checkpoint: str
    files: int
    skipped: int
    not_kept: NotRequired[list[Skipped]]


class ReplacedFile(TypedDict, total=False):
    path: Required[str]
    replaced: Required[int]
    diff: str
    diff_state: Literal["omitted", "full"]
    syntax_error: SyntaxProblem
    warning: str
    source: str
    on_disk: bool


class Replaced(TypedDict, total=False):
    status: Required[str]
    change_id: str
    dry_run: bool
    replaced: Required[int]
    skipped: list[Skipped]
    hint: str
    warning: str
    check: Check
    files: Required[list[ReplacedFile]]


class TextRead(TypedDict, total=False):
    file_path: Required[str]
    content: Required[str]
    truncated: bool
    next_offset: int
    next_column: int
    hint: str
    encoding: str
    source: str


class Excerpt(TypedDict):
    start_line: int
    end_line: int
    before: str
    after: str


class TextChanged(TypedDict, total=False):
    file_path: Required[str]
    status: str
    replacements: int
    changes: list[Excerpt]
    change_id: str
    eol_adapted: bool
    syntax_error: SyntaxProblem
    on_disk: bool
    stale: bool
    warning: str


class Reserved(TypedDict):
    reserved: list[str]


class Released(TypedDict):
    released: list[str]


class Protected(TypedDict):
    protected: list[str]
    reasons: dict[str, str]
    hint: NotRequired[str]


class Paused(TypedDict):
    paused: list[str]
    all: NotRequired[bool]
    hint: NotRequired[str]


class Trust(TypedDict):
    root: str
    trusted: bool
    needs_trust: list[str]


class FileChange(TypedDict):
    path: str
    kind: Literal["created", "modified", "deleted"]
    by: str
    added: NotRequired[int]
    removed: NotRequired[int]


class Clock(TypedDict):
    clock: str


class Changes(Clock):
    """Also the `files/changed` notification."""

    changes: list[FileChange]
    reset: NotRequired[bool]


class GrepFile(TypedDict):
    path: str
    lines: NotRequired[list[str]]
    count: NotRequired[int]


class Grep(TypedDict):
    total_matches: int
    complete: bool
    files: list[GrepFile]
    hint: NotRequired[str]


class Place(TypedDict):
    path: str
    line: int


class References(TypedDict):
    definition: Place
    complete: bool
    files: list[GrepFile]
    unchecked: NotRequired[list[str]]
    hint: NotRequired[str]


class RenamedFile(TypedDict, total=False):
    path: Required[str]
    replaced: Required[int]
    diff: str
    source: str
    on_disk: bool


class Renamed(TypedDict, total=False):
    status: Required[str]
    replaced: Required[int]
    files: Required[list[RenamedFile]]
    leftovers: Required[list[GrepFile]]
    check: Check
    change_id: str
    dry_run: bool
    warning: str
    hint: str


class GlobMatch(TypedDict):
    path: str
    cached: bool


class Glob(TypedDict):
    matches: list[GlobMatch]
    complete: bool
    hint: NotRequired[str]


class SearchMatch(TypedDict):
    path: str
    score: float
    line: int
    preview: NotRequired[str]


class Search(TypedDict):
    matches: list[SearchMatch]
    complete: bool
    hint: NotRequired[str]


class BatchRead(TypedDict):
    files: list[Read]
    skipped: list[Skipped]
    omitted: NotRequired[dict[str, int]]
    hint: NotRequired[str]


class Image(TypedDict):
    path: str
    mime: str
    size: int
    data: str
    hint: NotRequired[str]


class FileCount(TypedDict):
    files: int
    complete: NotRequired[bool]


class Stats(TypedDict):
    reads: dict[str, int]
    bytes_saved: int
    tokens_saved: int
    changes: int
    rebases: int
    refusals: dict[str, int]


class RecordedFile(TypedDict):
    path: str
    status: str
    diff: NotRequired[str]
    kept: NotRequired[bool]  # This and `on_disk` are given only when they are false.
    on_disk: NotRequired[bool]
    undone: NotRequired[bool]


class Entry(TypedDict):
    change_id: str
    time: str
    by: str
    method: str
    files: list[RecordedFile]
    undone: NotRequired[bool]
    inferred: NotRequired[bool]
    maybe: NotRequired[list[str]]
    on_disk: NotRequired[bool]


class NamedPoint(TypedDict):
    name: str
    time: str


class History(TypedDict):
    checkpoints: NotRequired[list[NamedPoint]]
    entries: list[Entry]
    hint: NotRequired[str]


class Forgotten(TypedDict):
    path: str
    forgotten: int


class Invalidated(TypedDict):
    """The `claims/invalidated` notification."""

    path: str
    known_hash: str
    by: str
    deleted: NotRequired[bool]


class NewsItem(TypedDict):
    """An entry of `news`, in an MCP result."""

    path: str
    by: str
    diff: NotRequired[str]
    deleted: NotRequired[bool]


class Progress(TypedDict):
    """The `progress` notification, for a client that asked for it in `hello`."""

    stage: str
    done: int
    total: NotRequired[int]


class ReviewHunk(TypedDict):
    """Where the file now has `new`, from `line` on, it would have `old` without this hunk."""

    id: str
    line: int
    old: str
    new: str
    diff: str


class DiffFile(TypedDict):
    path: str
    status: str
    added: int
    removed: int
    hunks: NotRequired[list[ReviewHunk]]


Entangled = TypedDict("Entangled", {"path": str, "with": str, "line": int})


class Diff(TypedDict):
    diff: str
    files: list[DiffFile]
    entangled: list[Entangled]
    clients: NotRequired[list[str]]
    maybe: NotRequired[list[Maybe]]
    skipped: NotRequired[list[Skipped]]
    incomplete: NotRequired[bool]
    hint: NotRequired[str]
    warning: NotRequired[str]


class BlamedLines(TypedDict):
    start: int
    end: int
    by: str
    change_id: str
    time: str


class Blame(TypedDict):
    path: str
    lines: list[BlamedLines]
    hash: str


class Staged(TypedDict):
    status: str
    client: str
    files: list[DiffFile]
    skipped: list[Skipped]
    maybe: NotRequired[list[Maybe]]
    incomplete: NotRequired[bool]
    warning: NotRequired[str]


class Assigned(TypedDict):
    assigned: list[str]
    to: str
    hint: NotRequired[str]


class AgentWork(TypedDict):
    name: str
    label: str | None
    running: bool
    root: str
    files: list[DiffFile]
    maybe: list[Maybe]
    entangled: list[Entangled]
    skipped: NotRequired[list[Skipped]]


class Overlap(TypedDict):
    path: str
    agents: list[str]


class Overview(TypedDict):
    agents: list[AgentWork]
    unowned: list[str]
    overlaps: list[Overlap]
    incomplete: NotRequired[bool]
    hint: NotRequired[str]


class GitEntry(TypedDict):
    """A path from the worktree's top. Without a blob, the file is removed."""

    path: str
    mode: NotRequired[str]
    blob: NotRequired[str]


class CommitPlan(TypedDict):
    client: str
    top: str
    head: str | None
    files: list[DiffFile]
    maybe: list[Maybe]
    skipped: list[Skipped]
    incomplete: NotRequired[bool]
    entries: NotRequired[list[GitEntry]]
    index_entries: NotRequired[list[GitEntry]]
    own_staged: NotRequired[list[str]]
    warning: NotRequired[str]
