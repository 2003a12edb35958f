"""Who the daemon works for, and what each client holds.

A `Client` is one agent, script or editor, with the roots that it may reach and a record of what it has been shown.
`Clients` names them, and keeps that record when a connection ends. `Claims` has the hashes that clients were given,
and `Reservations` the paths that they keep others from changing.
"""
