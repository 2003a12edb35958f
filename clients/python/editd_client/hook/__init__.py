"""`editd hook HOST`, which an agent host runs around its built-in tools.

Each host has one module here, with two functions. `event` turns the host's payload into the form that
`editd.service.hooks.events` declares, or gives None for what is none of editd's business. `answer` turns the daemon's
verdict into the host's form. The rules themselves are in the daemon.

Its `MOMENTS` names the events that are hooked, and `TELLING` those at which the host passes a text on to its model.

A host waits for this command at every tool call, so these modules import next to nothing.
"""

HOSTS = ("claude", "codex", "gemini", "opencode", "copilot", "pi", "cursor")
