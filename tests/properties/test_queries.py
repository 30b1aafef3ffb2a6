"""A query is plain text, wherever it is given."""

import itertools
from contextlib import suppress

import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st

from agent_memory import InvalidInput
from tests.properties.effort import examples
from tests.properties.inputs import SYNTAX, TEXT

pytestmark = pytest.mark.slow

SCRIPTS = [
    "abcdefgXYZ",
    "éèüñçßøİıǅ",
    "абвгдеёйЖ",
    "αβγδάςΣ",
    "ابتثجةى",
    "कखगिीु्",
    "缓存数据库",
    "かなカナ",
    "한국어",
    "กขคเ้",
    "0123",
]
WORD = st.one_of(
    *[st.text(letters, min_size=1, max_size=8) for letters in SCRIPTS],
    st.text(st.characters(categories=["L", "Nd"]), min_size=1, max_size=6),
    st.sampled_from(["AND", "NOT", "NEAR", "the", "parseHttpHeader", "snake_case", "v1.2.3", "C++", "yesterday"]),
).filter(lambda word: word[0].isalnum())
GAP = st.lists(st.sampled_from([piece for piece in SYNTAX if "private" not in piece]), max_size=2).map(" ".join)


def test_any_query_gives_a_result_or_a_refusal(api, repo, assert_unharmed):
    api.remember("The cache was moved yesterday", files=["src/a.py"])
    api.lesson("Never run `git push --force`")
    api.lesson("Keep it short", when="pytest *", files=["src/**"])
    api.write_knowledge("note", "# Note\nWords.\n")

    @examples(40)
    @given(TEXT)
    @example("\ud800")
    def check(query):
        assert isinstance(api.recall(query, explain=True), list)
        assert isinstance(api.recall_for_prompt(query), list)
        assert "git push --force" in api.get_context(query)
        assert isinstance(api.lessons_for(command=query, content=query, error=query), list)
        assert isinstance(api.browse_memories(query)["memories"], list)
        with suppress(InvalidInput):
            assert isinstance(api.browse_memories(query, ranked=True)["memories"], list)
        with suppress(InvalidInput):
            assert isinstance(api.lessons_for(path=query), list)
        with suppress(InvalidInput):
            assert isinstance(api.list_knowledge(query), list)
        assert_unharmed()

    check()


def test_any_lesson_can_be_matched_against_any_action(service, assert_unharmed):
    projects = (f"p{number}" for number in itertools.count())

    @examples(20)
    @given(TEXT, st.none() | TEXT, st.lists(TEXT, max_size=1), TEXT)
    def check(text, when, files, action):
        api = service.api("ana", next(projects))
        plain = api.lesson("Look first", when="terraform apply")
        with suppress(InvalidInput):
            api.lesson(text, when=when, files=files)
        assert isinstance(api.lessons_for(command=action, path="src/a.py", content=action, error=action), list)
        assert plain["id"] in [lesson["id"] for lesson in api.lessons_for(command="terraform apply")]
        assert_unharmed()

    check()


def test_a_text_is_found_by_itself_and_by_each_of_its_words(service):
    projects = (f"p{number}" for number in itertools.count())

    @examples(30)
    @given(st.lists(st.tuples(WORD, GAP), min_size=1, max_size=4))
    def check(parts):
        api, text = service.api("ana", next(projects)), " ".join(itertools.chain(*parts))
        memory = api.remember(text)
        assume("REDACTED" not in memory["text"])
        for query in (text, *(word for word, _ in parts)):
            assert [found["id"] for found in api.recall(query)] == [memory["id"]], ascii(query)
            assert [found["id"] for found in api.browse_memories(query)["memories"]] == [memory["id"]], ascii(query)

    check()
