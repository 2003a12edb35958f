"""The decisive story: a person types steadily while a client edits 60 other lines, and is never refused."""

import itertools
from concurrent.futures import ThreadPoolExecutor

from support.waiting import until

EDITS = 60
START = "keys \n\n" + "".join(f"slot {n:03} open\n" for n in range(EDITS))


def _make_edits(client, work, made):
    for n in range(EDITS):
        client.edit(path="a.txt", old_string=f"slot {n:03} open", new_string=f"slot {n:03} done")
        assert work.text("a.txt").replace("done", "open") == START, "unsaved text reached the disk"
        made.append(n)


def race(editor, client, work, end_line=None):
    """The cursor must be at the end of the first line of `START`, ready for keys. Returns the text that is due.

    With `end_line`, the typist pauses after each line during which no edit has landed, until one has. How long a pause
    VS Code needs for that depends on the machine's load.
    """
    keys, typed, made, made_by_last_line = itertools.cycle("0123456789"), "", [], 0
    with ThreadPoolExecutor(1) as pool:
        editing = pool.submit(_make_edits, client, work, made)
        while not editing.done() or len(typed) < 20:
            typed += next(keys)
            editor.type(typed[-1])
            if end_line and len(typed) % 20 == 19:
                end_line()
                typed += "\n"
                until(lambda earlier=made_by_last_line: len(made) > earlier or editing.done())
                made_by_last_line = len(made)
        editing.result()
    return START.replace("keys ", f"keys {typed}").replace("open", "done")
