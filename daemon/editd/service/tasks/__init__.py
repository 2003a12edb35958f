"""How work is scheduled: threads, background tasks, turns and cancellation.

All of the service's state belongs to the event loop, and needs no lock between two awaits. Work that could hold up
the loop goes to a thread, and returns its result to the loop. Nothing here knows about files or clients.
"""
