"""Language servers, shared by all clients: what a change broke, and where a symbol is used.

`Servers` holds one `Server` for each workspace and language. Requests use a server one at a time, each in a
`ServerTurn`. A turn begins by telling the server what has changed on disk, and then shows it whichever texts the
request is about. Each showing replaces the one before, so what one request tried out is never seen by the next.

`Checker` shows the texts after a change and before it, and `comparison` keeps the errors that are new. `Baselines`
says what the files were at an earlier point, from the history or the `ChangeLog`. A `Lookup` finds a symbol's uses,
and `rename` checks a server's edits and makes them.

No change ever waits for a server: it is saved first, and checked afterwards.
"""
