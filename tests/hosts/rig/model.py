"""An HTTP server that a host takes for its model. Each request waits until the test says what the model does next."""

import contextlib
import itertools
import json
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from hosts.rig.apis import Call

_PATIENCE_S = 90
_SUMMARY_REQUESTS = ("Respond with TEXT ONLY", "CONTEXT CHECKPOINT COMPACTION", "The history is being compacted")
_numbers = itertools.count(1)


class Conversation:
    """One agent's turns. Its requests are those that hold its `task`."""

    def __init__(self, task):
        self.task = task
        self.requests, self.turns = queue.Queue(), queue.Queue()
        self._waiting = None

    def request(self):
        """The request that the model has yet to answer."""
        if self._waiting is None:
            self._waiting = self.requests.get(timeout=_PATIENCE_S)
        assert isinstance(self._waiting, dict), self._waiting
        return self._waiting

    def begin(self, tool, arguments, **more):
        """Has the model call a tool, without waiting for the result."""
        self._answer(call := Call(f"call_{next(_numbers)}_", tool, arguments, **more))
        return call

    def result(self, call):
        """All the text that the host sends the model after this call."""
        request = self.request()
        items = request.get("messages") or request.get("input") or request["contents"]
        made_at = next(index for index, item in enumerate(items) if call.id in json.dumps(item))
        return "\n".join(_strings(items[made_at + 1 :]))

    def end(self):
        self._answer(None)

    def _answer(self, call):
        self.request()
        self._waiting = None
        self.turns.put(call)


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _strings(member)


class Model(ThreadingHTTPServer):
    def __init__(self, listening, path, api):
        super().__init__(listening.getsockname(), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket, self.path, self.api = listening, path, api
        self.url = "http://{}:{}".format(*self.server_address)
        self.conversations = []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def converse(self, task):
        self.conversations.append(Conversation(task))
        return self.conversations[-1]

    def next_turn(self, body):
        """A host also asks for titles and summaries. Those requests get no call. Most offer no tools."""
        if any(words in body for words in _SUMMARY_REQUESTS):
            return None
        for conversation in self.conversations:
            if conversation.task in body and ('"description"' in body):
                conversation.requests.put(json.loads(body))
                return conversation.turns.get()
        return None

    def close(self):
        self.shutdown()
        for conversation in self.conversations:
            conversation.turns.put(None)
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if not self.path.split("?")[0].endswith(self.server.path):
            self.send_error(404)
            return
        stream = ""
        for event in self.server.api(self.server.next_turn(body)):
            stream += f"event: {event['type']}\n" if "type" in event else ""
            stream += f"data: {json.dumps(event)}\n\n"
        with contextlib.suppress(ConnectionError):
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write(stream.encode())

    def log_message(self, *_):
        """Keeps the requests out of the test's output."""
