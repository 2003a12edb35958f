import contextlib

import pytest

from hooks.fakes import Claude, Codex, Gemini


@pytest.fixture
def start(daemon, work):
    """Starts a fake host in a git repository. It ends with the test."""
    work.git("init", "-q")
    with contextlib.ExitStack() as stack:

        def run(kind, folder=".", daemon=daemon):
            host = kind(daemon, (work.root / folder).resolve())
            stack.callback(host.quit)
            return host

        yield run


@pytest.fixture(params=[Claude, Codex, Gemini], ids=lambda kind: kind.name)
def agent(request, start):
    return start(request.param)


@pytest.fixture
def claude(start):
    return start(Claude)


@pytest.fixture
def codex(start):
    return start(Codex)
