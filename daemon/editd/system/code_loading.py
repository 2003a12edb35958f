"""What each formatter and language server runs of a project's, besides reading its files.

`_PROGRAMS` has every built-in one, and well-known ones that settings may name. Any other is the person's choice, and
`trust` looks only at what it is told to run. docs/trust.md has the same table in words.
"""

import json
import os
import re
import tomllib
from collections.abc import Callable, Sequence
from typing import NamedTuple

_MAX_BYTES = 1 << 20
_PRETTIER_CONFIG = re.compile(r"\.prettierrc(?:\.\w+)?|prettier\.config\.\w+|package\.(?:json|yaml)")
_PRETTIER_DATA = (".prettierrc", ".json", ".json5", ".yaml", ".yml", ".toml")
# A parser could be a module's path before prettier 3. An escape could spell either word.
_PRETTIER_MODULE = re.compile(r"""plugin|parser["']?\s*[:=]\s*["']?[\w-]*[./@]|\\[ux]""")
_LEADING_COMMENTS = re.compile(r"\A(?:\s|//[ -~]*\n)*")
_RUST_TOOLCHAIN_PATH = re.compile(r"(?m)^[^#\n]*(?:\bpath\b|/|\\)")
PROJECT_PYTHONS = (".venv/bin/python", ".venv/bin/python3", "venv/bin/python", "venv/bin/python3")


class _Program(NamedTuple):
    always: str = ""  # What it runs in any project.
    config: Callable[[str], str | None] | None = None  # Finds a file in a folder that makes it run the project's code.
    options: tuple[str, ...] = ()  # Those that make it do so.
    starts: tuple[str, ...] = ()  # Other programs: names on PATH, or paths from the root.


def _prettier_config(folder: str) -> str | None:
    try:
        names = sorted(filter(_PRETTIER_CONFIG.fullmatch, os.listdir(folder)))
    except OSError:
        return folder
    return next((f"{folder}/{name}" for name in names if not _is_plain_prettier_config(folder, name)), None)


def _is_plain_prettier_config(folder: str, name: str) -> bool:
    """Whether it is a table of options that names no module. A string in the table's place is a module's name."""
    import yaml

    if not name.endswith(_PRETTIER_DATA):
        return not name.endswith(("js", "ts"))
    try:
        text = _text(f"{folder}/{name}")
        if name.endswith(".json5"):  # No parser is at hand, so its text is judged.
            return _LEADING_COMMENTS.sub("", text).startswith("{") and not _PRETTIER_MODULE.search(text)
        if name.endswith(".toml"):
            options = tomllib.loads(text)
        else:
            options = json.loads(text) if name.endswith(".json") else yaml.safe_load(text.expandtabs())
        own = options.get("prettier") if name.startswith("package.") else options
        return isinstance(own, dict | None) and not _names_module(own, set())
    except (OSError, ValueError, AttributeError, RecursionError, yaml.YAMLError):
        return False


def _names_module(value: object, seen: set[int]) -> bool:
    """`seen` keeps YAML's aliases from being walked more than once."""
    if not isinstance(value, dict | list) or id(value) in seen:
        return False
    seen.add(id(value))
    if isinstance(value, list):
        return any(_names_module(one, seen) for one in value)
    return any(
        (one and _PRETTIER_MODULE.search(f"{key}: {one if isinstance(one, str) else ''}")) or _names_module(one, seen)
        for key, one in value.items()
    )


def _holding(pattern: re.Pattern[str], *names: str) -> Callable[[str], str | None]:
    def find(folder: str) -> str | None:
        for file in (f"{folder}/{name}" for name in names):
            try:
                if pattern.search(_text(file)):
                    return file
            except (OSError, ValueError):
                return file
        return None

    return find


def _text(file: str) -> str:
    if not os.path.lexists(file):
        return ""
    if not os.path.isfile(file) or os.path.getsize(file) > _MAX_BYTES:
        raise ValueError
    with open(file, encoding="utf-8-sig") as opened:
        return opened.read()


