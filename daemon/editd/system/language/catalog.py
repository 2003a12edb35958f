"""Which server a file has, what is particular to that server, and where its program is.

Command lines come from the table here or from the user's settings, never from a file in the workspace. `trust` says
which of them may run.
"""

import contextlib
import glob
import json
import keyword
import os
import subprocess
import sysconfig
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

from editd.core.find.globs import Glob
from editd.protocol import settings
from editd.protocol.errors import Refusal
from editd.system import code_loading, programs, trust
from editd.system.language.process import Launch
from editd.system.programs import Command

_IDS = {
    "python": "py pyi",
    "typescript": "ts mts cts",
    "typescriptreact": "tsx",
    "javascript": "js mjs cjs",
    "javascriptreact": "jsx",
    "c": "h",
    "cpp": "cc cxx hh hpp hxx",
    "csharp": "cs",
    "kotlin": "kt kts",
    "ruby": "rb",
    "rust": "rs",
    "shellscript": "sh bash",
}
_ID_BY_EXTENSION = {extension: name for name, extensions in _IDS.items() for extension in extensions.split()}

Readiness: TypeAlias = Literal["waits", "status", "progress"]  # See loading.py.


@dataclass(frozen=True, eq=False)
class Language:
    """One kind of server. The defaults assume the least, and so suit one from the user's settings."""

    commands: tuple[tuple[str, ...], ...]  # The first that is installed is used.
    fallback: "Language | None" = None  # Another server for the same files, should none of those be.
    how_to_install: str = "Install it, or correct [servers] in editd's settings."
    may_be_stub: bool = False  # rustup puts a program of that name on PATH, even if it lacks the server.
    section: str = ""  # Under which the server asks for `options`.
    options: Mapping[str, object] = field(default_factory=dict)
    env: Mapping[str, str] = field(default_factory=dict)
    env_until_trusted: Mapping[str, str] = field(default_factory=dict)  # For an agent, on top of `env`.
    packages: tuple[str, ...] = ()  # Globs of what changes when a package is installed. No watch covers these.
    keywords: frozenset[str] = frozenset()
    name_marks: str = "$-"  # What an identifier may hold besides letters, digits and `_`.

    # A server cannot be told to overlook a file on disk, so it is shown one of these texts in its place.
    as_deleted: bytes = b""
    as_uncreated: bytes = b""

    checks_closed_files: bool = False  # Some servers call any file clean that is not open.
    overlooks_opening: bool = False  # Only a change to an open file makes it check that file's dependants again.
    excludes_silently: bool = False  # It calls a file clean that its configuration excludes.
    imports_from_disk: bool = False  # An open file cannot be imported unless it is on disk too.
    imports: Literal["es", "include", "go", "python"] | None = None  # See service/language/imports.py.
    not_in_project: str | None = None  # Its error message, or its diagnostic's code, for a file that it does not check.
    also_left_out: str = ""  # A further reason why it may not check a file.
    manifests: tuple[str, ...] = ()  # It pushes an error for such a file when it cannot load the project.
    inactive: Literal["tokens", "diagnostics"] | None = None  # How it marks code under a condition that is off.
    caveat: str = ""  # What its checks cannot see.

    readiness: Readiness = "progress"
    only_pushes: bool = False  # It has no pulls, but pushes once for a file that is opened, when it has parsed it.
    has_untyped_values: bool = False  # So a name that it cannot resolve may be any symbol.
    resolves_every_name: bool = False  # So code that it cannot resolve is code that it does not see.
    links_overrides: bool = False  # It takes a method and its overrides for one symbol.

    @property
    def name(self) -> str:
        return os.path.basename(self.commands[0][0])

    def id_of(self, real: str) -> str:
        """LSP's name for the file's language."""
        return _ID_BY_EXTENSION.get(extension := _extension(real), extension)

    def is_identifier(self, name: str) -> bool:
        plain = name.translate(dict.fromkeys(map(ord, self.name_marks), "_"))
        return plain.isidentifier() and name not in self.keywords


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PYRIGHT = Language(
    commands=(("pyright-langserver", "--stdio"),),
    packages=(".venv/lib/*/site-packages", "venv/lib/*/site-packages", *code_loading.PROJECT_PYTHONS),
    keywords=frozenset(keyword.kwlist),
    name_marks="",
    as_uncreated=b"def __getattr__(name): ...\n",  # The new file may hide a module that has what it lacks.
    overlooks_opening=True,
    excludes_silently=True,
    imports_from_disk=True,
    imports="python",
    readiness="waits",
)
_TY = replace(
    _PYRIGHT,
    commands=(("ty", "server"),),
    fallback=_PYRIGHT,
    how_to_install="Install ty or pyright in the project's environment or on PATH, or install editd as editd[python].",
    section="ty",
    # Without the second, it may have uv install a script's dependencies, which runs their build scripts.
    options={"diagnosticMode": "workspace", "untrustedWorkspace": True},
    checks_closed_files=True,
    overlooks_opening=False,
)
_TSC = Language(
    commands=(("tsc", "--lsp", "--stdio"), ("tsgo", "--lsp", "--stdio")),
    how_to_install="Install TypeScript 7 or later in the project, or with npm install -g typescript.",
    section="js/ts",
    options={"disableAutomaticTypeAcquisition": True, "tsserver": {"automaticTypeAcquisition": {"enabled": False}}},
    packages=("node_modules", "node_modules/@*", "node_modules/.package-lock.json", "node_modules/.modules.yaml"),
    keywords=_words(
        "break case catch class const continue debugger default delete do else enum export extends false finally for "
        "function if import in instanceof new null return super switch this throw true try typeof var void while with"
    ),
    name_marks="$#",
    checks_closed_files=True,
    imports="es",
    has_untyped_values=True,
    not_in_project="no project found",
    readiness="waits",
    links_overrides=True,
)
_NO_GO_FILE = b"//go:build ignore\n\npackage ignore\n"
_GOPLS = Language(
    commands=(("gopls",),),
    how_to_install="Install Go, and then gopls: go install golang.org/x/tools/gopls@latest",
    section="gopls",
    # The other two spare work whose results nobody reads: style checks, and diagnostics pushed after each change.
    options={"pullDiagnostics": True, "staticcheck": False, "diagnosticsTrigger": "Save"},
    env={"GOPROXY": "off", "GONOPROXY": "none", "GOTOOLCHAIN": "local"},
    # A file's #cgo line gives flags to the C compiler, and some of those make it run the project's programs.
    env_until_trusted={"CGO_ENABLED": "0"},
    also_left_out='For an agent, files that import "C" are left out until the user has run `editd trust`.',
    keywords=_words(
        "break case chan const continue default defer else fallthrough for func go goto if import interface map "
        "package range return select struct switch type var"
    ),
    name_marks="",
    as_deleted=_NO_GO_FILE,
    as_uncreated=_NO_GO_FILE,
    checks_closed_files=True,
    imports="go",
    not_in_project="no package metadata",
    manifests=("go.mod", "go.work"),
    readiness="waits",
    resolves_every_name=True,
    links_overrides=True,
)
_RUST_ANALYZER = Language(
    commands=(("rust-analyzer",),),
    how_to_install="Install it with: rustup component add rust-analyzer rust-src",
    may_be_stub=True,
    section="rust-analyzer",
    # `cargo check` sees only the disk, and its results are only pushed. Unresolved names count as experimental.
    options={
        "checkOnSave": False,
        "cachePriming": {"enable": False},
        "diagnostics": {"experimental": {"enable": True}},
    },
    env={"CARGO_NET_OFFLINE": "true"},
    keywords=_words(
        "as async await break const continue crate dyn else enum extern false fn for if impl in let loop match mod "
        "move mut pub ref return self Self static struct super trait true type unsafe use where while"
    ),
    name_marks="",
    not_in_project="unlinked-file",
    inactive="diagnostics",
    caveat="rust-analyzer finds only some of the compiler's errors, and none of borrowing. `cargo check` finds all.",
    readiness="status",
    resolves_every_name=True,
    links_overrides=True,
)
_CLANGD = Language(
    # Every file that matters is opened, so its index, which it would write into the project, is not needed.
    commands=(
        (
            *("clangd", "--background-index=false", "--use-dirty-headers", "--clang-tidy=false"),
            *("--limit-references=0", "--rename-file-limit=0"),
        ),
    ),
    how_to_install="Install clangd 14 or later with your system's package manager.",
    name_marks="",
    as_deleted=b'#error "This file has been deleted."\n',
    options={"fallbackFlags": ["-ferror-limit=0"]},
    imports="include",
    not_in_project="fatal_too_many_errors",  # It has given up on the rest of the file.
    inactive="tokens",
    readiness="waits",
    only_pushes=True,
    resolves_every_name=True,
)
_EXTENSIONS = {
    _TY: "py pyi",
    _TSC: "ts tsx mts cts js jsx mjs cjs",
    _GOPLS: "go",
    _RUST_ANALYZER: "rs",
    _CLANGD: "c h cc cpp cxx hh hpp hxx",
}
_BUILT_IN = {extension: language for language, extensions in _EXTENSIONS.items() for extension in extensions.split()}
_BY_PROGRAM = {command[0]: language for language in (*_EXTENSIONS, _PYRIGHT) for command in language.commands}
_BY_PROGRAM["basedpyright-langserver"] = _PYRIGHT


