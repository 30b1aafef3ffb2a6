"""`<private>` is read the same way wherever text comes in."""

import pytest

from agent_memory.text import markdown, private
from cortexdb.redact import scrub
from tests.support.imports import current, run, write
from tests.support.service import eventually, files_holding, texts

PARTS = [
    "<private>x</private>",
    "<private >x</private >",
    '<private note="a > b">x</PRIVATE>',
    "<Private\n  reason=pay\n>x</ private>",
    "<private pay>x</private>",
    "< private >x< /private >",
    "<private>x<private>x</private>x</private>",
    "<private>`x\n```\n## x\n</private>",
]


@pytest.mark.parametrize("part", PARTS)
def test_every_spelling_of_the_tag_hides_its_text(part):
    text = f"`a`{part} b {part}[[c]]"
    assert private.dropped(text) == scrub(text) == "`a` b [[c]]"
    assert private.covered(text).count("\n") == text.count("\n")
    assert markdown.mask(text).split() == [markdown.CODE * 3, "b", "[[c]]"]


@pytest.mark.parametrize("tag", ["<private>", '<private note="x">', "<private><private></private>"])
def test_without_a_closing_tag_the_rest_is_private(tag):
    assert private.dropped(f"a{tag}x\n# x") == "a"


@pytest.mark.parametrize(
    "text",
    [
        "Use `<private>` and `</private>`, or ``<private>x</private>``.",
        "ssh -i <private key> me@<private-ip> <privateKey> <private/> <private />",
        "if a < private > b",
    ],
)
def test_what_is_no_tag_hides_nothing(text):
    assert private.dropped(text) == text


def test_a_private_part_may_run_past_headings(service, api, home):
    note = "# Team\nWe are four.\n<private>\n## Pay\nAna earns zanzibar\n</private>\n## Hours\nNine to five.\n"
    run(api, "markdown", write(home / "notes/team.md", note))
    imported = current(api)
    assert imported.keys() == {"Team\nWe are four.", "Team > Hours\nNine to five."}
    hot = write(service.settings.memory_dir / "hot.md", note.replace("Nine to five", "Dawn till dusk"))
    eventually(lambda: any("Dawn till dusk" in text for text in texts(api.recall("dawn dusk"))))
    assert files_holding(service.settings.cortex_dir, "zanzibar") == []
    assert "zanzibar" in hot.read_text()
