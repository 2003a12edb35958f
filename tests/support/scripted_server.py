"""A language server for tests, in whose language each line with BAD is an error. A file named DEADLY ends it.

Its argument is a JSON file, read again at each request, that maps a method or a file's URI to what it should do
instead: "hang", "exit", "wait" or "compute" (until the entry changes), {"raw": TEXT}, {"result": …} or {"error": …}.
While the file has "loading", it reports that as progress, and answers that there is nothing.
"""

import json
import subprocess
import sys
import threading
import time
from pathlib import Path

SCRIPT = Path(sys.argv[1])
texts = {}
loading = threading.Event()


def send(raw):
    sys.stdout.buffer.write(raw)
    sys.stdout.buffer.flush()


def post(**message):
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    send(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))


def result(method, params):
    if method == "initialize":
        return {"capabilities": {"diagnosticProvider": {}}}
    if loading.is_set():
        return {"kind": "full", "items": []} if method == "textDocument/diagnostic" else None
    if method == "textDocument/diagnostic":
        lines = texts.get(params["textDocument"]["uri"], "").split("\n")
        starts = ({"line": number, "character": 0} for number, line in enumerate(lines) if "BAD" in line)
        return {"kind": "full", "items": [{"range": {"start": at, "end": at}, "message": "bad"} for at in starts]}
    if method == "textDocument/references":
        return [{"uri": params["textDocument"]["uri"], "range": dict.fromkeys(("start", "end"), params["position"])}]
    return None


def load():
    while "loading" in json.loads(SCRIPT.read_text()):
        time.sleep(0.01)
    loading.clear()
    post(method="$/progress", params={"token": 1, "value": {"kind": "end"}})


def told_about(message):
    script = json.loads(SCRIPT.read_text())
    return script.get(message["method"]) or script.get(message.get("params", {}).get("textDocument", {}).get("uri"))


def answer(message):
    method = message["method"]
    while (told := told_about(message)) in ("hang", "wait", "compute"):
        SCRIPT.with_name("waiting").touch()
        time.sleep({"hang": 600, "wait": 0.01, "compute": 0}[told])
    if told == "exit" or "DEADLY" in str(message.get("params")):
        sys.exit(3)
    if told and "raw" in told:
        send(told["raw"].encode())
    else:
        post(id=message["id"], **(told or {"result": result(method, message.get("params"))}))


subprocess.Popen(["sleep", "600"], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)  # It must not be left behind.
print("a server's log quotes SECRET text\n" * 10_000, file=sys.stderr)
while header := sys.stdin.buffer.readline():
    sys.stdin.buffer.readline()
    message = json.loads(sys.stdin.buffer.read(int(header.split(b":")[1])))
    params = message.get("params", {})
    if message["method"] == "initialized" and "loading" in json.loads(SCRIPT.read_text()):
        loading.set()
        post(method="$/progress", params={"token": 1, "value": {"kind": "begin", "title": "Indexing"}})
        threading.Thread(target=load).start()
    elif "id" in message:
        answer(message)
    elif message["method"] == "textDocument/didClose":
        del texts[params["textDocument"]["uri"]]
    elif message["method"].startswith("textDocument/did"):
        texts[params["textDocument"]["uri"]] = params.get("contentChanges", [params["textDocument"]])[0]["text"]
time.sleep(600)  # Not even the end of its input ends it.
