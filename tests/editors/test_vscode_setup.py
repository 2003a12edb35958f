"""`editd setup vscode` and its `--remove`, with VS Code's own command."""

import subprocess

import pytest

from editors.programs import environment, program
from editors.vscode import only_code_server

pytestmark = [pytest.mark.editors, pytest.mark.timeout(400)]


def test_the_extension_can_be_removed_and_installed_again(own_daemon, installed_editd):
    env = {**environment(own_daemon), "EXTENSIONS_GALLERY": "{}", "PATH": only_code_server(own_daemon)}

    def extensions_after_setup(*options):
        subprocess.run([installed_editd, "setup", "vscode", *options], env=env, check=True)
        command = [program("code-server"), "--list-extensions"]
        return subprocess.check_output(command, env={**env, **environment(own_daemon)}, text=True).split()

    assert "editd.editd" in extensions_after_setup()
    assert "editd.editd" not in extensions_after_setup("--remove")
    assert "editd.editd" not in extensions_after_setup("--remove")
    assert "editd.editd" in extensions_after_setup()
