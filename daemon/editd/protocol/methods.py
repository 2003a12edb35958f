"""Every method, declared once. The descriptions are those of the MCP tools."""

from typing import Any

from editd.protocol import params, replies
from editd.protocol.declare import Method

HELLO = Method("hello", params.Hello, replies.Hello, "Name the workspace and the client.", scope="daemon")
PING = Method("ping", params.Nothing, replies.Empty, "Check that the daemon answers.", scope="daemon")
STATUS = Method("status", params.Nothing, replies.Status, "List clients, workspaces and memory.", scope="daemon")
SHUTDOWN = Method("shutdown", params.Nothing, replies.Empty, "Stop the daemon.", scope="daemon", changes=True)

READ = Method(
    "read",
    params.Read,
    replies.Read,
    "Read a file. With known_hash you get only 'unchanged' or a diff.",
    scope="file",
)
BATCH_READ = Method("batch_read", params.BatchRead, replies.BatchRead, "Read several files within a token budget.")
READ_IMAGE = Method("read_image", params.OnePath, replies.Image, "View an image file.", scope="file")
EDIT = Method(
    "edit",
    params.Edit,
    replies.Edited,
    "Replace old_string (exact, unique; lines may narrow it), or without it lines start_line to end_line. "
    "Pass known_hash: others' changes are kept, and the reply's hash spares a re-read.",
    scope="file",
    changes=True,
)
BATCH_EDIT = Method(
    "batch_edit",
    params.BatchEdit,
    replies.Edited,
    "Make several edits to one file, all located in its original text, all or none.",
    scope="file",
    changes=True,
)
EDIT_PREVIEW = Method(
    "edit_preview", params.EditPreview, replies.Preview, "Show where old_string matches.", scope="file"
)
WRITE = Method(
    "write",
    params.Write,
    replies.Changed,
    "Create, replace or append to a file. Pass known_hash when replacing.",
    scope="file",
    changes=True,
)
DELETE = Method("delete", params.Delete, replies.Changed, "Delete a file or folder.", scope="file", changes=True)
APPLY = Method(
    "apply",
    params.Apply,
    replies.Applied,
    "Change several files or move folders, all or none: ops or patch.",
    changes=True,
)
REPLACE = Method(
    "replace",
    params.Replace,
    replies.Replaced,
    "Replace text in all files that grep would search, as one change. Use instead of sed.",
    changes=True,
)

CHECK = Method("check", params.Check, replies.Check, "List type errors that are new since your first change.")
REFERENCES = Method("references", params.References, replies.References, "Find a symbol's uses, by language server.")
RENAME = Method("rename", params.Rename, replies.Renamed, "Rename a symbol and all its uses.", changes=True)

READ_TEXT_FILE = Method(
    "read_text_file", params.ReadTextFile, replies.TextRead, "Read a text file, or some of its lines.", scope="file"
)
STR_REPLACE = Method(
    "str_replace_in_text_file",
    params.StrReplace,
    replies.TextChanged,
    "Replace one occurrence of old_str, matched exactly, or all of them.",
    scope="file",
    changes=True,
)
WRITE_TEXT_FILE = Method(
    "write_text_file",
    params.WriteTextFile,
    replies.TextChanged,
    "Create a text file, or replace one with overwrite.",
    scope="file",
    changes=True,
)

RESERVE = Method(
    "reserve", params.Reserve, replies.Reserved, "Keep other agents from changing paths for a while.", changes=True
)
RELEASE = Method("release", params.Release, replies.Released, "End your reservations.", changes=True)
PROTECT = Method(
    "protect", params.Protect, replies.Protected, "Keep agents from changing paths.", changes=True, for_person=True
)
UNPROTECT = Method(
    "unprotect", params.Paths, replies.Protected, "Let agents change paths again.", changes=True, for_person=True
)
PAUSE = Method(
    "pause", params.Pause, replies.Paused, "Refuse all changes by an agent, or by all.", changes=True, for_person=True
)
UNPAUSE = Method("unpause", params.Pause, replies.Paused, "End a pause.", changes=True, for_person=True)
TRUST = Method(
    "trust", params.Nothing, replies.Trust, "Let this repository's code run for agents.", changes=True, for_person=True
)
UNTRUST = Method("untrust", params.Nothing, replies.Trust, "End that trust.", changes=True, for_person=True)
CHANGES = Method(
    "changes", params.Changes, replies.Changes, "List files changed since a clock, and by whom. No since: get a clock."
)
SUBSCRIBE = Method("subscribe", params.Subscribe, replies.Clock, "Have changes pushed as files/changed.")
UNSUBSCRIBE = Method("unsubscribe", params.Nothing, replies.Empty, "End the subscription.")

