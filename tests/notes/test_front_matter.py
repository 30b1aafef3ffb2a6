import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_memory.notes import front_matter


def read(source):
    return front_matter.read(f"---\n{source}\n---\nbody\n")


@pytest.mark.parametrize("also", ["", "\nname: Phase 3: login"], ids=["valid", "invalid"])
@pytest.mark.parametrize(
    "source",
    [
        "tags: [ops, db/pg]",
        "tags:\n  - ops\n  - db/pg",
        "tags:\n- '#ops'\n- \"db/pg\"",
        "tags: ops, db/pg",
        "tags: ops db/pg",
        "Tag: '#ops #db/pg'",
        "tags: #ops #db/pg",
        "tags: [#ops, #db/pg]",
        "tags:\n  - #ops\n  - #db/pg",
        "# a comment\n\ndate created: today\ntags: [ops, db/pg, ops]",
    ],
)
def test_tags_are_read_in_every_form(source, also):
    assert read(source + also).tags == ["ops", "db/pg"]


@pytest.mark.parametrize(
    ("source", "aliases"),
    [
        ("aliases: Ship it", ["Ship it"]),
        ("alias: Ship it, Push", ["Ship it", "Push"]),
        ("aliases: ['Doe, Jo', 2024, no]", ["Doe, Jo", "2024", "no"]),
        ("aliases:\n  - Phase 3: login\n  -\n", ["Phase 3: login"]),
        ("aliases: null\ntags: # none yet", []),
        ('{"aliases": ["Ship it"]}', ["Ship it"]),
    ],
)
def test_aliases_are_read_in_every_form(source, aliases):
    matter = read(source)
    assert (matter.aliases, matter.tags, matter.problem, matter.body) == (aliases, [], None, "body\n")


def test_values_stay_as_they_were_typed():
    matter = read("title: 1.10\nsummary: >\n  two\n  lines\ndue: 2024-02-30\nup: [[Home]]")
    assert (matter.title, matter.description) == ("1.10", "two lines")
    assert matter.others() == {"due": "2024-02-30", "up": "[[Home]]"}


def test_invalid_yaml_is_read_line_by_line_and_reported():
    matter = read('type: plan\nname: Phase 3: login\ndescription: |\n  Adds "SSO"\nstray words')
    assert (matter.title, matter.description, matter.unread) == ("Phase 3: login", 'Adds "SSO"', "stray words")
    assert "not valid YAML at line 3" in matter.problem


def test_a_byte_order_mark_and_crlf_change_nothing():
    assert front_matter.read("\ufeff---\r\ntitle: x\r\n---\r\nbody\r\n") == read("title: x")


@pytest.mark.parametrize(
    "text", ["---\nA rule, then prose.\n---\n", "---\ntitle: never closed\n", "\n---\na: b\n---\n"]
)
def test_other_dashes_are_not_front_matter(text):
    assert front_matter.read(text) == front_matter.FrontMatter(text)


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("k0: &k0 [x, x]\n" + "\n".join(f"k{n + 1}: &k{n + 1} [{f'*k{n}, ' * 9}]" for n in range(12)), "expand past"),
        ("loop: &loop [*loop]", "nested over"),
        ("deep:\n" + "- " * 30_000 + "x", "nested over"),
        ("long: " + "x" * 70_000, "over the limit of 64,000"),
        ("bell: \x07", "not valid YAML"),
    ],
    ids=["bomb", "cycle", "deep", "long", "control"],
)
def test_yaml_past_a_limit_is_refused_and_the_title_is_still_read(source, problem):
    matter = read(f"title: Kept\n{source}")
    assert problem in matter.problem
    assert (matter.title, matter.body) == ("Kept", "body\n")


def test_a_yaml_tag_constructs_nothing(home):
    assert read(f"title: !!python/object/apply:os.mkdir [{home}/made]").title == f"{home}/made"
    assert not (home / "made").exists()


@given(st.text("ab:-[]{}#&*!|>'\",?% \n\t\\"))
def test_any_front_matter_gives_a_result(source):
    matter = read(f"title: Kept\n{source}".replace("---", ""))
    assert matter.title.startswith("Kept")
    assert matter.body == "body\n"


def test_yaml_is_loaded_only_for_a_note_with_front_matter():
    script = (
        "import sys; from agent_memory.notes import front_matter; from agent_memory.notes.vault import pages\n"
        "for text in ('# Plain', '---\\na: b\\n---\\n'): front_matter.read(text); print('yaml' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["False", "True"]


def test_a_long_blank_between_commas_is_no_entry():
    assert read(f'aliases: "a,{" " * 60_000},b"').aliases == ["a", "b"]
