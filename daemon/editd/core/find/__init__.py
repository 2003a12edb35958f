"""The rules of finding, without I/O.

`globs` matches paths, and `words` splits text for the ranked search. The other modules serve `grep` and `replace`:
`syntax` rewrites a pattern from ripgrep's dialect for RE2, `programs` runs the result in calls of bounded length,
and `boundaries` adds the Unicode word boundaries that RE2 lacks. `clues` tells what a match must hold, so that
`trigrams` can rule out files, and `superset` writes a regex by which ripgrep can. `pattern` puts those together. `grep`
turns matches into the lines of a reply, and `dialects` explains an empty one.
"""
