"""How another program runs this installation of editd."""

import os
import shutil
import sys
import sysconfig

from editd.protocol import locations


def program() -> str:
    """The absolute path of the `editd` command. A symlink, as pipx and uv make, is kept: it outlives an upgrade."""
    if os.path.basename(sys.argv[0]) == "editd":
        return os.path.abspath(sys.argv[0])
    return os.path.join(sysconfig.get_path("scripts"), "editd")


def portable_program() -> str:
    """For a file that a team shares: the bare name, if PATH finds this very installation by it."""
    found = shutil.which("editd")
    return "editd" if found and os.path.realpath(found) == os.path.realpath(program()) else program()


def chosen_places() -> dict[str, str]:
    """The variables that move editd, if they are set. A relay or hook without them would start a second daemon."""
    places = {"EDITD_SOCKET": locations.socket_path(), "EDITD_STATE_DIR": locations.state_folder()}
    return {name: place for name, place in places.items() if os.environ.get(name)}
