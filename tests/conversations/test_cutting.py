import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_memory.conversations.entries import Entry
from agent_memory.conversations.passages.cutting import cut, weight
from agent_memory.conversations.passages.drafts import drafts_of

SENTENCE = "The cache is keyed by path and by time of change. "


def drafts(kind, text, *earlier, files=()):
    return drafts_of(Entry(kind, text, 0), [Entry(*each, 0) for each in earlier], files.__contains__)


@given(st.lists(st.sampled_from(["# Title\n", "\n\n", "\n- item", "```\n", "**Bold:**\n", SENTENCE * 7, "語" * 500])))
def test_no_word_is_lost_and_no_piece_is_long(parts):
    message = "".join(parts)
    pieces = [piece.text for piece in cut(message)]
    assert "".join("".join(pieces).split()) == "".join(message.split())
    assert all(piece.strip() and weight(piece) <= 1400 for piece in pieces)


@pytest.mark.parametrize("sentence", [SENTENCE, "キャッシュはパスと更新時刻で引かれます。", "कैश पथ से बनता है। "])
def test_a_long_paragraph_is_cut_between_sentences(sentence):
    pieces = cut(sentence * 80)
    assert len(pieces) > 1
    assert all(piece.text.endswith(sentence.strip()) and 350 < weight(piece.text) < 900 for piece in pieces)


def test_code_stays_whole_and_with_the_line_that_introduces_it():
    code = "Run this:\n```sh\n# not a heading\n\n" + "make check-everything\n" * 12 + "```"
    assert [piece.text for piece in cut(f"{SENTENCE * 12}\n\n{code}")][1] == code


def test_a_later_piece_is_led_by_the_request_and_its_headings():
    message = f"## Findings\n### Cache\n{SENTENCE * 12}\n\n{SENTENCE * 12}"
    first, second = drafts("closing", message, ("prompt", "Why is the second build slow?"), ("prompt", "yes, go"))
    assert first.text.startswith("Re: Why is the second build slow?\n## Findings\n### Cache\nThe cache")
    assert second.text.startswith("Re: Why is the second build slow? > Findings > Cache\nThe cache")


@pytest.mark.parametrize("text", ["commit this", "Done.", "yes, please do that", "はい", "👍"])
def test_small_talk_is_not_kept(text):
    assert drafts("prompt", text) == drafts("closing", text) == []


def test_of_a_pasted_log_only_the_ends_are_kept():
    kept = drafts("prompt", "Explain this failure:\n" + "error: worker timed out again\n" * 250 + "Is it the proxy?")
    assert len(kept) == 4
    assert kept[-1].text.endswith("Is it the proxy?")


def test_a_passage_is_about_the_files_that_it_names_or_else_its_turn_edited():
    earlier = [("edit", "src/old.py"), ("prompt", "go on"), ("edit", "src/cache.py")]
    [named] = drafts("closing", "See `old.py:12`, docs/a.md and/or the logs.", *earlier, files={"docs/a.md"})
    [unnamed] = drafts("closing", SENTENCE, *earlier)
    assert (named.files, unnamed.files) == (["src/old.py", "docs/a.md"], ["src/cache.py"])
