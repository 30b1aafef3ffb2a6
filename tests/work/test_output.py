import pytest

from agent_memory import Conflict, NotFound
from agent_memory.client.operations.tasks import LONGEST_APPEND
from agent_memory.coordination.tasks.output import DROPPED, MOST_KEPT
from cortexdb.redact import scrub
from tests.support.repos import Repo
from tests.support.service import cli, cli_json

pytestmark = pytest.mark.slow

TOKEN = "ghp_" + "a1B2" * 9
KEY_LINE = "MIIE" + "q7Zx" * 15
PRINTED = (
    f"pushing with {TOKEN} now\n"
    f"-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n\n{KEY_LINE}\nAb==\n-----END RSA PRIVATE KEY-----\n"
    "- name: DB_PASSWORD\n  value: hunter2-Xk29q\n"
    "<private>my\nsalary</private> done\n"
)


@pytest.fixture
def id(api):
    api.task_push("Build")
    return api.task_next("ana")["id"]


def kept(api, id):
    text, piece = "", {"offset": 0}
    while (piece := api.task_output(id, piece["offset"]))["text"]:
        text += piece["text"]
    return text


def on_disk(service):
    return b"".join(path.read_bytes() for path in service.settings.memory_dir.glob("taskqueue.db*")).decode("latin-1")


def test_output_is_read_on_from_an_offset(api, id):
    api.task_append("ana", id, "one\n")
    first = api.task_output(id)
    api.task_append("ana", id, "\x1b[31mtwo\x1b[0m\r\n")
    api.task_done("ana", id)

    assert first == {"text": "one\n", "offset": 4, "running": True}
    assert api.task_output(id, 4) == {"text": "two\n", "offset": 8, "running": False}
    assert cli("--project", "global", "task", "output", id, "--follow").stdout == "one\ntwo\n"
    assert cli_json("task", "output", id, "--offset", "6") == {"text": "o\n", "offset": 8, "running": False}


def test_secrets_that_arrive_a_character_at_a_time_never_reach_the_disk(service, api, id):
    position = 0
    for end in range(len(PRINTED) + 1):
        position = api.task_append("ana", id, PRINTED[position:end], position=position, more=True)["position"]

    assert kept(api, id) == scrub(PRINTED)
    assert [secret for secret in (TOKEN[4:], KEY_LINE, "hunter2", "salary") if secret in on_disk(service)] == []


def test_a_coloured_secret_is_redacted(api, id):
    api.task_append("ana", id, f"\x1b[1m{TOKEN[:9]}\x1b[0m{TOKEN[9:]} at 50\r{TOKEN}")

    assert kept(api, id) == "[REDACTED] at 50\n[REDACTED]"


def test_what_is_sent_twice_is_kept_once(api, id):
    for text in ("one\n", "one\n", "one\ntwo\n"):
        api.task_append("ana", id, text, position=0, more=True)

    assert kept(api, id) == "one\ntwo\n"


def test_an_endless_line_is_taken_but_not_cut_inside_a_word(api, id):
    line = "word " * (LONGEST_APPEND // 5 - 2) + TOKEN[:10]

    position = api.task_append("ana", id, line, position=0, more=True)["position"]

    assert position > 0
    assert line[position:].startswith("word ")


def test_only_the_end_of_a_long_output_is_kept(api, id):
    for number in range(30):
        api.task_append("ana", id, f"{number:99}\n" * 500)

    text = kept(api, id)
    assert text.startswith(DROPPED)
    assert text.endswith(" 29\n")
    assert len(text) == len(DROPPED) + MOST_KEPT


def test_only_the_last_holder_appends_and_only_its_project_reads(service, api, id, home):
    with pytest.raises(Conflict):
        api.task_append("bo", id, "mine")
    with pytest.raises(Conflict):
        api.task_append("ana", id, "mine", token=7)
    with pytest.raises(NotFound):
        service.api("bo", Repo(home / "other").path).task_output(id)


def test_forgetting_reaches_output(service, api, id):
    memory = api.remember("The vault code is in the blue binder")
    api.task_append("ana", id, "Recalled: The vault code is in the blue binder\nnext\n")

    api.forget(memory["id"])

    assert "next" in kept(api, id)
    assert "blue binder" not in on_disk(service)


def test_output_goes_after_thirty_days(service, api, id):
    api.task_append("ana", id, "old\n")
    service.advance(20 * 86_400)
    api.task_append("ana", id, "new\n")
    service.advance(11 * 86_400)

    service.tidy()

    assert kept(api, id) == f"{DROPPED}new\n"


def test_a_released_task_is_due_with_its_attempt_unspent(api, id):
    with pytest.raises(Conflict):
        api.task_release("bo", id)
    api.task_release("ana", id)

    assert api.task_next("bo")["attempts"] == 1
