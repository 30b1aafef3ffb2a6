"""The text in which a prompt's answers are given."""

from hypothesis import given
from hypothesis import strategies as st

from agent_memory.briefs.quotes import excerpt, quoted
from cortexdb.model import PASSAGE, Memory

FILLER = "The linter found nothing to complain of. " * 10


def test_an_excerpt_begins_where_the_prompts_words_are():
    text = f"{FILLER}Tokens were cached twice.\nThe second copy is gone. {FILLER}"
    assert excerpt(text, "why is the token cache big?", 60) == "… Tokens were cached twice. The second copy is gone. …"


def test_a_short_text_stays_whole_without_its_layout():
    assert (
        excerpt("## Cause\n```sh\nmake  all\n```\n原因です。直しました。", "", 100)
        == "Cause make all 原因です。直しました。"
    )


@given(st.lists(st.text(min_size=1) | st.sampled_from([FILLER * 20, "x" * 9000]), min_size=1, max_size=4), st.text())
def test_each_memory_takes_one_line_and_all_fit_a_small_budget(texts, prompt):
    memories = [Memory(text=text, category=PASSAGE, at=0, details={"origin": "closing"}) for text in texts]
    text = quoted(memories, prompt, 0)
    assert [line[:2] for line in text.splitlines()[1:]] == ["- "] * len(texts)
    assert len(text) < 2600