class Catalog:
    """The user's `[servers]`, and after them the built-in ones. Globs that name one command share one server."""

    def __init__(self, chosen: settings.Servers) -> None:
        self._is_enabled = chosen.enabled
        languages = {command: _configured(command) for command in chosen.commands.values()}
        self._globs: list[tuple[Glob, Language]] = []
        self._mistakes = ""
        for pattern, command in chosen.commands.items():
            try:
                self._globs.append((Glob(pattern, any_depth=True), languages[command]))
            except Refusal as refusal:
                self._mistakes += f" A key there is unusable: {refusal.message}"

    def language_of(self, real: str, root: str) -> Language | None:
        if not self._is_enabled:
            return None
        configured = (language for pattern, language in self._globs if pattern.lists(real.removeprefix(root)))
        return next(configured, None) or _BUILT_IN.get(_extension(real))

    def may_serve(self, real: str) -> bool:
        """As `language_of`, for a file whose workspace is not known."""
        return self._is_enabled and (bool(self._globs) or _extension(real) in _BUILT_IN)

    def why_none(self, name: str) -> str:
        if not self._is_enabled:
            return "Language servers are turned off: see `enabled` under [servers] in editd's settings."
        advice = "Install one, and name it under [servers] in editd's settings."
        return f"No language server is known for {name}. {advice}{self._mistakes}"


