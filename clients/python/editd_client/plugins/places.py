"""Where the plugins' files come from, and where they go."""

import os
from pathlib import Path


def packaged(editor: str, *parts: str) -> dict[str, bytes]:
    """A wheel has the plugins inside this package. In a checkout they lie beside it, under `clients/`."""
    package = Path(__file__).parents[1]
    top = package / "editors" / editor if (package / "editors").is_dir() else package.parents[1] / editor
    files = (file for part in parts for file in (top / part, *sorted((top / part).rglob("*"))) if not file.is_dir())
    return {str(file.relative_to(top)): file.read_bytes() for file in files}


def data_home() -> Path:
    chosen = os.environ.get("XDG_DATA_HOME", "")
    return Path(chosen) if os.path.isabs(chosen) else Path.home() / ".local/share"
