"""`replace` in many files, beside only saving them."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from benchmark import sources
from benchmark.lab import Lab
from benchmark.report import Row, compared
from benchmark.timing import alternate, check, timed

_FILE_BYTES = 8000
_FILES_A_FOLDER = 20


def _texts(count: int) -> list[str]:
    """Pieces of real modules, each with one mark to replace."""
    source = sources.text_of((count + 1) * _FILE_BYTES)
    pieces = (source[number * _FILE_BYTES : (number + 1) * _FILE_BYTES] for number in range(count))
    return [piece.replace("\n", f"\n{sources.mark(0, 0)}\n", 1) for piece in pieces]


def _tree(root: Path, texts: list[str]) -> list[Path]:
    files = [root / f"package{number // _FILES_A_FOLDER}/module{number}.py" for number in range(len(texts))]
    for file, text in zip(files, texts, strict=True):
        file.parent.mkdir(exist_ok=True)
        file.write_text(text)
    return files


def _save(files: list[Path], contents: list[bytes]) -> None:
    """The least that saves files safely: write, sync and rename each, then sync each folder once."""
    for file, content in zip(map(str, files), contents, strict=True):
        descriptor = os.open(file + ".tmp", os.O_WRONLY | os.O_CREAT)
        os.write(descriptor, content)
        os.fsync(descriptor)
        os.close(descriptor)
        os.rename(file + ".tmp", file)
    for folder in {file.parent for file in files}:
        descriptor = os.open(folder, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)


def replace(lab: Lab) -> Iterator[Row]:
    texts = _texts(lab.scaled(1000))
    ours, bare = _tree(root := lab.folder(), texts), _tree(lab.folder(), texts)
    client, our_rounds, bare_rounds = lab.daemon().client(root), itertools.count(), itertools.count(1)

    def replacing() -> float:
        old, new = sources.mark(0, done := next(our_rounds)), sources.mark(0, done + 1)
        seconds, reply = timed(lambda: client.call("replace", pattern=old, replacement=new))
        check(reply["replaced"] == len(texts), "every file is changed")
        client.call("changes")  # The daemon catches up with its own events now, and not during the other trial.
        return seconds

    def saving() -> float:
        new = sources.mark(0, next(bare_rounds))
        contents = [text.replace(sources.mark(0, 0), new).encode() for text in texts]
        return timed(lambda: _save(bare, contents))[0]

    replaced, saved = alternate([replacing, saving], lab.scaled(10))
    check([file.read_bytes() for file in ours] == [file.read_bytes() for file in bare], "both give the same files")
    yield compared(f"`replace` in {len(texts):,} files of 8 KB", replaced, "a bare synced save", saved, 1.5)
