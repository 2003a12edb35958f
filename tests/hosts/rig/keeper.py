"""The first process in a sandbox. For each byte on stdin, a socket, it sends back a port that listens in there."""

import signal
import socket

signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Orphans become its children, and must not linger as zombies.
assert [name for _, name in socket.if_nameindex()] == ["lo"], "the sandbox has a network"
test = socket.socket(fileno=0)
test.send(b"!")
while test.recv(1):
    with socket.create_server(("127.0.0.1", 0)) as port:
        socket.send_fds(test, [b"!"], [port.fileno()])
