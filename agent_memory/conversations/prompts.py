"""Whether a prompt asks for new work, or only answers the agent's question."""

from agent_memory.conversations.entries import Entry
from agent_memory.conversations.live import Conversation
from agent_memory.recall.relevance import subject_words

_MOST_NEW_WORDS = 2  # in an answer, beyond those of its question


def question_in(closing: str) -> str:
    """The message's last line, if that asks something."""
    last = closing.rstrip().rpartition("\n")[2]
    return last if last.rstrip("*_)\"'”").endswith(("?", "\uff1f", "\u061f")) else ""


def is_answer(prompt: str, closing: str) -> bool:
    """A request may follow "Anything else?" too, but it brings a subject of its own."""
    question = question_in(closing)
    return bool(question) and len({*subject_words(prompt)} - {*subject_words(question)}) <= _MOST_NEW_WORDS


def take_up_if_new(conversation: Conversation, prompt: Entry, closing: str) -> None:
    """Its work stays what it was through small talk, and through the answer to its own question."""
    if subject_words(prompt.text) and not (conversation.work and is_answer(prompt.text, closing)):
        conversation.take_up("" if prompt.elsewhere else prompt.text, prompt.at)
