"""Another program's config file, while it is being changed."""

from pathlib import Path
from typing import Any

from editd_client.install import files, jsonc, toml
from editd_client.install.jsonc import Keys


class Config:
    """The text of a JSON or TOML file. After each change it is parsed again, and must differ in that value alone.

    Nothing is written here. Every method raises OSError or ValueError for a file that is best left alone.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._syntax = toml if path.suffix == ".toml" else jsonc
        self.data = files.load(path)
        self.original = self.text = (self.data or b"").decode()

    def get(self, keys: Keys, kind: type = object) -> Any:
        """The value at `keys`, or None. It must be of that `kind`."""
        value = self._parsed()
        for depth, key in enumerate(keys):
            _require(value, list if isinstance(key, int) else dict, keys[:depth])
            if (value := value[key] if isinstance(key, int) else value.get(key)) is None:
                return None
        _require(value, kind, keys)
        return value

    def put(self, keys: Keys, value: object) -> None:
        if self.get(keys) != value:
            self._take(self._syntax.put(self.text, keys, value), _with(self._parsed(), keys, value))

    def append(self, keys: Keys, value: object) -> None:
        items = self.get(keys, list) or []
        self._take(
            self._syntax.put(self.text, (*keys, len(items)), value), _with(self._parsed(), keys, [*items, value])
        )

    def remove(self, keys: Keys, *, emptied: int = 0) -> None:
        """It also removes up to `emptied` of the objects and lists around the value, if they hold nothing else."""
        if self.get(keys) is None:
            return
        expected = self._parsed()
        owner = expected
        for key in keys[:-1]:
            owner = owner[key]
        del owner[keys[-1]]
        self._take(self._syntax.remove(self.text, keys), expected)
        if emptied and not owner:
            self.remove(keys[:-1], emptied=emptied - 1)

    def _parsed(self) -> Any:
        try:
            return self._syntax.parse(self.text)
        except RecursionError:
            raise ValueError("it is nested too deeply") from None

    def _take(self, text: str, expected: dict[str, Any]) -> None:
        if not toml.is_same(self._syntax.parse(text), expected):
            raise ValueError("its layout cannot be changed safely")
        self.text = text


def _require(value: object, kind: type, keys: Keys) -> None:
    if not isinstance(value, kind):
        raise ValueError(
            f"{'.'.join(map(str, keys)) or 'it'} does not hold {'a list' if kind is list else 'an object'}"
        )


def _with(tree: Any, keys: Keys, value: object) -> Any:
    if not keys:
        return value
    tree = {} if tree is None else tree
    key = keys[0]
    tree[key] = _with(tree[key] if isinstance(key, int) else tree.get(key), keys[1:], value)
    return tree


def reason(error: OSError | ValueError) -> str:
    if isinstance(error, UnicodeDecodeError):
        return "it is not UTF-8"
    return str(error.strerror if isinstance(error, OSError) else error)
