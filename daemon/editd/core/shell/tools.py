"""Formatters, linters and package managers."""

import posixpath
from collections.abc import Sequence

from editd.core.find.globs import Glob, is_glob, split_glob
from editd.core.shell.call import Call, Found, Program
from editd.core.shell.disk import Entry, NotUnderstood
from editd.core.shell.reading import Area, Effect
from editd.core.shell.words import is_known

_PYTHON = (".py", ".pyi", ".pyw", ".ipynb")
_SCRIPTS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue")
_PRETTIER = (
    *_SCRIPTS,
    ".json",
    ".jsonc",
    ".json5",
    ".css",
    ".scss",
    ".less",
    ".html",
    ".md",
    ".mdx",
    ".yaml",
    ".yml",
    ".graphql",
)
_RUFF = (
    "q|quiet v|verbose s|silent n|no-cache isolated preview no-preview line-length= target-version= output-format= "
    "diff force-exclude respect-gitignore exclude= extend-exclude= "
)
# The manifest, the lock file, and the subcommands that change the manifest, and that change only the lock file.
_MANAGERS = {
    "npm": ("package.json", "package-lock.json", "install i add uninstall remove rm un version", "update up dedupe"),
    "pnpm": ("package.json", "pnpm-lock.yaml", "install i add remove rm update up", "dedupe"),
    "yarn": ("package.json", "yarn.lock", "add remove upgrade up", "install"),
    "bun": ("package.json", "bun.lock", "install i add remove rm update", ""),
    "uv": ("pyproject.toml", "uv.lock", "add remove", "lock sync"),
    "poetry": ("pyproject.toml", "poetry.lock", "add remove", "lock update install"),
    "cargo": ("Cargo.toml", "Cargo.lock", "add remove rm", "update generate-lockfile"),
}
_MANAGER_OPTIONS = (
    "D|save-dev|dev E|save-exact S|save P|save-prod O|save-optional offline prefer-offline no-audit no-fund silent "
    "q|quiet f|force legacy-peer-deps ignore-scripts package-lock-only no-git-tag-version U|upgrade all-extras no-sync "
    "group= extra= F|features="
)


def _formats(
    call: Call,
    words: Sequence[str],
    extensions: tuple[str, ...],
    effect: Effect = Effect.FORMAT,
    *,
    is_exact: bool = True,
) -> None:
    """A file is named whatever its extension. A scope that is not exact, as when options exclude, names none."""
    effect = effect if is_exact else Effect.POSSIBLE
    for word in words:
        if isinstance(word, Found):
            for area in word.areas(False):
                call.add(area, effect, is_named=False)
            for area in word.areas(True):
                call.add(area, Effect.POSSIBLE)
        elif is_known(word) and call.is_folder(word):
            call.add(Area(call.path(word), True, lambda name: name.endswith(extensions)), effect, is_named=False)
        elif word != "-":
            call.writes([word], effect)


def _nearest(call: Call, name: str) -> str:
    """The folder, from the call's upwards, that has that file. If none has, the call's own."""
    folder = start = call.path(".")
    while call.forecast.entry(posixpath.join(folder, name)) is Entry.MISSING:
        if folder == "/":
            return start
        folder = posixpath.dirname(folder)
    return folder


def _keeps_cache(call: Call, name: str) -> None:
    """It lies beside whichever configuration file applies."""
    folder = call.path(".")
    area = Area(call.forecast.disk.top(folder) or folder, True, lambda path: name in path.split("/"))
    call.add(area, Effect.POSSIBLE)


def _ruff(call: Call) -> None:
    subcommand, call = call.subcommand()
    if subcommand == "format":
        options = call.options(_RUFF + "check")
        if not options.has("check", "diff"):
            _formats(
                call,
                options.operands or ["."],
                (*_PYTHON, ".md"),
                is_exact=not options.has("exclude", "extend-exclude"),
            )
    elif subcommand == "check":
        options = call.options(
            _RUFF + "fix no-fix fix-only unsafe-fixes show-fixes statistics e|exit-zero select= ignore= extend-select="
        )
        if not options.has("no-fix", "diff"):  # The project's settings can turn fixing on.
            is_exact = options.has("fix", "fix-only") and not options.has("exclude", "extend-exclude")
            _formats(call, options.operands or ["."], _PYTHON, Effect.EDIT, is_exact=is_exact)
    else:
        raise NotUnderstood
    if not options.has("no-cache"):
        _keeps_cache(call, ".ruff_cache")