GREP = Method("grep", params.Grep, replies.Grep, "Find lines by regular expression (RE2). Skips ignored files.")
GLOB = Method("glob", params.Glob, replies.Glob, "List files by glob, such as src/**/*.{ts,js}.")
SEARCH = Method("search", params.Search, replies.Search, "Rank files by words, when you do not know the exact text.")
WARM = Method("warm", params.Warm, replies.FileCount, "Load files into the cache.")
CLEAR = Method("clear", params.Nothing, replies.FileCount, "Drop this workspace's files from the cache.")
STATS = Method("stats", params.Nothing, replies.Stats, "Count reads, tokens saved, refusals and rebases.")

HISTORY = Method("history", params.History, replies.History, "List recent changes and their authors, newest first.")
UNDO = Method(
    "undo",
    params.Undo,
    replies.Undone,
    "Take back a change (default: your latest), keeping others' later work.",
    changes=True,
)
CHECKPOINT = Method(
    "checkpoint", params.Checkpoint, replies.Checkpoint, "Name the workspace's present state, to restore it later."
)
RESTORE = Method(
    "restore",
    params.Restore,
    replies.Restored,
    "Make files what they were at a point, whoever changed them since. undo takes it back.",
    changes=True,
)
SHOW = Method("show", params.Show, replies.Read, "Read a file as it was at a point.")
FORGET = Method(
    "forget",
    params.OnePath,
    replies.Forgotten,
    "Remove a file or folder from the history.",
    changes=True,
    for_person=True,
)

DIFF = Method("diff", params.Diff, replies.Diff, "Show the net change since a point, or one client's share of it.")
BLAME = Method("blame", params.OnePath, replies.Blame, "Show who last changed each line of a file.", scope="file")
UNDO_HUNKS = Method(
    "undo_hunks", params.UndoHunks, replies.UndoneHunks, "Take back hunks that diff listed.", changes=True
)
STAGE = Method("stage", params.Stage, replies.Staged, "Put one client's work into git's index.", changes=True)
UNSTAGE = Method("unstage", params.Unstage, replies.Staged, "Take one client's work out of the index.", changes=True)
PLAN_COMMIT = Method("plan_commit", params.Stage, replies.CommitPlan, "Give one client's work as git's blobs.")
OVERVIEW = Method("overview", params.Nothing, replies.Overview, "List each agent's task and uncommitted work.")
ASSIGN = Method("assign", params.Assign, replies.Assigned, "Correct the author of a change.", changes=True)

METHODS: dict[str, Method[..., Any]] = {
    method.name: method for method in list(globals().values()) if isinstance(method, Method)
}

_DEFAULT = (
    READ,
    BATCH_READ,
    READ_IMAGE,
    EDIT,
    BATCH_EDIT,
    EDIT_PREVIEW,
    WRITE,
    DELETE,
    APPLY,
    REPLACE,
    GREP,
    GLOB,
    SEARCH,
)
_TOGETHER = (RESERVE, RELEASE, CHANGES, HISTORY, UNDO)
_CODE = (CHECK, REFERENCES, RENAME)
_TEXT = (READ_TEXT_FILE, STR_REPLACE, WRITE_TEXT_FILE)
TOOLSETS: dict[str, tuple[Method[..., Any], ...]] = {
    "default": (*_DEFAULT, *_CODE, *_TOGETHER),
    "text": _TEXT,
    "all": (*_DEFAULT, *_CODE, *_TOGETHER, *_TEXT, WARM, CLEAR, STATS, CHECKPOINT, RESTORE, SHOW, DIFF, BLAME),
}
