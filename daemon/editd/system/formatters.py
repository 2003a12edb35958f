"""Running a file type's formatter over text, through stdin and stdout, with no shell.

Command lines come from the table here or from the user's settings, never from a file in the workspace. `trust` says
which of them may run.
"""

import asyncio
import contextlib
import os
import re
import tomllib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

from editd.core.code.lookalikes import lookalike
from editd.core.find.globs import Glob
from editd.protocol import settings as config
from editd.protocol.errors import Refusal
from editd.system import programs, trust
from editd.system.programs import Command

_RUFF = ("ruff", "format", "--no-cache", "--force-exclude", "--stdin-filename", "{path}", "-")
_BLACK = ("black", "-q", "--stdin-filename", "{path}", "-")
_APPLY_IGNORE = "--apply-ignore"
_BUILT_IN = {
    "py pyi": (_RUFF, _BLACK),
    "js jsx mjs cjs ts tsx mts cts json jsonc json5 css scss less html vue md markdown mdx yaml yml graphql": (
        ("prettier", "--stdin-filepath", "{path}"),
    ),
    "go": (("gofmt",),),
    "rs": (("rustfmt", "--emit", "stdout"),),
    "c h cc cpp cxx hh hpp hxx m mm java proto": (("clang-format", "--assume-filename={path}"),),
    "lua luau": (("stylua", "--search-parent-directories", "--stdin-filepath", "{path}", "-"),),
    "sh bash": (("shfmt", _APPLY_IGNORE, "--filename", "{path}"),),
}
_BY_EXTENSION = {f".{extension}": commands for names, commands in _BUILT_IN.items() for extension in names.split()}
_MAX_COMPLAINT = 300
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


class FormatError(Exception):
    """Why the text stays unformatted."""


async def format_text(real: str, root: str, body: bytes, caller: trust.Caller, settings: config.Format) -> bytes:
    """`body` as the formatter for the file `real` prints it. Both are UTF-8."""
    if not settings.enabled:
        raise FormatError("Formatting is turned off: see `enabled` under [format] in editd's settings.")
    program, *words = await asyncio.to_thread(_choose, real, root, body, caller, settings)
    command = [program, *(word.replace("{path}", real) for word in words)]
    folder = _working_folder(program, programs.folders_above(real, root))
    run = partial(_run, body=body, folder=folder, env=caller.environment(), seconds=settings.timeout_s)
    output = await (_run_shfmt(command, run) if _APPLY_IGNORE in command else run(command))
    if output is None:
        return body
    _check(os.path.basename(program), body, output)
    return output


def candidates(real: str, root: str, body: bytes, settings: config.Format) -> Sequence[Command]:
    """The file's formatters, the preferred one first. It raises FormatError if there is none."""
    return _configured(real, root, settings) or _built_in(real, body, programs.folders_above(real, root))


def _choose(real: str, root: str, body: bytes, caller: trust.Caller, settings: config.Format) -> Command:
    wanted, folders = candidates(real, root, body, settings), programs.folders_above(real, root)
    try:
        if command := trust.first_allowed(programs.installed(wanted, folders, caller.path), folders, caller):
            return command
    except trust.Untrusted as untrusted:
        raise FormatError(untrusted.message) from None
    names = " or ".join(command[0] for command in wanted)
    raise FormatError(f"{names} was found neither in the project's environment nor on PATH. Install it to format.")


async def _run_shfmt(command: Command, run: Callable[[Command], Awaitable[bytes]]) -> bytes | None:
    """None for a file that .editorconfig tells shfmt to ignore: it then prints nothing."""
    try:
        return await run(command) or None
    except FormatError as error:
        if "not defined: -apply-ignore" not in str(error):
            raise
    return await run([word for word in command if word != _APPLY_IGNORE])  # The flag is new in 3.8.


def _working_folder(program: str, folders: list[str]) -> str:
    """rustfmt looks for its config from the current folder upwards, and prettier for its ignore file only there."""
    if program.endswith("/rustfmt"):
        return folders[0]
    ignoring = (name for name in folders if program.endswith("/prettier") and os.path.exists(f"{name}/.prettierignore"))
    return next(ignoring, folders[-1])


@lru_cache(maxsize=256)
def _glob(pattern: str) -> Glob:
    try:
        return Glob(pattern, any_depth=True)
    except Refusal as refusal:
        raise FormatError(f"A key under [format] in editd's settings is unusable. {refusal.message}") from None


def _configured(real: str, root: str, settings: config.Format) -> Sequence[Command]:
    relative = os.path.relpath(real, root)
    for pattern, command in settings.commands.items():
        if _glob(pattern).lists(real if pattern.startswith("/") else relative):
            return [command]
    return []


