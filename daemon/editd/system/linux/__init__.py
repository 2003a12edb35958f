"""What only Linux offers. A port to another system would fill in these modules, which import nothing else of editd's.

A port needs `watcher` (file events), `sockets` (who has connected, and who has hung up) and `files.path_of`.
For the rest it may answer as Linux does on a poor filesystem, since the callers handle that already: no `leases`,
no `files.rename_with`, no time of `birth`, `processes` that cannot be seen, and no `systemd`.
"""
