"""Text comes back from the Markdown files as it went in, and what the user wrote outlives Atlas's rewrites."""

import itertools
import re

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from cortexdb.redact import scrub
from tests.properties.effort import examples
from tests.properties.inputs import SYNTAX, TEXT, UNUSUAL, WORDS, text_of
from tests.support.service import eventually

pytestmark = pytest.mark.slow

STRUCTURE = [
    *["", "", "# Title", "## Mine", "### Deeper", "```", "````md", "~~~", "---", "===", "title: x", "<!--", "-->"],
    *["## RECENT LESSONS", "## recent lessons ##", "RECENT LESSONS", "## OPERATOR NOTES", "## OPEN THREADS"],
    *["## Current Work", "## Pending Actions", "- mine", "  - nested", "    code", "words  ", "\t", "| a | b |"],
    "- edited by hand <!-- atlas:00000000 -->",
]
LINE = text_of(SYNTAX, WORDS, UNUSUAL, most=4).map(lambda text: re.sub("[\r\n\0]", "", text).lstrip("\ufeff"))
LINES = st.lists(st.one_of(*[st.sampled_from(STRUCTURE)] * 2, LINE), max_size=14)
ENTRY = re.compile(r"- \[app\] .* <!-- atlas:\w{8} -->")


def is_within(some, lines):
    rest = iter(lines)
    return all(line in rest for line in some)


@pytest.mark.parametrize("shelf", ["warm", "knowledge"])
def test_any_text_comes_back(api, assert_unharmed, shelf):
    write, get = getattr(api, f"write_{shelf}"), getattr(api, f"get_{shelf}")

    @examples(30)
    @given(LINES.map("\n".join) | TEXT)
    def check(sent):
        text = re.sub("\r\n?", "\n", scrub(sent).removeprefix("\ufeff"))
        assume(not text.startswith("\ufeff"))  # a second mark cannot be told from the file's own
        assert write("note", sent) == get("note") == text  # nothing is left of the text before it
        if shelf == "knowledge":
            assert api.read_knowledge("note")["text"] == text
        assert_unharmed()

    check()


def test_lines_added_by_hand_outlive_the_next_write(service, api, assert_unharmed):
    slugs = (f"note{number}" for number in itertools.count())

    @examples(20)
    @given(LINES, LINES, st.lists(st.integers(0, 14), min_size=1, max_size=3))
    def check(first, second, places):
        slug = next(slugs)
        lines = api.write_warm(slug, "\n".join(first)).split("\n")
        added = [f"My own line {number}" for number in range(len(places))]
        for place, line in zip(places, added, strict=True):
            lines.insert(place, line)
        (service.settings.memory_dir / f"projects/{slug}.md").write_text("\n".join(lines))
        after = api.write_warm(slug, "\n".join(second)).split("\n")
        assert [after.count(line) for line in added] == [1] * len(added)
        assert_unharmed()

    check()


@pytest.mark.parametrize("name", ["hot.md", "session.md"])
def test_a_file_written_by_hand_keeps_its_text(service, api, assert_unharmed, name):
    path, numbers = service.settings.memory_dir / name, itertools.count()

    def rewritten():
        summary = f"Step {next(numbers)} is done"
        api.write_session(summary, next_steps=[f"After: {summary}"])
        api.get_hot()
        eventually(lambda: f"After: {summary}".encode() in path.read_bytes(), patience=10)
        return path.read_bytes().decode()

    rewritten()

    @examples(15)
    @given(LINES, st.sampled_from(["", "\ufeff"]), st.sampled_from(["\n", "\r\n"]), st.booleans())
    def check(lines, bom, ending, ends_in_one):
        written = ending.join(lines) + ending * ends_in_one
        assume(written.strip())
        (draft := path.with_name("draft")).write_bytes((bom + written).encode())
        draft.replace(path)
        for _ in range(2):
            text = rewritten()
            assert text.startswith("\ufeff") == bool(bom)
            now = text.removeprefix(bom).split(ending if ending in written else "\n")
            assert is_within(lines, now)
            assert all(line in lines or not line or line.startswith("## ") or ENTRY.fullmatch(line) for line in now)
        assert sum("After: Step" in line for line in now) == 1
        assert_unharmed()

    check()


def test_a_lesson_of_any_text_is_one_entry(api, assert_unharmed):
    numbers = itertools.count()

    def outline(text):
        return [token.type for token in MarkdownIt().parse(text)]

    for number in range(15):  # from here on each new lesson pushes an old one out
        api.lesson(f"Filler {number}")
    before = eventually(lambda: "Filler 14" in (hot := api.get_hot()) and hot)

    @examples(20)
    @given(TEXT | LINES.map("\n".join))
    def check(text):
        mark = f"Lesson{next(numbers)}x"
        api.lesson(f"{mark} {text}")
        hot = eventually(lambda: mark in (hot := api.get_hot()) and hot, patience=10)
        (line,) = [line for line in hot.splitlines() if mark in line]
        assert ENTRY.fullmatch(line)
        assert len(hot.splitlines()) == len(before.splitlines())
        assert outline(hot) == outline(before)
        assert_unharmed()

    check()
