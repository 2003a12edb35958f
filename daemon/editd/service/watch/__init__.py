"""Learns of changes that other programs make.

Each `Workspace` reads the watcher's events for one root, and keeps a tree of its files and a `Feed` of what changed.
An event is only a hint: for a file that the daemon holds, the `Refresher` loads it, and the bytes decide.
"""
