"""The `rescued` folder: what a save cannot put back, because someone has since put something else in its place."""

import logging
import os
import shutil

log = logging.getLogger(__name__)


def keep_text(real: str, old: bytes, rescued: str) -> None:
    copy = _place_for(real, rescued)
    with open(os.open(copy, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(old)
        file.flush()
        os.fsync(file.fileno())
    _tell(real, copy)


def keep_entry(real: str, temporary: str, rescued: str) -> None:
    """Takes in the file or folder that belongs at `real`, and is at `temporary`."""
    _tell(real, shutil.move(temporary, _place_for(real, rescued)))


def _place_for(real: str, rescued: str) -> str:
    os.makedirs(rescued, 0o700, exist_ok=True)
    return os.path.join(rescued, f"{os.urandom(4).hex()}-{os.path.basename(real)[-50:]}")


def _tell(real: str, copy: str) -> None:
    log.warning("%s was changed after an interrupted save, and is left as it is. Its old version is %s.", real, copy)
