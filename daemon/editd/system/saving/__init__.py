"""Saves files: all or none, synced, and without losing what other programs write meanwhile.

A save is a list of steps, each of which says what one name holds before and after. `layout.py` works out what that
means for folders. `attempt.py` then goes through these stages, and notes each one in the journal (`journal.py`):

1. Move the folders that move, and whatever is in the way of a name that changes its type (`moving.py`).
2. Prepare: make new folders, and write each new file under a temporary name.
3. Switch each file, by exchanging names (`swap.py`) or by writing in place (`rewrite.py`).
4. Once all of that is synced, the save counts. Remove the old files, and the folders that are to go.

A failure before stage 4 takes everything back in reverse order. After a crash, `recovery.py` does the same from the
journal. Files are handled in batches, so a save of any size holds few descriptors and one file's bytes at a time.
"""

from editd.system.saving.saver import Saver
from editd.system.saving.step import Interference, Step

__all__ = ["Interference", "Saver", "Step"]
