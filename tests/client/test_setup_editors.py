"""`editd setup nvim` and `editd setup vscode`. tests/editors runs what they install, from a wheel."""

import json
import zipfile

import pytest

from support.daemon import EDITD


@pytest.fixture
def editd(own_daemon, work):
    def run(*words, code=0):
        done = own_daemon.cli(*words, cwd=work.root, env={"PATH": str(work.root)})
        assert done.returncode == code, done.stderr
        return (done.stdout + done.stderr).decode()

    return run


@pytest.fixture
def folder(own_daemon):
    return own_daemon.home / ".local/share/nvim/site/pack/editd/start/editd"


def test_the_neovim_plugin_is_installed_renewed_and_removed(editd, folder):
    assert "would install" in editd("setup", "nvim", "--dry-run") and not folder.exists()
    editd("setup", "nvim")
    assert "already" in editd("setup", "nvim")
    (folder / "lua/editd/old.lua").touch()
    assert "Run: editd setup nvim" in editd("doctor")
    editd("setup", "nvim")
    assert (folder / "lua/editd/init.lua").exists() and not (folder / "lua/editd/old.lua").exists()
    editd("setup", "nvim", "--remove")
    assert [path.name for path in folder.parents[1].rglob("*")] == ["start"]


@pytest.mark.parametrize("options", [(), ("--remove",)])
def test_a_folder_of_the_persons_own_is_left_alone(editd, folder, options):
    folder.mkdir(parents=True)
    (folder / "mine.lua").touch()
    assert "left untouched" in editd("setup", "nvim", *options, code=1)
    assert [path.name for path in folder.iterdir()] == ["mine.lua"]


def test_without_vs_codes_command_the_package_is_left_to_install_by_hand(editd, own_daemon):
    package = own_daemon.home / ".local/share/editd/editd.vsix"
    assert str(package) in editd("setup", "vscode", code=1)
    with zipfile.ZipFile(package) as archive:
        about = json.loads(archive.read("extension/package.json"))
        assert "extension/" + about["main"].removeprefix("./") in archive.namelist()
    assert about["contributes"]["configuration"]["properties"]["editd.command"]["default"] == EDITD


def test_a_failure_of_vs_codes_command_is_shown(editd, work):
    work.put("code", "#!/bin/sh\necho too old >&2; exit 1").chmod(0o755)
    assert "too old" in editd("setup", "vscode", code=1)
