"""What the syntax check adds to each kind of edit, beside the same edit to the same text in a .txt file."""

import itertools
import json
from collections.abc import Callable, Iterator

from benchmark import sources
from benchmark.calls import SIZE
from benchmark.lab import Lab
from benchmark.report import Row, compared
from benchmark.timing import alternate, check, timed
from benchmark.wire import Native

MARK = sources.mark(0, 0)


def _filled(entry: str) -> str:
    """Numbered entries up to the usual size. The one in the middle holds the mark."""
    count = SIZE // len(entry)
    return "".join(entry.format(n=n, text=MARK if n == count // 2 else "size = 1") for n in range(count))


def _files() -> Iterator[tuple[str, str, str]]:
    module = sources.module_of(SIZE)
    marked = sources.with_marks(module, 1)
    c = _filled("int f{n}(int size) {{\n  if (size > {n})\n    {text};\n  return size;\n}}\n\n")
    yield "a Python function", "py", marked
    yield "a Python docstring", "py", f'"""A module.\n\nIt says {MARK}, and\nmore.\n"""\n{module}'
    yield "Python that is broken above", "py", "x = = 1\n" + marked
    yield "Python that is broken below", "py", marked + "x = = 1\n"
    yield "Python that is broken in that function", "py", marked.replace(MARK, f"{MARK} = = 1")
    yield "C", "c", c
    yield "C with a macro that does not parse", "c", "API int CALL f(void) {}\n" + c
    yield "TOML", "toml", _filled('[table{n}]\nname = "entry {n}"\n{text}\n\n')
    yield "JSON", "json", json.dumps([{"line": line} for line in _filled("entry {n}: {text}\n").split("\n")], indent=1)
    yield "YAML", "yaml", _filled("job{n}:\n  name: entry {n}\n  steps:\n    - run: {text}\n")


def _trial(client: Native, name: str) -> Callable[[], float]:
    counts = itertools.count()

    def edit() -> float:
        old, new = sources.mark(0, count := next(counts)), sources.mark(0, count + 1)
        seconds, reply = timed(lambda: client.call("edit", path=name, old_string=old, new_string=new))
        check(reply["replaced"] == 1 and "syntax_error" not in reply, "the edit is made, and breaks nothing")
        return seconds

    return edit


def check_cost(lab: Lab) -> Iterator[Row]:
    daemon = lab.daemon()
    for kind, extension, text in _files():
        folder, names = lab.folder(), (f"sample.{extension}", "sample.txt")
        for name in names:
            (folder / name).write_text(text, encoding="utf-8")
        client = daemon.client(folder)
        checked, plain = alternate([_trial(client, name) for name in names], lab.scaled(300))
        yield compared(f"Edit {kind}", checked, "as plain text", plain, None)
