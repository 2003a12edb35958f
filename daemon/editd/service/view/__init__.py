"""Files as clients see them: an editor's unsaved text where there is any, else the disk.

`View` gives one file, and `Invalidator` tells clients when the file that they hold a hash of has changed. A request
that reads many files takes a `Snapshot`, selects files from it, and runs a `Scan` over them.
"""
