"""Whose line is this?

`weave` takes in a file's versions one by one, and knows who added and who removed each line that the file has ever had.
It finds each version's lines among the earlier ones with `matching`, and tells formatting from other changes with
`formatting`. `content` turns a file into those lines and back.

Two modules ask the weave. `separation` divides the real difference between a base and the file among its authors, and
`shares` makes one author's patch of that. `reversal` gives the file without one author's changes, and git's index
without them.
"""
