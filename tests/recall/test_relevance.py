"""Which hits are given with a prompt."""

import pytest

from agent_memory.recall.relevance import chosen, is_question
from cortexdb.model import PASSAGE, Memory
from cortexdb.search import Hit, Novelty

QUESTION = "why does the export time out on large projects?"
REQUEST = "Can you make the export faster on large projects?"
NEW = Novelty(information=3, share=1)


def hit(text, closeness, category=PASSAGE, origin="closing"):
    memory = Memory(text=f"{text}\nlarge export", category=category, details={"origin": origin})
    return Hit(memory, 1, {}, {}, closeness)


def given(prompt, hits, novelty=NEW):
    return [memory.text.partition("\n")[0] for memory in chosen(prompt, novelty, hits, lambda text: "always" in text)]


@pytest.mark.parametrize(
    ("prompt", "asks"),
    [
        ("where is the port set", True),
        ("the release died, what did we change?", True),
        ("how can we tell which agent is active?", True),
        ("can you tell me why it broke?", True),
        ("原因は何でしたか。", True),
        ("¿por qué falla?", True),
        ("can you add a test?", False),
        ("テストを追加してもらえますか？", False),
        ("open /report?tab=summary", False),
        ("Is it slow? " + "Then rewrite it. " * 30, False),
    ],
)
def test_a_question_asks_for_knowledge_and_not_for_work(prompt, asks):
    assert is_question(prompt) is asks


def test_a_question_gets_a_few_if_one_is_close_and_a_request_gets_only_a_very_close_best():
    hits = [hit("a", 0.9), hit("b", 1.1), hit("c", 0.3), hit("d", 0.8), hit("e", 1.1)]
    assert given(QUESTION, hits) == ["a", "b", "d"]
    assert given(QUESTION, [hit("a", 0.9), hit("b", 0.9)]) == []
    assert given(REQUEST, hits) == []
    assert given(REQUEST, [hit("a", 1.3), hit("b", 1.3)]) == ["a"]


def test_a_reply_that_matches_only_by_its_lead_is_passed_over():
    routine = Memory(text=f"Re: {REQUEST}\nCommitted.", category=PASSAGE, details={"origin": "closing"})
    assert given(REQUEST, [Hit(routine, 1, {}, {}, 1.5), hit("a", 1.3)]) == ["a"]


def test_a_follow_up_question_gets_one():
    assert given(QUESTION, [hit("a", 1.4), hit("b", 1.4)], Novelty(information=3, share=0.6)) == ["a"]


def test_a_follow_up_and_a_commonplace_bring_nothing():
    hits = [hit("a", 1.25)]
    assert given(QUESTION, hits) == given(REQUEST, hits) == ["a"]
    for novelty in (Novelty(information=3, share=0.2), Novelty(information=0.5, share=1)):
        assert given(QUESTION, hits, novelty) == given(REQUEST, hits, novelty) == []


def test_what_was_meant_to_be_kept_needs_less_and_brings_no_passages_along():
    hits = [hit("a", 0.9), hit("note", 0.8, "note"), hit("always profile first", 0.8, origin="prompt")]
    assert given(QUESTION, hits) == given(REQUEST, hits) == ["note", "always profile first"]


def test_neither_the_same_question_nor_a_summary_is_an_answer_but_a_statement_is():
    hits = [hit(QUESTION, 2, origin="prompt"), hit("summary", 2, "session"), hit("It is the NAS.", 2, origin="prompt")]
    assert given(QUESTION, hits) == ["It is the NAS."]
    assert given(REQUEST, hits) == []


def reply(prompt, text, closeness):
    return Hit(
        Memory(text=f"Re: {prompt}\n{text}", category=PASSAGE, details={"origin": "closing"}), 1, {}, {}, closeness
    )


def test_an_earlier_request_is_no_answer_but_its_reply_is():
    asked = Hit(
        Memory(text="Speed up the large export", category=PASSAGE, details={"origin": "prompt"}), 1, {}, {}, 1.5
    )
    found = reply(asked.memory.text, "Each row opened a connection.", 0.4)
    assert chosen(QUESTION, NEW, [asked, found], lambda text: False) == [found.memory]
    assert given(QUESTION, [hit("Find out why it takes so long", 1.5, origin="prompt")]) == []


def test_work_that_is_asked_for_again_brings_no_old_outcome_but_an_inquiry_does():
    chore, inquiry = "run the unit tests and fix whatever fails", "find out why the unit tests are flaky"
    assert given(chore, [reply(chore, "All 42 unit tests pass now.", 2)]) == []
    assert given(inquiry, [reply(inquiry, "The unit tests share a port.", 2)]) == [f"Re: {inquiry}"]
