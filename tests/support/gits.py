"""The gits that the fixture `each_git` goes through. Debian's is too old for reftable."""

import os
from pathlib import Path

import pytest

NEWEST = Path(__file__).resolve().parents[2] / ".tools/git/alone"
KINDS = ("system-files", "newest-files", "newest-reftable")


def variables(kind):
    """What makes `git` that one, and gives new repositories that format."""
    which, ref_format = kind.split("-")
    if which == "newest" and not (NEWEST / "git").exists():
        advice = "the newest git is missing: run scripts/install-git"
        pytest.fail(advice) if os.environ.get("CI") else pytest.skip(advice)
    path = f"{NEWEST}:{os.environ['PATH']}" if which == "newest" else os.environ["PATH"]
    return {"PATH": path, "GIT_DEFAULT_REF_FORMAT": ref_format}
