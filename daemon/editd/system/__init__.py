"""All I/O: the disk, the watcher, SQLite, sockets and other programs.

It keeps no state about clients and shapes no replies. Most functions here block, so the service calls the slow ones in
a thread. Only `linux` goes beyond POSIX.
"""
