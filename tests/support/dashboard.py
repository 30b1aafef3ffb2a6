import http.client
import json
import shlex
import threading
from typing import NamedTuple

from agent_memory.dashboard.backend import Backend
from agent_memory.dashboard.guards import ADDRESS, Access
from agent_memory.dashboard.server import Server, listen

MARKUP = """<img src=x onerror="document.title='run'"><script>document.title='run'</script> **bold** '"><b>"""


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Dashboard:
    """The real server on a real port, in a thread."""

    def __init__(self, settings):
        listener = listen(0)
        self.access = Access(listener.getsockname()[1])
        self.origin = f"http://{self.access.hosts[0]}"
        self.bearer = {"Authorization": f"Bearer {self.access.token}"}
        self._server = Server(Backend("dana", settings), self.access)
        self._thread = threading.Thread(target=self._server.run, args=([listener],))
        self._connections = []

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        for connection in self._connections:
            connection.close()
        self._server.should_exit = True
        self._thread.join()

    def open(self, path, method="GET", body=None, headers=None):
        self._connections.append(connection := http.client.HTTPConnection(ADDRESS, self.access.port, timeout=30))
        connection.request(method, path, body, self.bearer if headers is None else headers)
        return connection.getresponse()

    def ask(self, *args, **kwargs):
        response = self.open(*args, **kwargs)
        return Reply(response.status, response.headers, response.read().decode())

    def post(self, operation, **arguments):
        return self.ask(f"/api/{operation}", "POST", json.dumps(arguments))

    def page(self, path):
        reply = self.ask(path)
        assert reply.status == 200, (path, reply.text)
        return reply.text

    def changes_nothing(self, paths, api):
        """If looking did, a page that follows changes would refresh itself for ever."""
        cursor = api.wait_for_change()["cursor"]
        for path in paths:
            self.page(path)
        return not api.wait_for_change(cursor)["areas"]


def fill_with_markup(api):
    """Puts markup into every kind of stored text, and gives the pages that show it."""
    memory = api.remember(MARKUP, tags=[MARKUP], key=MARKUP)
    api.lesson(f"Never {MARKUP}", when=f"echo {shlex.quote(MARKUP)}")
    api.decide(MARKUP, MARKUP)
    api.remember(f"{MARKUP} timeout is 30 seconds")
    api.remember(f"{MARKUP} timeout is 45 seconds")
    api.write_knowledge("marked", f"---\ntitle: {json.dumps(MARKUP)}\n---\n{MARKUP} [[<img src=x>]]\n")
    api.consolidate()
    api.coord_presence(MARKUP, MARKUP)
    api.coord_claim(MARKUP, MARKUP, reason=MARKUP)
    task = api.task_push(MARKUP, owner=MARKUP, body=MARKUP)
    message = api.msg_send(MARKUP, MARKUP, MARKUP, MARKUP)
    details = [f"/memories/{memory['id']}", f"/tasks/{task['id']}", f"/messages/{message['id']}"]
    lists = ["/", "/tasks", "/messages", "/memories", "/memories?q=img+script", "/lessons", "/review", "/digest"]
    return [*lists, *details, "/graph", "/graph?note=marked"]
