"""An editor's buffer, as values: its text, and how that text stands to the file.

`mirror` holds the text, and turns an editor's positions into offsets. `display` translates between a file's bytes and
the text that an editor shows for them. With both, `buffer` tells whether the person has unsaved text, and which changes
to the file the buffer lacks. `closed` remembers unsaved text across a rename, and `marks` who changed which lines.
"""
