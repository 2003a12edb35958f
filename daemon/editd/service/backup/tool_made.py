"""What tools make again, by its usual names. Its removal is no loss."""

import os
import re
from collections.abc import Container
from fnmatch import translate
from itertools import takewhile

from editd.system import subtree

_FOLDERS = """
    node_modules bower_components .pnpm-store __pycache__ .venv venv .tox .nox .eggs *.egg-info .*_cache .hypothesis
    .ipynb_checkpoints .next .nuxt .svelte-kit .turbo .parcel-cache .vite .angular .astro .docusaurus .cache .gradle
    .dart_tool .zig-cache .stack-work CMakeFiles coverage htmlcov .nyc_output"""
_FOLDERS_IF_IGNORED = "target build _build dist out obj cmake-build-* zig-out"
_FILES = """
    *.pyc *.pyo *.o *.class *.gcda *.gcno *.log *.swp *.swo *.swx .#* *.tsbuildinfo *-wal *-shm *-journal *.pid
    .coverage .coverage.* coverage.xml .eslintcache .DS_Store Thumbs.db"""
_MARKERS = ("CACHEDIR.TAG", "pyvenv.cfg")  # A folder that holds one of these is a tool's, whatever its name.

_is_folder_name, _is_ignored_folder_name, is_file_name = (
    re.compile("|".join(map(translate, names.split()))).match for names in (_FOLDERS, _FOLDERS_IF_IGNORED, _FILES)
)


def is_tool_made(root: str, real: str, is_folder: bool, ignored: Container[str] = ()) -> bool:
    """Whether tools make this file or folder of a workspace again, or one that it lies in. Those are `ignored`."""
    if not is_folder and is_file_name(os.path.basename(real)):
        return True
    above = subtree.and_above(real if is_folder else os.path.dirname(real))
    folders = list(takewhile(lambda folder: len(folder) > len(root), above))
    names = ((os.path.basename(folder), folder in ignored) for folder in folders)
    if any(_is_folder_name(name) or (is_ignored and _is_ignored_folder_name(name)) for name, is_ignored in names):
        return True
    # A tool's folder may hold the very rule that ignores what is in it.
    return any(os.path.exists(f"{folder}/{marker}") for folder in folders for marker in _MARKERS)
