"""Replaces a relay's process with the `editd mcp` that is installed now.

The pid and stdio stay, so the host notices nothing. The relay's state crosses in a file without a name, whose
descriptor is in the environment. An exec cannot be taken back, so the command is first tried in a child: in the middle
of an upgrade it may be missing or broken.
"""

from __future__ import annotations

import os
import sys

from editd_client.link import PATIENCE_S

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_VARIABLE = "EDITD_RELAY_STATE"
_TRIAL = "trial"


def start_anew(state: dict[str, Any]) -> Exception:
    """Returns only if that fails, with the reason."""
    try:
        import pickle
        import subprocess
        import tempfile

        trial = {**os.environ, _VARIABLE: _TRIAL}
        tried = subprocess.run(sys.argv, env=trial, stdin=subprocess.DEVNULL, capture_output=True, timeout=PATIENCE_S)
        if tried.stdout != _TRIAL.encode():
            raise OSError(f"{sys.argv[0]} does not start")
        with tempfile.TemporaryFile() as file:
            pickle.dump(state, file, protocol=4)
            file.seek(0)
            os.set_inheritable(file.fileno(), True)
            os.execvpe(sys.argv[0], sys.argv, {**os.environ, _VARIABLE: str(file.fileno())})
    except Exception as error:
        return OSError(f"editd cannot reconnect ({error}). If it is being upgraded, try again. Or restart this host.")


def inherited() -> dict[str, Any] | None:
    """The state of the relay that this process was before, if it was one. A trial ends here."""
    if (descriptor := os.environ.pop(_VARIABLE, None)) is None:
        return None
    if descriptor == _TRIAL:
        os.write(1, _TRIAL.encode())
        sys.exit()
    import pickle

    with open(int(descriptor), "rb") as file:
        state: dict[str, Any] = pickle.load(file)
    return state
