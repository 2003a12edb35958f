import pytest

from support.daemon import Daemon
from support.wheel import install_wheel


@pytest.fixture(scope="session")
def installed_editd(tmp_path_factory):
    """The command of an installation from a wheel, which has to bring the plugins along."""
    folder = tmp_path_factory.mktemp("wheel")
    return install_wheel(folder, Daemon(folder).env) / "bin/editd"