def installed(language: Language, folders: list[str], path: str) -> Iterator[Command]:
    """The language's servers that are installed, the preferred one first."""
    places = f"{path}:{sysconfig.get_path('scripts')}"  # The last is where editd[python] puts ty.
    yield from (one for one in programs.installed(language.commands, folders, places) if not _is_old_typescript(one[0]))
    if language.fallback:
        yield from installed(language.fallback, folders, path)


def find_launch(language: Language, real: str, root: str, caller: trust.Caller) -> tuple[Language, Launch] | None:
    """Which server to start for the file `real`, and how, if one is installed. Call it in a thread.

    It raises Untrusted if none may run.
    """
    folders = programs.folders_above(real, root)
    if not (command := trust.first_allowed(installed(language, folders, caller.path), folders, caller)):
        return None
    program = code_loading.name_of(command[0])
    if language.fallback and program == language.fallback.name:
        language = language.fallback
    is_barred = caller.is_barred_from(root)
    env = {**caller.environment(), **language.env, **(language.env_until_trusted if is_barred else {})}
    pythons = (f"{root}/{python}" for python in code_loading.PROJECT_PYTHONS)
    if program == _PYRIGHT.name and not is_barred:  # It takes the first Python on PATH.
        env["PATH"] = ":".join([*map(os.path.dirname, filter(os.path.isfile, pythons)), env["PATH"]])
    launch = Launch(command, root, env)
    return None if language.may_be_stub and _is_stub(launch) else (language, launch)


def packages_stamp(language: Language, root: str) -> dict[str, int]:
    """Differs once packages have been installed or removed."""
    stamp = {}
    for pattern in language.packages:
        for name in glob.glob(pattern, root_dir=root):
            with contextlib.suppress(OSError):
                stamp[name] = os.stat(f"{root}/{name}").st_mtime_ns
    return stamp


def _configured(command: tuple[str, ...]) -> Language:
    """A built-in server keeps its options when the user gives its path, and its arguments unless they give some."""
    if not (known := _BY_PROGRAM.get(code_loading.name_of(command[0]))):
        return Language((command,), overlooks_opening=True)
    arguments = command[1:] or known.commands[0][1:]
    return replace(known, commands=((command[0], *arguments),), fallback=None, how_to_install=Language.how_to_install)


def _extension(real: str) -> str:
    return os.path.splitext(real)[1][1:].lower()


def _is_stub(launch: Launch) -> bool:
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        command = (launch.command[0], "--version")
        done = subprocess.run(command, input=b"", capture_output=True, cwd=launch.folder, env=launch.env, timeout=2)
        return done.returncode != 0
    return False


def _is_old_typescript(program: str) -> bool:
    """Before version 7, tsc has no --lsp. npm links to the package's own script, and pnpm writes one beside it."""
    if os.path.basename(program) != "tsc":
        return False
    for package in (f"{os.path.dirname(os.path.realpath(program))}/..", f"{os.path.dirname(program)}/../typescript"):
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            if os.path.isfile(manifest := f"{package}/package.json"):
                with open(manifest, "rb") as file:
                    about = json.load(file)
                return about["name"] == "typescript" and int(about["version"].partition(".")[0]) < 7
    return False
