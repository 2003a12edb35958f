"""What editd knows about a file's language, without a language server.

`grammars` tells the language from the file's name, and loads its parser on first use. `outline` lists a text's
definitions, and `symbols` finds one of them by name. `syntax` tells whether a change broke a file, and
`duplicates` whether it repeated an import or a definition. All of them take a body: the text in UTF-8.
"""
