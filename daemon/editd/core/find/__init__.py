"""The rules of finding, without I/O.

`globs` matches paths, and `words` splits text for the ranked search. The other modules serve `grep` and `replace`:
`syntax` rewrites a pattern from ripgrep's dialect for RE2, `programs` runs the result in calls of bounded length,
`boundaries` adds the Unicode word boundaries that RE2 lacks, and `grep_shortcuts` finds a quicker pattern to scan with.
`pattern` puts those together. `grep` turns matches into the lines of a reply, and `dialects` explains an empty one.
`clues` tells what a matching file must hold, so that `trigrams` and `spotter` can rule other files out.
"""
