from concurrent.futures import ThreadPoolExecutor

import pytest

from agent_memory import NotFound
from agent_memory.client import mail
from agent_memory.coordination.messages import store
from agent_memory.coordination.messages.mailboxes import Mailboxes
from agent_memory.hub.bus import Peer, Topic
from agent_memory.hub.caller import Caller
from cortexdb.model import GLOBAL
from tests.support.backends import *  # noqa: F403
from tests.support.service import eventually


def subjects(messages):
    return [message["subject"] for message in messages]


def test_a_message_stays_until_its_recipient_acknowledges_it(service, api):
    first = api.msg_send("ana", "bo", "one", "body")
    api.msg_send("ana", "bo", "two")
    service.restart()
    assert subjects(api.msg_inbox("bo")) == subjects(api.msg_inbox("bo")) == ["one", "two"]
    assert api.msg_inbox("cy") == service.api("bo", "other").msg_inbox("bo") == []
    with pytest.raises(NotFound, match="only bo"):
        api.msg_ack("cy", first["id"])
    assert api.msg_ack("bo", first["id"]) == api.msg_ack("bo", first["id"])
    assert subjects(api.msg_inbox("bo")) == ["two"]
    assert [message["acked_by"] for message in api.msg_outbox("ana")] == [["bo"], []]


def test_a_broadcast_reaches_each_other_agent_once(api):
    api.msg_ack("bo", api.msg_send("ana", "*", "freeze")["id"])
    assert [subjects(api.msg_inbox(agent)) for agent in ("ana", "bo", "latecomer")] == [[], [], ["freeze"]]


def test_replies_form_a_thread_and_reach_a_global_sender(service, api):
    question = service.api().msg_send("boss", "ana", "status?")
    answer = api.msg_send("ana", "boss", "fine", reply_to=question["id"])
    assert service.api().msg_inbox("boss") == [answer]
    assert api.msg_send("boss", "ana", "good", reply_to=answer["id"])["thread"] == question["id"]
    with pytest.raises(NotFound):
        api.msg_send("ana", "bo", "re", reply_to="missing")


def test_messages_are_listed_newest_first_by_page_and_thread(service, api):
    first = api.msg_send("ana", "bo", "one")
    service.api("cy", "other").msg_send("cy", "bo", "elsewhere")
    api.msg_send("ana", "cy", "two")
    api.msg_send("bo", "ana", "three", reply_to=first["id"])
    assert subjects(api.msg_list(2, 1)) == ["two", "one"]
    assert subjects(api.msg_list(thread=first["id"])) == ["three", "one"]
    assert len(service.api().msg_list()) == 4


def test_messages_expire(start, repo):
    service = start(AGENT_MSG_TTL=100)
    api = service.api("ana", repo.path)
    api.msg_send("ana", "bo", "soon gone")
    service.advance(101)
    assert api.msg_inbox("bo") == api.msg_outbox("ana") == []


def test_a_waiting_reader_is_woken_and_does_not_poll(api, monkeypatch):
    looks, real = [], store.inbox
    monkeypatch.setattr(store, "inbox", lambda *args: looks.append(args) or real(*args))
    assert api.msg_inbox("bo", wait=0.5) == []
    assert len(looks) <= 2
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(api.msg_inbox, "bo", wait=600)
        api.msg_send("ana", "cy", "another's")
        api.msg_send("ana", "bo", "hers")
        assert subjects(waiting.result(20)) == ["hers"]


def test_a_hook_finds_new_mail_after_its_daemon_has_crashed(services, monkeypatch):
    service, calls = services(), []
    reader = Caller("bo", GLOBAL, None, (), "1", None, None, Peer())
    assert service.run(service.get(Mailboxes).waiting(reader, "bo")) == []

    def crash_once(db):
        calls.append(db)
        if len(calls) == 1:
            raise RuntimeError("boom")
        return []

    async def wake():
        service.orchestrator.hub.bus.wake(Topic.TEAM)

    monkeypatch.setattr(store, "team_projects", crash_once)
    service.run(wake())
    eventually(lambda: len(calls) > 1)
    service.api("ana").msg_send("ana", "bo", "unseen")
    assert subjects(service.run(service.get(Mailboxes).waiting(reader, "bo"))) == ["unseen"]


def test_the_sender_is_told_when_nobody_has_the_recipients_name(api):
    api.coord_presence("amber-otter", "testing")
    warnings = [
        mail.warning(api.msg_send("ana", to, "Hi"), api.coord_who()) for to in ("amber-oter", "amber-otter", "*")
    ]
    assert warnings[0].endswith("Did you mean amber-otter?")
    assert warnings[1:] == ["", ""]
