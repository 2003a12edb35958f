"""What goes on record, and when. The store itself is in `editd.system.history`.

`History` numbers changes and writes those whose versions are in hand, such as a client's save. `Backups` deals with
what other programs do: it hands each file event to the `Tracker` of its workspace, which gathers events into bursts.
Its `Recorder` compares each burst with the backup. `Points` says what files were at an earlier time.

A change's id is its time, and the ids of one file's changes are in the order in which those happened. A burst may be
written long after it ended, so a save that comes first records the burst's part of its own files, under the burst's id.
"""
