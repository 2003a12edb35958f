"""Installs the Neovim plugin as a package, which Neovim loads at its start."""

import os
import re
import tempfile
from pathlib import Path

from editd_client.cli.grammar import Values
from editd_client.cli.streams import out, say
from editd_client.plugins.places import data_home, packaged

_LOADER = "plugin/editd.lua"
_LOADER_HEAD = "-- Written by `editd setup nvim`, which replaces this whole folder.\n"


def is_outdated(program: str) -> bool:
    """The installed plugin is a copy, which an upgrade of editd leaves behind."""
    return _is_ours(folder := _plugin_folder()) and _files_in(folder) != _plugin_files(program)


def set_up(values: Values, program: str) -> bool:
    folder, files = _plugin_folder(), {} if values.get("remove") else _plugin_files(program)
    if os.path.lexists(folder) and not _is_ours(folder):
        say(f"nvim: {folder} was not made by this command, and was left untouched. Move it away, and try again.")
        return False
    if _files_in(folder) == files:
        out(f"nvim: the plugin is {'already' if files else 'not'} in {folder}\n")
    elif values.get("dry_run"):
        out(f"nvim: would {'install the plugin in' if files else 'remove'} {folder}\n")
    else:
        _replace(folder, files)
        out(f"nvim: {'installed the plugin in' if files else 'removed'} {folder}\n")
        out("nvim: Restart Neovim for this to take effect.\n")
        if files and (folder.parents[4] / "lazy/lazy.nvim").exists():
            out(f"nvim: lazy.nvim loads only what it is told of. Add this to its plugins: {{ dir = {_lua(folder)} }}\n")
    return True


def _plugin_folder() -> Path:
    return data_home() / (os.environ.get("NVIM_APPNAME") or "nvim") / "site/pack/editd/start/editd"


def _is_ours(folder: Path) -> bool:
    loader = folder / _LOADER
    return not folder.is_symlink() and loader.is_file() and loader.read_bytes().startswith(_LOADER_HEAD.encode())


def _plugin_files(program: str) -> dict[str, bytes]:
    """The plugin, with its help's index and a loader that knows where this installation is."""
    files = packaged("nvim", "lua", "doc/editd.txt")
    tags = sorted(re.findall(rb"(?<=\s)\*([^\s*]+)\*(?=\s)", b" " + files["doc/editd.txt"]))
    files["doc/tags"] = b"".join(b"%s\teditd.txt\t/*%s*\n" % (tag, tag) for tag in tags)
    start = f'require("editd").setup({{ command = {_lua(program)} }})'
    files[_LOADER] = os.fsencode(f'{_LOADER_HEAD}if not require("editd").options then\n  {start}\nend\n')
    return files


def _lua(path: Path | str) -> str:
    return '"' + re.sub(r'["\\\x00-\x1f]', lambda found: f"\\{ord(found[0]):03}", str(path)) + '"'


def _replace(folder: Path, files: dict[str, bytes]) -> None:
    """The new folder is filled elsewhere, so that Neovim never finds half a plugin."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent.parent) as aside:
        for name, data in files.items():
            file = Path(aside, "new", name)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)
        if folder.exists():
            folder.rename(Path(aside, "old"))
        if files:
            Path(aside, "new").rename(folder)


def _files_in(folder: Path) -> dict[str, bytes]:
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}
