from contextlib import suppress
from dataclasses import dataclass, field

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import invariant, precondition, rule

from agent_memory import NotFound
from tests.properties.models import AGENTS, TICK, Model, explore

pytestmark = pytest.mark.slow

LIFE = 5 * TICK


@dataclass
class Message:
    sender: str
    recipient: str
    until: int
    acked_by: set[str] = field(default_factory=set)

    def is_for(self, agent):
        return agent != self.sender if self.recipient == "*" else agent == self.recipient


class Messages(Model):
    def __init__(self, service):
        super().__init__(service)
        self.messages = {}

    def live(self):
        return {id: message for id, message in self.messages.items() if message.until > self.now}

    @rule(sender=AGENTS, recipient=AGENTS | st.just("*"))
    def send(self, sender, recipient):
        self.messages[self.api.msg_send(sender, recipient, "Hello")["id"]] = Message(sender, recipient, self.now + LIFE)

    @precondition(lambda self: self.messages)
    @rule(agent=AGENTS, back=st.integers(0, 5))
    def acknowledge(self, agent, back):
        id = list(self.messages)[-1 - back % len(self.messages)]
        if id in self.live() and self.messages[id].is_for(agent):
            self.api.msg_ack(agent, id)
            self.messages[id].acked_by.add(agent)
        elif agent != self.messages[id].sender:  # nothing says what a sender's own acknowledgement means
            with suppress(NotFound):  # refused or not, it changes nothing
                self.api.msg_ack(agent, id)

    @rule(agent=AGENTS)
    def the_outbox_says_who_acknowledged(self, agent):
        listed = {message["id"]: set(message["acked_by"]) for message in self.api.msg_outbox(agent)}
        assert listed == {id: message.acked_by for id, message in self.live().items() if message.sender == agent}

    @invariant()
    def inboxes_hold_what_is_unread_oldest_first(self):
        for agent in ("ana", "ben", "cy"):
            unread = [
                id for id, message in self.live().items() if message.is_for(agent) and agent not in message.acked_by
            ]
            assert [message["id"] for message in self.api.msg_inbox(agent)] == unread

    @rule()
    def a_newcomer_gets_the_broadcasts(self):
        broadcasts = [id for id, message in self.live().items() if message.recipient == "*"]
        assert [message["id"] for message in self.api.msg_inbox("newcomer")] == broadcasts


def test_messages_follow_the_model(services):
    service = services(AGENT_MSG_TTL=LIFE)
    explore(lambda: Messages(service), runs=6)
