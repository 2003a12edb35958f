"""Long output on a terminal."""

import os
import shutil
import signal
import subprocess
from collections.abc import Callable

from editd_client.cli.grammar import Values
from editd_client.cli.streams import as_bytes, out


def printer(values: Values) -> Callable[[str], None]:
    """Takes --no-pager out of `values`, and returns the function that prints the command's result."""
    return out if values.pop("no_pager", False) or not os.isatty(1) else _page


def _page(text: str) -> None:
    pager = os.environ.get("EDITD_PAGER", os.environ.get("PAGER", "less")).strip()
    if not text or not pager or not shutil.which(pager.split()[0]):
        out(text)
        return
    # LESS as git sets it: quit if one screen is enough, pass colour through, leave the text on the screen.
    with subprocess.Popen(pager, shell=True, stdin=subprocess.PIPE, env={"LESS": "FRX", **os.environ}) as process:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the pager's, for as long as it has the terminal.
        process.communicate(as_bytes(text))
