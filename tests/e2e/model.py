"""A model on loopback that plays one conversation's script and keeps what it was told."""

import itertools
import json
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.e2e.steps import Delegate, Run, Say
from tests.support.service import eventually

FULL_CONTEXT = 990_000
# It keeps nothing, so what survives compaction came from Atlas.
SUMMARY = "<summary>Some work was done, and more work remains.</summary>"


class Model:
    """A script holds steps, and functions that are called while the client waits for the next step.

    opening: All that the model was told before its first step.
    results: For each step that calls a tool, what was new in the next request.
    briefings: What each subagent was told.
    compacted_after: How many steps had been taken when the client first asked for a summary.
    printed: What the client showed its user.
    """

    def __init__(self, client, prompt, script):
        self.opening = None
        self.results = []
        self.briefings = []
        self.compacted_after = None
        self.printed = ""
        self.faults = []
        self.script = list(script)
        self._client = client
        self._prompt = prompt
        self._tasks = [step.task for step in script if isinstance(step, Delegate)]
        self._context = Counter()
        self._serials = itertools.count()
        self._step = None

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.02,))
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        self._thread.join()

    def reply(self, path, request):
        """One JSON document, or a list of events to stream."""
        if "count" in path.lower():
            return {"input_tokens": 100, "totalTokens": 100}
        try:
            step = self._step_for(request)
        except Exception as fault:  # the test raises it once the client has gone; an HTTP error would be retried
            self.faults.append(fault)
            step = Say("The script has failed.")
        tokens = FULL_CONTEXT if isinstance(step, Run) and step.fills_context else 1000
        return self._client.reply(path, request, step, f"{self._server.server_port}_{next(self._serials)}", tokens)

    def _step_for(self, request):
        told = list(_texts(self._client.told(request)))
        if self._client.wants_summary(request):
            if self.compacted_after is None:
                self.compacted_after = len(self.results) + 1
            return Say(SUMMARY)
        if not self._client.offers_tools(request):
            return Say("A title")
        if any(task in text for task in self._tasks for text in told) and self._prompt not in told:
            self.briefings.append("\n".join(told))
            return Say("The side task is done.")

        news = "\n".join((Counter(told) - self._context).elements())
        self._context = Counter(told)
        if self.opening is None:
            self.opening = news
        else:
            self.results.append(news)
        if isinstance(self._step, Delegate) and self._step.runs:  # Codex does not wait for its subagent
            eventually(lambda: self.briefings)
        while self.script and callable(self.script[0]):
            self.script.pop(0)()
        self._step = self.script.pop(0) if self.script else Say("Finished.")
        return self._step


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = self.server.model.reply(self.path, request)
        streamed = isinstance(reply, list)
        body = ("".join(map(_frame, reply)) if streamed else json.dumps(reply)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def _frame(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def _texts(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)
