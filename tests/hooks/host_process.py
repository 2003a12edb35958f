"""Stands in for a host's process, since editd pairs hooks and relays by their parent.

Each line on stdin is [relay or null, command, input]. It runs a hook, or passes a line to that relay.
"""

import json
import subprocess
import sys

relays = {}
for line in sys.stdin:
    relay, command, text = json.loads(line)
    if relay is None:
        done = subprocess.run(command, shell=True, input=text, text=True, capture_output=True)
        answer = [done.returncode, done.stdout, done.stderr]
    elif text is None:
        answer = relays.pop(relay).communicate()[0]
    else:
        if relay not in relays:
            relays[relay] = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        print(text, file=relays[relay].stdin, flush=True)
        answer = relays[relay].stdout.readline() if "id" in json.loads(text) else None
    print(json.dumps(answer), flush=True)
