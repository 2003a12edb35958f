"""Language servers as child processes, with editd as their LSP client.

`catalog` says which server a file has, and where its program is. `process` runs the program so that it cannot outlive
the daemon, `connection` exchanges JSON-RPC with it, and `session` holds the few LSP requests that editd makes.
`loading` follows whether the server is ready for them. `messages` checks the shape of each reply, and anything
unexpected is a `ServerFailure`.

pygls is not used. Its client hangs on ty's reply to `initialize`, and it bounds neither messages nor waits.
"""
