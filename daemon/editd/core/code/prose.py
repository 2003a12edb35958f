"""What is not code: files of prose, data and configuration, and the comments and strings within code."""

from collections.abc import Iterable

from editd.core.code import grammars

_PROSE = "md markdown mdx mdc rst adoc asciidoc org txt text tex bib rtf pdf log po pot patch diff 1 5 7 8"
_DATA = (
    "json jsonc json5 jsonl ndjson geojson csv tsv xml xsd plist lock lockb sum snap golden map db sqlite parquet bin "
    "png jpg jpeg gif webp avif ico bmp svg woff woff2 ttf otf mp3 mp4 wav zip gz tar pem crt key pub "
    "tgz bz2 xz zst jar whl wasm docx xlsx pptx ods pkl pickle npy npz h5 avro arrow sqlite3 dat eot tiff ogg webm mov "
    "resx strings xlf xliff arb har ics webmanifest"
)
_CONFIGURATION = (
    "yaml yml toml ini cfg conf config properties env mod work in example sample service typed csproj sln props "
    "tfvars local dist neon editorconfig gitignore dockerignore code-workspace"
)
_EXTENSIONS = frozenset(f"{_PROSE} {_DATA} {_CONFIGURATION}".split())
_NAMES = frozenset(
    "readme license licence copying notice authors contributors changelog changes history news todo version "  # noqa: SIM905
    "codeowners makefile justfile dockerfile containerfile procfile pipfile gemfile rust-toolchain "
    "owners maintainers contributing notes thanks brewfile caddyfile".split()
)
_NOT_CODE = ("comment", "string", "heredoc", "regex", "jsx_text")  # Parts of the names that grammars give such nodes.
_PARSE_S = 2


def is_code_file(name: str) -> bool:
    """By its name or path. A kind of file that editd does not know counts as code."""
    base = name.rpartition("/")[2].lower()
    stem, dot, extension = base.lstrip(".").rpartition(".")
    if base.startswith(".") and (not dot or stem.partition(".")[0] == "env"):
        return False
    if not dot or stem in ("dockerfile", "containerfile"):
        return not (dot or base in _NAMES or base.partition("-")[0] in ("license", "licence"))
    return extension not in _EXTENSIONS


def in_code(name: str, body: bytes, offsets: Iterable[int]) -> list[int]:
    """Those offsets that are in no comment or string. Without a grammar, that is all of them."""
    if not (offsets := list(offsets)) or not is_code_file(name):
        return []
    language = grammars.language_of(name, body)
    if language in (None, "notebook") or not (tree := grammars.parse(str(language), body, _PARSE_S)):
        return offsets
    nodes = ((at, tree.root_node.named_descendant_for_byte_range(at, at + 1)) for at in offsets)
    return [at for at, node in nodes if not (node and any(part in node.type for part in _NOT_CODE))]
