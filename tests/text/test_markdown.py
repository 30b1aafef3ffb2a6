import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_memory.text import markdown

LINES = st.sampled_from(["# A", "## B ##", "text", "", "```", "````py", "~~~", "---", "===", "- item", "key: 1", "  "])
FENCES = st.sampled_from(["- ```sh", "  ```", "> ```"])


@given(st.lists(LINES | FENCES))
def test_parsing_and_rendering_gives_the_text_back(lines):
    text = "".join(f"{line}\n" for line in lines)
    assert markdown.render(markdown.parse(text)) == text


def test_headings_are_found_outside_code_and_front_matter():
    text = "---\ntitle: x\n# no\n---\n# C#\n```sh\n# no\n```\n#no\n\n"
    text += "Underlined\n---\n## Closed ##\n```\n## After an open fence\n"
    assert [section.title for section in markdown.parse(text)] == [
        "",
        "C#",
        "Underlined",
        "Closed",
        "After an open fence",
    ]


@given(st.text(), st.integers(5, 50))
def test_any_text_makes_one_entry_that_is_known_until_it_is_edited(text, most):
    line = markdown.one_line(text, most)
    assert len(line) <= most
    assert len(markdown.entry(line).splitlines()) == 1
    assert markdown.is_entry(markdown.entry(line))
    assert not markdown.is_entry(markdown.entry(line).replace("- ", "- edited ", 1))


@pytest.mark.parametrize(
    "code",
    [
        "- ```sh\n  # no\n  ```",
        "1. ```sh\n   # no, and the item ends the fence",
        "> ```\n> # no, and the quotation ends the fence",
        "````md\n```\n# no\n```\n````",
        "~~~\n```\n# no\n~~~",
    ],
)
def test_sections_and_prose_agree_on_where_a_fence_ends(code):
    text = f"{code}\n# Yes\n```\n# no\n```\n"
    assert [section.title for section in markdown.parse(text)] == ["", "Yes"]
    assert "# Yes" in markdown.mask(text)
    assert "no" not in markdown.mask(text)


def test_only_an_entry_escapes_a_comment_and_it_uses_no_entity():
    line = markdown.one_line("Close each <!-- in a template", 100)
    assert line == "Close each <!-- in a template"
    assert markdown.entry(line).startswith("- Close each <\\!-- in a template <!-- atlas:")
    assert markdown.is_entry(markdown.entry(line))
