"""`editd setup nvim` and `editd setup vscode`, which install the editors' plugins from the files in editd's package.

Neither needs a checkout or a build. `neovim` copies the plugin into a package folder. `vscode` packs the extension,
and hands it to VS Code's own command.
"""

import subprocess

from editd_client.cli.grammar import Values
from editd_client.cli.streams import say
from editd_client.plugins import neovim, vscode

EDITORS = {"nvim": neovim.set_up, "vscode": vscode.set_up}


def set_up(editor: str, values: Values, program: str) -> bool:
    """Returns whether it succeeded. `program` is the `editd` command with which the plugin is to start the daemon."""
    if values.get("project"):
        say(f"{editor}: a plugin is installed for the user, not for a project. Leave out --project.")
        return False
    try:
        return EDITORS[editor](values, program)
    except (OSError, subprocess.TimeoutExpired) as error:
        say(f"{editor}: {error}. Mend that, and try again.")
        return False
