"""Pure rules: bytes and values in, values out. Nothing here does I/O, so any thread may call it.

`text` has versions, lines and encodings, and `diff` compares and merges them. `code`, `find` and `buffer` know source
code, patterns and editors' text. `edit` and `read` have the rules of the methods, and use all of those.
"""
