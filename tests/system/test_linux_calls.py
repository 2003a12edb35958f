"""Import rules cannot see the Linux calls that Python's own modules offer, so this reads the source for them."""

import re
from pathlib import Path

import editd

LINUX_ONLY = re.compile(
    r"""["']/(proc|sys)/|\bos\.(O_(PATH|TMPFILE|NOATIME)|\w+xattr|pidfd_open|memfd_create|eventfd|copy_file_range)\b"""
    r"|\bF_[GS]ET(LEASE|SIG)\b|\bSO_PEERCRED\b|\bselect\.epoll\b"
)


def test_only_one_folder_of_the_daemon_calls_linux():
    top = Path(editd.__file__).parent
    folders = {file.parent for file in top.rglob("*.py") if LINUX_ONLY.search(file.read_text())}
    assert folders - {top / "core/shell"} == {top / "system/linux"}  # That one only meets such paths in commands.
