"""Puts editd in place on a machine, and checks it: `editd setup`, `editd service` and `editd doctor`.

`hosts` says where each agent host keeps its settings. `entry` and `hooks` know what editd wants in them, and make their
changes through a `Config`, which keeps every other byte. `systemd` is for the optional user service.
"""
