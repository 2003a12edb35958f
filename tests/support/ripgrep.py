"""The ripgrep that `scripts/install-ripgrep` installs."""

import os
from pathlib import Path

import pytest

BIN = Path(__file__).resolve().parents[2] / ".tools/ripgrep/bin"


def program():
    if not (BIN / "rg").exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("ripgrep is missing: run scripts/install-ripgrep")
    return str(BIN / "rg")
