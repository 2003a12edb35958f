"""The commands of `editd`.

`commands` lists them, and `grammar` parses a command line into values. Each command is a function that takes those
values, usually makes a `Job` to call the daemon, and prints the reply. Only the module of the command that was asked
for is loaded.
"""
