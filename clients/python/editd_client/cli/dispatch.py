"""Runs a command line. It loads only the module of the command that was asked for."""

import gc
import os
import sys

from editd.protocol import VERSION
from editd_client.cli.commands import COMMANDS
from editd_client.cli.grammar import Command, Usage, parse, suggestion
from editd_client.cli.streams import err, out, say

USAGE = 2
INTERRUPTED = 130


def dispatch(words: list[str]) -> int:
    _fill_closed_descriptors()
    try:
        return _run(list(words))
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return 0
    except Usage as mistake:
        say(str(mistake))
        # An agent host takes a hook's status 2 for a denial, and would refuse every call.
        return 0 if words[_command_index(words)] == "hook" else USAGE
    except OSError as error:
        say(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
        return 1
    finally:
        gc.freeze()  # Spares the exit a last collection, which takes a tenth of a short command's time.


def _run(words: list[str]) -> int:
    if words[:1] in (["--version"], ["-V"]):
        out(f"editd {VERSION}\n")
        return 0
    if not words or words[0] in ("help", "--help", "-h"):
        return _help(words)
    command = _command(words)
    values = parse(command, words)
    if values.get("help"):
        return _help(["help", command.name])
    module, function = command.run.split(":")
    run = getattr(__import__(f"editd_client.{module}", fromlist=[function]), function)
    try:
        return run(values) or 0
    except (Usage, OSError):
        raise
    except Exception as error:
        from editd_client.cli.failure import report

        return report(error, command, as_json=command.name == "call" or values.get("json", False))


def _command_index(words: list[str]) -> int:
    """The options that most commands share may come before the command."""
    index = 0
    while words[index].startswith("-") and index + 1 < len(words):
        index = min(index + (2 if words[index] in ("--root", "--name", "--color") else 1), len(words) - 1)
    return index


def _command(words: list[str]) -> Command:
    """Takes the command out of `words`."""
    name = words.pop(_command_index(words))
    if command := COMMANDS.get(name.replace("_", "-")):
        return command
    raise Usage(f"There is no command {name!r}. {suggestion(name, list(COMMANDS)) or 'See editd --help.'}")


def _help(words: list[str]) -> int:
    from editd_client.cli import help

    if not words:
        err(help.overview())
        return USAGE
    out(help.about(_command(words[1:])) if words[1:] else help.overview())
    return 0


def _fill_closed_descriptors() -> None:
    """Otherwise the socket could become descriptor 1, and be sent the output. Using a closed one still fails."""
    for stream, unusable in ((sys.stdin, os.O_WRONLY), (sys.stdout, os.O_RDONLY), (sys.stderr, os.O_RDONLY)):
        if stream is None:
            os.set_inheritable(os.open(os.devnull, unusable), True)
