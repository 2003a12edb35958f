"""The decisive story: a person types steadily while a client edits 60 other lines, and is never refused."""

import itertools
from concurrent.futures import ThreadPoolExecutor

EDITS = 60
START = "keys \n\n" + "".join(f"slot {n:03} open\n" for n in range(EDITS))


def _make_edits(client, work):
    for n in range(EDITS):
        client.edit(path="a.txt", old_string=f"slot {n:03} open", new_string=f"slot {n:03} done")
        assert work.text("a.txt").replace("done", "open") == START, "unsaved text reached the disk"


def race(editor, client, work, end_line=None):
    """The cursor must be at the end of the first line of `START`, ready for keys. Returns the text that is due."""
    keys, typed = itertools.cycle("0123456789"), ""
    with ThreadPoolExecutor(1) as pool:
        editing = pool.submit(_make_edits, client, work)
        while not editing.done() or len(typed) < 20:
            typed += next(keys)
            editor.type(typed[-1])
            if end_line and len(typed) % 20 == 19:
                end_line()
                typed += "\n"
        editing.result()
    return START.replace("keys ", f"keys {typed}").replace("open", "done")
