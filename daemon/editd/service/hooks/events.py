"""An event of an agent host, as `editd hook` sends it, and the daemon's verdict."""

from typing import Any, Literal, TypedDict

from msgspec import Struct


class Read(Struct, tag="read"):
    """`text` is what the host showed from `first_line` on, perhaps `to_end`. Without it, `count` lines are assumed."""

    path: str
    first_line: int
    count: int | None
    text: str | None
    to_end: bool


class Replacement(Struct):
    """An anchor, and what takes its place."""

    old_string: str
    new_string: str
    replace_all: bool | None = None


class Edit(Struct, tag="edit"):
    """`original` is the text that the host found in the file, if it says so afterwards."""

    path: str
    replacements: list[Replacement]
    original: str | None = None
    is_at_once: bool = False  # Every anchor is looked for in the old text, and not in what the one before has made.


class Write(Struct, tag="write"):
    """Creates a file or replaces all of it. `original` is as in an edit."""

    path: str
    content: str
    original: str | None = None


class Delete(Struct, tag="delete"):
    """Removes a file."""

    path: str


class Patch(Struct, tag="patch"):
    """A `*** Begin Patch` block."""

    text: str


class Cell(Struct, tag="cell"):
    """Adds, changes or removes one cell of a notebook."""

    path: str


class Shell(Struct, tag="shell"):
    """A command that runs in `folder`. `output` is what the model is shown afterwards, if the host says."""

    command: str
    folder: str
    output: str | None


class Relayed(Struct, tag="relayed"):
    """A call of one of editd's own tools. The event only says which agent is about to make it."""

    name: str
    arguments: dict[str, Any]


Change = Edit | Write | Delete | Patch | Cell

# What the history and `status` call each kind of tool.
METHODS: dict[type, str] = {
    Read: "read",
    Edit: "edit",
    Cell: "edit",
    Write: "write",
    Delete: "delete",
    Patch: "apply",
    Shell: "shell",
}


class Attached(Struct):
    """The files that a prompt names for its host to show, and the text that the host has added for them, if it says."""

    paths: list[str]
    text: str


class Transcript(Struct):
    """A host's record of what its model was sent: how long it is now, and the latest tool outputs with their places."""

    size: int
    outputs: list[tuple[int, str]]


class HookEvent(Struct):
    """Relative paths in `tool` start at `cwd`. `name` is that of `editd hook --name`.

    The moment "compact" is any at which the model loses text that it had: a compaction, or a rewind.
    """

    host: str
    moment: Literal["start", "prompt", "before", "after", "failed", "compact", "stop", "end"]
    session: str
    root: str
    cwd: str
    name: str | None = None
    sub_agent: str | None = None
    prompt: str | None = None
    prompt_id: str | None = None
    call_id: str | None = None
    tool: Read | Change | Shell | Relayed | None = None
    attached: Attached | None = None
    transcript: Transcript | None = None
    is_fork: bool = False  # The sub-agent may have started with its parent's conversation.
    takes_context: bool = False  # The host passes this hook's `context` on to its model.
    is_sandboxed: bool = False  # `editd` in this shell command could not reach the daemon.


class Verdict(TypedDict, total=False):
    """Texts for the model: why its call is denied, or what else it should know. There is no "allow"."""

    denial: str
    context: str