def _built_in(real: str, body: bytes, folders: list[str]) -> Sequence[Command]:
    extension = os.path.splitext(real)[1].lower()
    if not (commands := _BY_EXTENSION.get(extension)):
        raise FormatError(
            f"No formatter is known for {os.path.basename(real)}. Name one under [format] in editd's settings."
        )
    if other := lookalike(real, body):
        raise FormatError(
            f"{os.path.basename(real)} may be {other}, which {commands[0][0]} could damage. "
            "To format it all the same, name its formatter under [format] in editd's settings."
        )
    if _RUFF in commands and _prefers_black(folders):
        return commands[::-1]
    if extension == ".rs":
        return [(*commands[0], "--edition", _rust_edition(folders))]
    return commands


def _prefers_black(folders: list[str]) -> bool:
    for folder in folders:
        project = _toml(f"{folder}/pyproject.toml")
        if _setting(project, "tool", "black") is not None:
            return _setting(project, "tool", "ruff", "format") is None
        if _setting(project, "tool", "ruff") is not None:
            break
    return False


def _rust_edition(folders: list[str]) -> str:
    """The edition that `cargo fmt` would pass: on stdin, rustfmt does not read Cargo.toml."""
    manifests = [_toml(f"{folder}/Cargo.toml") for folder in folders]
    package = next((manifest["package"] for manifest in manifests if "package" in manifest), None)
    if package is not None and _setting(package, "edition") is None:
        return "2015"
    configs = (_toml(f"{folder}/{name}") for folder in folders for name in ("rustfmt.toml", ".rustfmt.toml"))
    editions = (
        _setting(package, "edition"),
        *(_setting(manifest, "workspace", "package", "edition") for manifest in manifests),
        *(_setting(settings, "edition") for settings in configs),
    )
    return next((year for year in editions if isinstance(year, str) and re.fullmatch("20[0-9][0-9]", year)), "2021")


def _toml(path: str) -> dict[str, Any]:
    with contextlib.suppress(OSError, ValueError, RecursionError):
        if os.path.isfile(path) and os.path.getsize(path) < config.MIB:
            with open(path, "rb") as file:
                return tomllib.load(file)
    return {}


def _setting(table: Any, *keys: str) -> Any:
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table


class _Output(asyncio.SubprocessProtocol):
    """Collects what a formatter prints, and ends the wait when it exits or prints too much."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.printed, self.complaint = bytearray(), bytearray()
        self.ended, self.exited, self.closed = asyncio.Event(), asyncio.Event(), asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes | bytearray) -> None:
        if fd == 2:
            self.complaint += data[: 8 * _MAX_COMPLAINT - len(self.complaint)]
        elif len(self.printed) <= self.limit:
            self.printed += data
        else:
            self.ended.set()

    def process_exited(self) -> None:
        self.exited.set()
        self.ended.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()


async def _run(command: Command, body: bytes, folder: str, env: Mapping[str, str], seconds: float) -> bytes:
    name = os.path.basename(command[0])
    output = _Output(limit=8 * len(body) + config.MIB)
    starting = asyncio.create_task(_start(command, folder, env, output))
    try:
        transport = await asyncio.shield(starting)  # If cancelled here, asyncio would wait for the program's children.
        stdin = transport.get_pipe_transport(0)
        assert isinstance(stdin, asyncio.WriteTransport)
        stdin.write(body)
        stdin.write_eof()
        async with asyncio.timeout(seconds):
            await output.ended.wait()
            programs.kill_group(transport.get_pid())  # A child left behind would hold the pipes open.
            await output.closed.wait()
    except TimeoutError:
        raise FormatError(f"{name} timed out after {seconds:g} s. Raise timeout_s under [format] if need be.") from None
    finally:
        await _end(await starting, output)
    if len(output.printed) > output.limit:
        raise FormatError(f"{name} printed far more than it was given. Check its command line.")
    if status := transport.get_returncode():
        complaint = " ".join(_COLOUR.sub("", output.complaint.decode(errors="replace")).split())
        raise FormatError(f"{name} failed with status {status}: {complaint[:_MAX_COMPLAINT] or 'it gave no reason.'}")
    return bytes(output.printed)


async def _start(command: Command, folder: str, env: Mapping[str, str], output: _Output) -> asyncio.SubprocessTransport:
    try:
        transport, _ = await asyncio.get_running_loop().subprocess_exec(
            lambda: output, *command, cwd=folder, env=env, start_new_session=True
        )
    except (OSError, ValueError) as error:
        raise FormatError(f"{command[0]} could not be started: {error}. Install it again.") from None
    return transport


async def _end(transport: asyncio.SubprocessTransport, output: _Output) -> None:
    try:
        if not output.ended.is_set():
            programs.kill_group(transport.get_pid())
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(output.exited.wait(), 1)
    finally:
        transport.close()


def _check(name: str, body: bytes, output: bytes) -> None:
    if body.strip() and not output.strip():
        raise FormatError(f"{name} printed nothing. It must read the text on stdin, and print it on stdout.")
    try:
        output.decode()
    except UnicodeDecodeError:
        raise FormatError(f"{name} printed text that is not UTF-8. Set it to print UTF-8.") from None
    if b"\0" in output and b"\0" not in body:
        raise FormatError(f"{name} printed binary data. Check its command line.")
