"""Finding files and text in them: `glob`, `grep`, `search`, and the files that a `replace` will change.

Each request works on one snapshot, in three steps.

1. `selection.py` turns paths and globs into sorted real paths. It asks the watched tree, and lists no folder itself.
2. `scan.py` runs the request's job on those files, in threads, each file as `read` would give it. For a `grep` of many
   files, `sieve.py` first rules out those that cannot match.
3. The method fills its reply in the order of the files. If that is empty or has gaps, `misses.py` says why.

Patterns and globs themselves are in `editd.core.find`.
"""
