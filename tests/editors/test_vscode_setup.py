"""`editd setup vscode` and its `--remove`, with VS Code's own command."""

import subprocess

import pytest

from editors.programs import program
from editors.vscode import offline_environment, run_setup

pytestmark = [pytest.mark.editors, pytest.mark.timeout(400)]


def test_the_extension_can_be_removed_and_installed_again(own_daemon, installed_editd):
    def extensions_after_setup(*options):
        run_setup(own_daemon, installed_editd, *options)
        command = [program("code-server"), "--list-extensions"]
        return subprocess.check_output(command, env=offline_environment(own_daemon), text=True).split()

    assert "editd.editd" in extensions_after_setup()
    assert "editd.editd" not in extensions_after_setup("--remove")
    assert "editd.editd" not in extensions_after_setup("--remove")
    assert "editd.editd" in extensions_after_setup()
