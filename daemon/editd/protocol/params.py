"""Each method's parameters. A description is paid for in every conversation, so only the unobvious ones have one."""

from typing import Annotated, Literal, TypeAlias

from editd.protocol.declare import TEXT, UNLISTED, Minimum, Record

Text: TypeAlias = Annotated[str, TEXT]
OnStale: TypeAlias = Literal["rebase", "reject"]
# "overwrite" discards others' changes unseen, so no MCP schema offers it.
OnStaleWhole: TypeAlias = Literal["rebase", "reject", "overwrite"]
UNLISTED_CHOICES = ("overwrite",)
Positive: TypeAlias = Annotated[int, Minimum(1)]


class Nothing(Record):
    pass


class Hello(Record):
    root: str
    name: str = "client"
    roots: list[str] | None = None
    path_env: str | None = None
    resume: str | None = None
    progress: bool = False
    label: str | None = None
    shell: bool = False


class OnePath(Record):
    path: str


class Paths(Record):
    paths: Annotated[list[str], "Paths or globs"]


class SomePaths(Record):
    paths: Annotated[list[str] | None, "Default: all"] = None


class Read(OnePath):
    known_hash: Annotated[str | None, "Last content_hash, else coverage_token, else file_hash"] = None
    offset: Annotated[int | None, "First line, from 1", Minimum(0)] = None
    limit: Annotated[int | None, "Number of lines", Minimum(1)] = None
    column: Annotated[int | None, "A reply's next_column", Minimum(0)] = None
    max_size: Annotated[int | None, "Bytes", Minimum(1)] = None
    line_numbers: bool = False
    outline: Annotated[bool, "List definitions instead of text"] = False
    encoding: str | None = None
    symbol: Annotated[str | None, "One definition: Class.method"] = None


class Replacement(Record):
    """One entry of `batch_edit`."""

    old_string: str | None = None
    new_string: Text = ""
    start_line: int | None = None
    end_line: int | None = None
    replace_all: bool = False


class Edit(OnePath):
    old_string: str | None = None
    new_string: Text = ""
    start_line: int | None = None
    end_line: int | None = None
    replace_all: bool = False
    known_hash: str | None = None
    dry_run: bool = False
    show_diff: bool = False
    auto_format: bool = False
    on_stale: OnStale = "rebase"
    exact: Annotated[bool, "Do not adapt line ends"] = False
    encoding: str | None = None
    symbol: Annotated[str | None, "In place of the lines: Class.method"] = None
    check: Annotated[bool, "Report new type errors"] = False


class BatchEdit(OnePath):
    edits: list[Replacement]
    partial: Annotated[bool, "Apply those that match"] = False
    known_hash: str | None = None
    dry_run: bool = False
    show_diff: bool = False
    auto_format: bool = False
    on_stale: OnStale = "rebase"
    exact: bool = False
    encoding: str | None = None
    check: bool = False


class EditPreview(OnePath):
    old_string: str
    start_line: int | None = None
    end_line: int | None = None
    exact: Annotated[bool, UNLISTED] = False
    encoding: Annotated[str | None, UNLISTED] = None


class Write(OnePath):
    content: Text
    overwrite: bool = True
    append: bool = False
    create_parents: bool = True
    known_hash: str | None = None
    dry_run: bool = False
    show_diff: bool = False
    auto_format: bool = False
    on_stale: Annotated[OnStaleWhole, "rebase merges"] = "reject"
    exact: bool = False
    encoding: str | None = None
    check: bool = False


class Delete(OnePath):
    known_hash: str | None = None
    dry_run: bool = False
    on_stale: Annotated[Literal["reject", "overwrite"], UNLISTED] = "reject"
    recursive: Annotated[bool, "For a folder"] = False


class Move(OnePath):
    to: str
    known_hash: str | None = None


class Op(Record):
    """One entry of `apply`. On the wire, the parameters stand beside `op`."""

    op: Literal["edit", "write", "delete", "move"]
    params: OnePath


OPS: dict[str, type[OnePath]] = {"edit": Edit, "write": Write, "delete": Delete, "move": Move}


class Apply(Record):
    ops: Annotated[list[Op] | None, "Each has op and that tool's parameters; move has path and to"] = None
    patch: Annotated[str | None, "A unified diff or *** Begin Patch block"] = None
    known_hashes: Annotated[dict[str, str] | None, "Path to hash"] = None
    dry_run: bool = False
    show_diff: bool = False
    check: bool = False


class Check(Record):
    paths: list[str] | None = None
    since: Annotated[str | None, "commit, or an age"] = None


class References(OnePath):
    symbol: str
    line: Annotated[int | None, Minimum(1)] = None


class Rename(OnePath):
    symbol: str
    new_name: str
    line: Annotated[int | None, Minimum(1)] = None
    dry_run: bool = False
    show_diff: Annotated[bool, UNLISTED] = False


class Replace(Record):
    pattern: str
    replacement: Text
    path: Annotated[str | None, "File, folder or glob"] = None
    exclude: list[str] | None = None
    regex: Annotated[bool, "RE2; $1 is a group"] = False
    word: bool = False
    case_sensitive: bool = True
    expect: Annotated[int | None, "Refuse unless this many match", Minimum(1)] = None
    dry_run: bool = False
    show_diff: bool = False
    check: bool = False


