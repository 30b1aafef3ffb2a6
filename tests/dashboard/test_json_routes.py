import json
import re
from pathlib import Path

from agent_memory.client.operations import OPERATIONS
from agent_memory.dashboard import json_routes
from tests.support.service import texts


def events(response):
    for line in response:
        if line.startswith(b"event: "):
            yield line.split()[1].decode(), json.loads(response.readline().removeprefix(b"data: "))


def test_every_route_is_an_operation_and_documented():
    served = {*json_routes.READS, *json_routes.CHANGES}
    assert served <= OPERATIONS.keys()
    assert served <= set(re.findall(r"`(\w+)`", (Path(__file__).parents[2] / "docs/dashboard.md").read_text()))


def test_a_script_reads_and_changes(dashboard, api):
    api.remember("The port is 8080")
    stored = dashboard.post("remember", text="2026", project="app", importance="0.9", tags=["year"]).json
    assert (stored["text"], stored["project"], stored["author"], stored["importance"]) == ("2026", "app", "dana", 0.9)
    first = dashboard.ask("/api/browse_memories?limit=1").json
    second = dashboard.ask(f"/api/browse_memories?limit=1&after={first['next']}").json
    assert (texts(first["memories"] + second["memories"]), second["next"]) == (["2026", "The port is 8080"], None)
    assert "explanation" in dashboard.ask("/api/recall?query=8080&explain=true&project=app").json[0]
    assert dashboard.post("msg_send", recipient="ana", subject="Hello").json["sender"] == "dana"
    dashboard.post("forget", id=stored["id"])
    assert texts(api.list_memories()) == ["The port is 8080"]


def test_a_mistake_is_named(dashboard, api):
    task = api.task_push("Held")
    api.task_next("ana")
    for reply, status, words in [
        (dashboard.ask("/api/export?path=x"), 404, "/api/ lists them"),
        (dashboard.ask("/api/get"), 400, "needs id"),
        (dashboard.ask("/api/get?id=nothing"), 404, "No memory"),
        (dashboard.ask("/api/task_list?colour=red"), 400, "It takes: project, status"),
        (dashboard.ask("/api/task_list?limit=many"), 400, "whole number"),
        (dashboard.ask("/api/task_list?limit=NaN"), 400, ""),
        (dashboard.ask("/api/task_list?project=typo"), 404, "No project"),
        (dashboard.ask("/api/browse_memories?after=3"), 400, "marks no page"),
        (dashboard.post("task_retry", id=task["id"]), 409, "leased to ana"),
        (dashboard.post("task_push", title="x", project=[]), 400, "project"),
        (dashboard.post("task_push", title="x", **{"\ud800": 1}), 400, "has no"),
        (dashboard.post("remember", text="x" * json_routes.LARGEST_BODY), 413, "over the limit"),
        (dashboard.ask("/api/remember", "POST", "{"), 400, "not JSON"),
        (dashboard.ask("/api/remember", "POST", b"\xff"), 400, "not JSON"),
        (dashboard.ask("/api/remember", "POST", "[]"), 400, "not a JSON object"),
    ]:
        assert (reply.status, words in reply.json["message"]) == (status, True), reply.text
    assert [project["name"] for project in api.list_projects()] == ["app"]


def test_the_stream_tells_of_changes_and_outages(dashboard, service, api):
    stream = events(dashboard.open("/api/stream"))
    assert next(stream) == ("service", {"up": True, "message": ""})
    assert next(stream) == ("change", {"areas": ["agents", "memories", "messages", "service", "tasks"]})
    api.task_push("New")
    assert any("tasks" in data["areas"] for _, data in stream)

    service.stop()
    assert not next(data for name, data in stream if name == "service")["up"]
    assert dashboard.ask("/api/ping").status == 503
    assert "agent-memory start" in dashboard.ask("/").text
    service.start()
    assert next(stream) == ("service", {"up": True, "message": ""})
    assert "New" in dashboard.page("/tasks")
