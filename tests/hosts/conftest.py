import contextlib

import pytest

from hosts.rig.hosts import HOSTS
from hosts.rig.sandbox import Sandbox


@pytest.fixture
def sandbox(tmp_path):
    with contextlib.closing(Sandbox(tmp_path.resolve())) as made:
        yield made


@pytest.fixture
def work(sandbox):
    return sandbox.work


@pytest.fixture
def set_up(sandbox):
    """Gives a host on which `editd setup` has run, and which is yet to be started."""
    with contextlib.ExitStack() as stack:

        def prepare(name, *options):
            host = HOSTS[name](sandbox)
            stack.callback(host.model.close)
            sandbox.editd("setup", name, "--approve", *options)
            return host

        yield prepare