class ReadTextFile(Record):
    file_path: str
    include_line_numbers: bool = False
    line_range: Annotated[list[int] | None, "[first, last], from 1; -1 is the end"] = None
    column: Annotated[int | None, "A reply's next_column", Minimum(0)] = None


class StrReplace(Record):
    file_path: str
    old_str: str
    new_str: Text
    occurrence: Annotated[int, "Which match, from 1; -1 is all"] = 1


class WriteTextFile(Record):
    file_path: str
    content: Text
    overwrite: bool = False


class Reserve(Paths):
    reason: str | None = None
    ttl_s: Annotated[float, Minimum(0)] = 300


class Subscribe(SomePaths):
    counts: Annotated[bool, "Count each file's added and removed lines"] = False


class Release(SomePaths):
    force: Annotated[bool, "Also end other clients' reservations", UNLISTED] = False


class Protect(Paths):
    reason: Annotated[str | None, "What to tell an agent that tries"] = None


class Pause(Record):
    client: Annotated[str | None, "One agent, by its name or the start of it. Default: all"] = None


class Changes(Record):
    since: Annotated[str | None, "An earlier reply's clock"] = None


class Grep(Record):
    pattern: str
    path: Annotated[str | None, "File, folder or glob"] = None
    fixed_string: bool = False
    case_sensitive: bool = True
    context_lines: Annotated[int, Minimum(0)] = 0
    max_matches: Positive = 100
    max_files: Positive = 50
    output: Literal["matches", "paths", "count"] = "matches"
    glob: Annotated[list[str] | None, "Only files that match"] = None
    exclude: Annotated[list[str] | None, "Globs"] = None
    word: bool = False
    multiline: bool = False


class Glob(Record):
    pattern: str
    directory: str | None = None
    limit: Positive = 10_000
    cached_only: Annotated[bool, UNLISTED] = False
    folders: Annotated[bool, "List folders too"] = False


class Search(Record):
    query: str
    k: Positive = 10
    directory: str | None = None
    show_preview: Annotated[bool, UNLISTED] = True


class Warm(Paths):
    max_files: Annotated[int | None, Minimum(1)] = None


class BatchRead(Paths):
    known_hashes: Annotated[dict[str, str] | None, "Path to hash"] = None
    max_total_tokens: Positive = 50000
    priority: Annotated[list[str] | None, "Paths to read first"] = None


_MAYBE = "Include the changes that are only maybe that client's"
_POINT = "Checkpoint, change_id, age (10m), ISO time or commit"


class History(Record):
    path: str | None = None
    client: str | None = None
    change_id: str | None = None
    limit: Positive = 20
    show_diff: bool = False
    since: Annotated[str | None, _POINT] = None
    checkpoints: Annotated[bool, "List checkpoints too", UNLISTED] = False


class Undo(Record):
    change_id: str | None = None
    client: Annotated[str | None, "Undo all that this client did"] = None
    dry_run: bool = False
    show_diff: Annotated[bool, UNLISTED] = False
    anyone: Annotated[bool, "The latest change by anyone, not by the caller", UNLISTED] = False
    paths: list[str] | None = None
    since: str | None = None
    skip_conflicts: bool = False
    force: Annotated[bool, "Pass others' reservations", UNLISTED] = False
    maybe: Annotated[bool, _MAYBE, UNLISTED] = False


class Checkpoint(Record):
    name: str | None = None


class Restore(Record):
    to: Annotated[str, _POINT]
    paths: Annotated[list[str] | None, "Files, folders or globs. Default: all"] = None
    dry_run: bool = False
    show_diff: bool = False
    force: Annotated[bool, "Pass others' reservations", UNLISTED] = False


class Show(OnePath):
    at: Annotated[str, _POINT]
    offset: Annotated[int | None, "First line, from 1", Minimum(0)] = None
    limit: Annotated[int | None, "Number of lines", Minimum(1)] = None
    column: Annotated[int | None, "A reply's next_column", Minimum(0)] = None
    max_size: Annotated[int | None, "Bytes", Minimum(1)] = None
    encoding: str | None = None


class Diff(Record):
    since: Annotated[str, _POINT] = "commit"
    client: Annotated[str | None, "Only this client's work"] = None
    paths: list[str] | None = None
    hunks: Annotated[bool, "Also list each file's hunks, for undo_hunks", UNLISTED] = False
    maybe: Annotated[bool, _MAYBE, UNLISTED] = False


class UndoHunks(Record):
    hunks: list[str]
    since: str = "commit"
    client: str | None = None
    paths: list[str] | None = None
    dry_run: bool = False
    force: bool = False
    maybe: bool = False


class Stage(Record):
    client: Annotated[str, "Whose work, by its name or the start of it"]
    paths: list[str] | None = None
    dry_run: bool = False
    maybe: Annotated[bool, _MAYBE] = False


class Unstage(Record):
    client: Annotated[str, "Whose work, by its name or the start of it"]
    paths: list[str] | None = None
    dry_run: bool = False


class Assign(Record):
    to: Annotated[str, "Whose it is: a client's name or the start of it, or disk for nobody's"]
    change_id: str | None = None
    paths: list[str] | None = None
