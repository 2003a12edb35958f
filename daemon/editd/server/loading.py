"""Imports the MCP and LSP dialects. Each takes a second and tens of megabytes, so it waits until a client needs it."""

import gc
import importlib
import importlib.util
import sys
from types import ModuleType

MCP, LSP = "editd.server.mcp", "editd.server.lsp"


def load_dialect(name: str) -> ModuleType:
    if name == MCP:
        # These two would import the SDK's client and its high-level server, and with those a cryptography library.
        _defer_package("mcp")
        _defer_package("mcp.server")
    module = importlib.import_module(name)
    gc.freeze()
    return module


def _defer_package(name: str) -> None:
    """Lets the package's modules be imported, and runs its `__init__.py` only if a name from that is asked for.

    `importlib.util.LazyLoader` would run it at the first import of a module.
    """
    if name in sys.modules or (spec := importlib.util.find_spec(name)) is None:
        return
    package = sys.modules[name] = importlib.util.module_from_spec(spec)

    def load_and_get(attribute: str) -> object:
        assert spec.loader
        del vars(package)["__getattr__"]
        spec.loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = load_and_get