def _black(call: Call) -> None:
    options = call.options("q|quiet v|verbose check diff l|line-length= t|target-version= S|skip-string-normalization")
    if not options.has("check", "diff"):
        _formats(call, options.operands, _PYTHON)


def _isort(call: Call) -> None:
    options = call.options("q|quiet c|check|check-only diff profile= l|line-length=")
    if not options.has("check-only", "diff"):
        _formats(call, options.operands, (*_PYTHON, ".pyx", ".pxd"), Effect.EDIT)


def _prettier(call: Call) -> None:
    options = call.options(
        "w|write c|check l|list-different u|ignore-unknown log-level= single-quote no-semi use-tabs tab-width= "
        "print-width= trailing-comma= no-config no-error-on-unmatched-pattern"
    )
    words = options.operands if options.has("write") else []
    if any(word.startswith("!") or "(" in word for word in words):
        raise NotUnderstood
    for word in words:
        if is_glob(word) and call.forecast.entry(call.path(word)) is Entry.MISSING:
            folder, pattern = split_glob(word)
            call.add(Area(call.path(folder or "."), True, Glob(pattern).lists), Effect.FORMAT, is_named=False)
            continue
        _formats(call, [word], _PRETTIER)
        if is_known(word) and call.is_folder(word):  # It knows hundreds of rarer names, and plugins add more.
            call.add(Area(call.path(word), True, _may_be_prettiers), Effect.POSSIBLE)


def _may_be_prettiers(path: str) -> bool:
    return not path.endswith((*_PYTHON, ".txt", ".go", ".rs", ".c", ".h", ".cpp", ".log"))


def _eslint(call: Call) -> None:
    call.may_write_anything()  # Its configuration is a program.
    options = call.options("fix quiet cache max-warnings= ext= c|config= f|format=")
    if options.has("fix"):
        _formats(call, [word for word in options.operands or ["."] if not is_glob(word)], _SCRIPTS, Effect.EDIT)


def _gofmt(call: Call) -> None:
    options = call.options("w l s d e", stops=True)
    if options.has("w"):
        _formats(call, options.operands, (".go",))


def _clang_format(call: Call) -> None:
    options = call.options("i n|dry-run Werror style=")
    if options.has("i") and not options.has("dry-run"):
        _formats(call, options.operands, ())


def _go(call: Call) -> None:
    subcommand, call = call.subcommand()
    words = call.options("u").operands
    if subcommand == "fmt":
        for word in words or ["."]:
            folder = word.removesuffix("/...")
            if not folder.startswith("."):
                raise NotUnderstood
            _formats(call, [folder], (".go",), is_exact=folder != word)
    elif subcommand == "get" or (subcommand, words) == ("mod", ["tidy"]):
        for name in ("go.mod", "go.sum"):
            call.add(Area(posixpath.join(_nearest(call, "go.mod"), name)), Effect.EDIT, is_named=False)
    elif subcommand != "version":
        raise NotUnderstood


def manages_packages(call: Call) -> None:
    """Packages bring scripts, which may write anything."""
    manifest, lock, changing, locking = _MANAGERS[call.program]
    call.may_write_anything()
    subcommand, call = call.subcommand()
    if (call.program, subcommand) == ("cargo", "fmt"):
        if not call.options("all check").has("check"):
            _formats(call, [_nearest(call, manifest)], (".rs",))
        return
    packages = call.options(_MANAGER_OPTIONS).operands
    if subcommand in changing.split() and (packages or subcommand in ("update", "up", "upgrade")):
        names = [manifest, lock]
    elif subcommand in (*locking.split(), "install", "i") and (call.program, subcommand) != ("cargo", "install"):
        names = [lock]
    elif (call.program, subcommand, packages[:1]) in (("npm", "pkg", ["set"]), ("npm", "pkg", ["delete"])):
        names = [manifest]
    else:
        return
    for name in names:
        call.add(Area(call.path(posixpath.join(_nearest(call, manifest), name))), Effect.EDIT, is_named=False)


PROGRAMS: dict[str, Program] = {
    **dict.fromkeys(_MANAGERS, manages_packages),
    "black": _black,
    "clang-format": _clang_format,
    "eslint": _eslint,
    "go": _go,
    "gofmt": _gofmt,
    "goimports": _gofmt,
    "isort": _isort,
    "prettier": _prettier,
    "ruff": _ruff,
}