_NOTHING = _Program()
_RUNNER = _Program(always="the project's packages or scripts")
_PROGRAMS = {
    # Their configuration is data, and they have no plugins.
    **dict.fromkeys(("ruff", "black", "gofmt", "clang-format", "stylua", "shfmt"), _NOTHING),
    # A config may be a script, the name of a shared one, or name plugins.
    "prettier": _Program(config=_prettier_config, options=("--plugin", "--config=", "--config ")),
    # It is usually rustup's proxy, and a toolchain file may give the path of the toolchain to run.
    "rustfmt": _Program(config=_holding(_RUST_TOOLCHAIN_PATH, "rust-toolchain", "rust-toolchain.toml")),
    "ty": _NOTHING,  # It reads a virtual environment without starting its Python, and editd forbids it to start uv.
    # Only if it is told to does it run the content mappers that a tsconfig.json names.
    **dict.fromkeys(("tsc", "tsgo"), _Program(options=("--runExternalCode", "--loadExternalPlugins"))),
    "gopls": _Program(starts=("go",)),  # editd pins the toolchain, and turns cgo off until there is trust.
    "clangd": _Program(options=("--query-driver",)),  # Only with that does it run the compiler that a project names.
    # It asks Python for its search paths, and Python runs the .pth files of its environment.
    "pyright-langserver": _Program(starts=(*PROJECT_PYTHONS, "python3", "python")),
    # Even with the first two turned off, .cargo/config.toml can name any program as the compiler.
    "rust-analyzer": _Program(always="the project's build scripts, macros and toolchain", starts=("cargo", "rustc")),
    # The rest are not built in.
    **dict.fromkeys(("basedpyright-langserver", "pyrefly", "pylsp"), _Program(always="the project's Python")),
    **dict.fromkeys(("typescript-language-server", "vtsls"), _Program(always="the project's TypeScript and plugins")),
    **dict.fromkeys(("eslint", "eslint_d", "prettierd", "stylelint", "rubocop", "php-cs-fixer"), _RUNNER),
    **dict.fromkeys(("svelteserver", "vue-language-server", "ruby-lsp", "jdtls", "metals"), _RUNNER),
    **dict.fromkeys(("npx", "npm", "pnpm", "yarn", "bunx", "uv", "poetry", "pdm", "pipenv", "hatch"), _RUNNER),
    **dict.fromkeys(("bundle", "mix", "cargo", "make", "just", "gradle", "mvn", "dotnet", "pre-commit"), _RUNNER),
}
# Version managers stand in for any program. Volta's prefers the project's copy, and asdf's runs a `path:` version.
_VOLTA = "volta-shim"
_SHIM = _Program(config=_holding(re.compile(r"\bpath:"), ".tool-versions"))


def is_known(file: str) -> bool:
    return name_of(file) in _PROGRAMS or name_of(os.path.realpath(file)) in _PROGRAMS


def started_by(file: str) -> Sequence[str]:
    return _known(file).starts


def loaded_by(file: str, arguments: Sequence[str], folders: Sequence[str]) -> str | None:
    """The project's code that the program would run, as a path or in words. It looks for its config in `folders`."""
    real, given = os.path.realpath(file), " ".join(arguments)
    program = _RUNNER if os.path.basename(real) == _VOLTA else _known(file)
    if option := next((option for option in program.options if option in given), None):
        return f"what its option {option.rstrip('= ')} names"
    finders = [one.config for one in (program, _SHIM if "/shims/" in file else _NOTHING) if one.config]
    return program.always or next((found for find in finders for folder in folders if (found := find(folder))), None)


def name_of(file: str) -> str:
    """Without a version or a script's extension, as in clangd-18 and prettier.cjs."""
    return re.sub(r"(?:-[\d.]+|\.[cm]?js)$", "", os.path.basename(file))


def _known(file: str) -> _Program:
    return _PROGRAMS.get(name_of(file)) or _PROGRAMS.get(name_of(os.path.realpath(file)), _NOTHING)
