"""Language servers, shared by all clients: what a change broke, and where a symbol is used.

`Servers` holds one `Server` for each workspace and language. Requests use a server one at a time, each in a `Turn`. A
turn begins by telling the server what has changed on disk, and then shows it whichever texts the request is about. Each
showing replaces the one before, so what one request tried out is never seen by the next.

`Checker` shows the texts after a change and before it, and `comparison` keeps the errors that are new. `ChangeLog`
knows what the files were before each client's first change. `Symbols` finds uses and plans renames.

No change ever waits for a server: it is saved first, and checked afterwards.
"""
