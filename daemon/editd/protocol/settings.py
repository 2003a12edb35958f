"""The user's settings: their names, defaults, and how config.toml is checked."""

import re
import tomllib
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from editd.protocol.arguments import suggestion

MIB = 1 << 20


class Limits(NamedTuple):
    """The table `[limits]`: the sizes past which a request is refused, and the size of the cache."""

    file_bytes: int = 64 * MIB
    message_bytes: int = 32 * MIB
    nesting: int = 200
    operations: int = 1000
    cache_bytes: int = 256 * MIB


class Daemon(NamedTuple):
    """The table `[daemon]`: how long it waits."""

    idle_exit_s: float = 4 * 3600.0
    editor_timeout_s: float = 3.0


class Workspace(NamedTuple):
    """The table `[workspace]`: what is left out, and how long a root stays watched after its last client."""

    ignore: tuple[str, ...] = ()
    linger_s: float = 300.0


class Format(NamedTuple):
    """The table `[format]`, for `auto_format`."""

    enabled: bool = True
    timeout_s: float = 10.0
    commands: Mapping[str, tuple[str, ...]] = MappingProxyType({})  # Every other key of the table: glob to command.


class Servers(NamedTuple):
    """The table `[servers]`, for language servers."""

    enabled: bool = True
    timeout_s: float = 15.0
    idle_s: float = 600.0
    commands: Mapping[str, tuple[str, ...]] = MappingProxyType({})  # As in Format.


class History(NamedTuple):
    """The table `[history]`: what the history and the backup keep, and for how long."""

    enabled: bool = True
    days: float = 7.0
    max_bytes: int = 512 * MIB
    secrets: tuple[str, ...] = (
        ".env*",
        "*.env",
        "*.{pem,key,p8,p12,pfx,ppk,jks,keystore,kdbx}",
        "id_{rsa,dsa,ecdsa,ed25519}*",
        ".{netrc,npmrc,pypirc,pgpass,git-credentials}",
        "credentials{,.json,.toml}",
        "secrets.{json,toml,yaml,yml}",
        "!*.{example,sample,template,dist,pub}",
        "!*.{example,sample,template}.env",
    )
    backup: bool = True
    backup_bytes: int = 128 * MIB
    backup_file_bytes: int = 8 * MIB


class Settings(NamedTuple):
    """All of config.toml, one field a table. docs/settings.md describes each key."""

    limits: Limits = Limits()
    daemon: Daemon = Daemon()
    workspace: Workspace = Workspace()
    format: Format = Format()
    history: History = History()
    servers: Servers = Servers()


class SettingsError(Exception):
    """A mistake in config.toml. The message names the file, the line and the key."""


class _Mistake(Exception):
    def __init__(self, table: str, key: str | None, problem: str) -> None:
        self.table, self.key, self.problem = table, key, problem


def load(path: str) -> Settings:
    try:
        with open(path, encoding="utf-8-sig") as file:
            source = file.read()
        return Settings(**{name: _table(name, table) for name, table in tomllib.loads(source).items()})
    except (FileNotFoundError, NotADirectoryError):
        return Settings()
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise SettingsError(f"{path} cannot be read: {error}. Correct or remove it.") from None
    except _Mistake as mistake:
        name = ".".join(part for part in (mistake.table, mistake.key) if part)
        line = _line_of(source, mistake.table, mistake.key)
        raise SettingsError(f"{path}, line {line}: {name} {mistake.problem}") from None


def _table(name: str, table: object) -> Any:
    if name not in Settings._fields:
        raise _Mistake(name, None, f"is not a table of settings. There are: {', '.join(Settings._fields)}.")
    if not isinstance(table, dict):
        raise _Mistake(name, None, f"must be a table: write [{name}].")
    defaults = Settings._field_defaults[name]
    known = [key for key in defaults._fields if key != "commands"]
    values: dict[str, Any] = {}
    for key, value in table.items():
        if key in known:
            values[key] = _value(name, key, value, getattr(defaults, key))
        elif "commands" in defaults._fields and (isinstance(value, list) or not key.isidentifier()):
            if not (command := _value(name, key, value, ())):
                raise _Mistake(name, key, "must name a program.")
            values.setdefault("commands", {})[key] = command
        else:
            raise _Mistake(name, key, f"is not a setting.{suggestion(key, known)} There are: {', '.join(known)}.")
    return defaults._replace(**values)


def _value(table: str, key: str, value: Any, default: object) -> Any:
    if isinstance(default, bool):
        if not isinstance(value, bool):
            raise _Mistake(table, key, "must be true or false.")
    elif isinstance(default, tuple):
        if not isinstance(value, list) or not all(isinstance(entry, str) for entry in value):
            raise _Mistake(table, key, 'must be a list of strings, such as ["a", "b"].')
        return tuple(value)
    elif type(value) not in (int, type(default)) or not 0 < value < 2**53:
        raise _Mistake(table, key, f"must be a {'whole ' if isinstance(default, int) else ''}number above 0.")
    return value


def _line_of(source: str, table: str, key: str | None) -> int:
    """The line on which a key is set. tomllib keeps no positions."""
    lines = source.split("\n")
    line = 0
    for word in (table, key) if key else (table,):
        named = re.compile(rf"""(?:^|[\[.{{,])\s*["']?{re.escape(word)}["']?\s*[=.\]]""")
        found = (n for n in range(line, len(lines)) if named.search(lines[n]) and lines[n].lstrip()[0] != "#")
        line = next(found, line)
    return line + 1
