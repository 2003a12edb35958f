"""Runs real agent hosts without a network, with the test in the place of their model.

A `Sandbox` is a set of namespaces with a home and a repository. A `Model` listens inside it, and a `Host` is pointed
at that. `host.read("a.txt")` has the model ask for the host's own read tool, and returns what the model is told next.
"""
