"""Files as clients see them: an editor's unsaved text where there is any, else the disk.

`View` gives one file, and a `Snapshot` many, without half of a change to several. `Invalidator` tells clients when the
file that they hold a hash of has changed.
"""
