"""The backup, by which a change that any program makes can be taken back.

`Backups` hands each file event to the `Tracker` of its workspace, which gathers events into bursts. Its `Recorder`
compares each burst with the backup. `Points` says what files were at an earlier time.
"""
