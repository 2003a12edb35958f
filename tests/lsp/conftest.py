import pytest

from lsp.raw import RawEditor


@pytest.fixture
def editor(daemon, work):
    return RawEditor(daemon).start(work.root)


@pytest.fixture
def plugin(daemon, work):
    return RawEditor(daemon).start(work.root, "plugged", experimental={"editd": {"followsDisk": True}})


@pytest.fixture
def ask(plugin, work):
    return lambda method, **params: plugin.result(plugin.send(f"editd/{method}", {"uri": work.root.as_uri(), **params}))
