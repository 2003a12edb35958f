"""Reads a shell command without running it: what it prints of files, what it writes, and what it asks of git.

It may say that a command is not understood. It must never say that a command writes nothing when it does, nor name a
file that the command cannot write. A program's name is taken at its word: the user's aliases and start-up files are not
seen, and nor are the caches that tools keep in the home folder.

`reader.read_command` walks the statements, and `words` expands each one's words. `programs` looks the program up, in
the tables of `file_programs`, `text_programs`, `tools`, `find` and `git`. Each entry is a function that notes on a
`Call` what the program does, or raises `NotUnderstood`. The result is a `reading.Reading`.
"""
