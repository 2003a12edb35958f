"""A file's bytes, and the text that they stand for.

A `Version` is the bytes with their hash. A `Text` is a version decoded into a *body*: UTF-8, in which lines end at LF.
The rest of editd searches and compares bodies, and states each change as `Splice`s of one. `Text.spliced` carries those
back to the original bytes, so whatever a change did not touch stays as it was, in any encoding.
"""
