"""All I/O: the disk, the watcher, SQLite, sockets and other programs.

It keeps no state about clients and shapes no replies. What is particular to Linux (inotify, leases, `/proc`, peer
credentials) stays behind the functions here. Most of them block, so the service calls the slow ones in a thread.
"""
