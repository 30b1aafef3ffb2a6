"""What the manual says, held against the code and the tree."""

import re
import shlex
from itertools import groupby
from pathlib import Path

import click
import pytest
from markdown_it import MarkdownIt

from agent_memory import config
from agent_memory.cli.root import cli
from cortexdb.redact import scrub
from scripts import reference

ROOT = Path(__file__).parent.parent.parent
PAGES = {
    path: MarkdownIt("commonmark").enable("table").parse(path.read_text())
    for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)


def inline(page, *types):
    return [child for token in PAGES[page] for child in token.children or () if child.type in types]


def anchors(page):
    """As GitHub makes them."""
    tokens = PAGES[page]
    headings = (tokens[n + 1].content for n, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def table(page, first_heading):
    lines = (ROOT / page).read_text().partition(f"\n| {first_heading} |")[2].partition("\n\n")[0].splitlines()[2:]
    assert lines
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]


def command_lines(page):
    """The words after each `agent-memory`, and inline code that begins with a command, such as `team share --into`."""
    spans = [token.content for token in inline(page, "code_inline")]
    scripts = [line for token in PAGES[page] if token.info == "sh" for line in token.content.splitlines()]
    for text in spans + scripts:
        if "agent-memory " in text:
            for _, run in groupby(shlex.split(text, comments=True), lambda word: word in ("|", "&&", ">")):
                program, *words = run
                if program == "agent-memory":
                    yield words
    for words in map(str.split, spans):
        if len(words) > 1 and words[0] in cli.list_commands(None) and words[0] != "git":
            yield words


def unknown_words(words):
    command, is_value = cli, False
    for word in (word.strip("[]").partition("=")[0] for word in words):
        options = {"--help"} | {name for param in command.params for name in (*param.opts, *param.secondary_opts)}
        if re.match(r"--?[a-z]", word) and " " not in word:
            if word not in options:
                yield word
            is_value = any(word in param.opts and not param.is_flag for param in command.params)
        elif is_value:
            is_value = False
        elif isinstance(command, click.Group) and re.fullmatch(r"[a-z][a-z-]*", word):
            command = command.get_command(None, word)
            if command is None:
                yield word
                return


def test_the_reference_is_current():
    stale = [path.name for path, text in reference.pages().items() if path.read_text() != text]
    assert not stale, "run .venv/bin/python scripts/reference.py"


@each_page
def test_links_and_their_anchors_lead_somewhere(page):
    broken = []
    for link in (token.attrs.get("href") or token.attrs["src"] for token in inline(page, "link_open", "image")):
        path, _, anchor = link.partition("#")
        target = (page.parent / path).resolve() if path else page
        if "://" not in link and not (target.exists() and (not anchor or anchor in anchors(target))):
            broken.append(link)
    assert broken == []


def test_the_readme_lists_every_page():
    listed = {ROOT / link for pages, _ in table("README.md", "Page") for link in re.findall(r"\((.*?)\)", pages)}
    assert listed == set(ROOT.glob("docs/*.md"))


def test_command_lines_name_real_commands_and_options():
    lines = [(page.name, words) for page in PAGES for words in command_lines(page)]
    assert len(lines) > 100
    assert [(name, words) for name, words in lines if list(unknown_words(words))] == []


@pytest.mark.parametrize(
    ("line", "unknown"),
    [
        ("recal tabs", "recal"),
        ("team shar", "shar"),
        ("--project app team share [--into NAME] --all", "--all"),
        ("lesson x --files a", "--files"),
    ],
)
def test_a_wrong_command_line_would_be_noticed(line, unknown):
    assert list(unknown_words(line.split())) == [unknown]


def test_paths_in_the_tree_exist():
    tops = ("agent_memory/", "cortexdb/", "tests/", "scripts/", "benchmarks/", "faults/", ".ci/")
    spans = (token.content for page in PAGES for token in inline(page, "code_inline"))
    paths = {word for span in spans for word in span.split() if word.startswith(tops)}
    assert paths
    assert [path for path in paths if not any(ROOT.glob(path))] == []


def test_the_settings_are_the_examples_word_for_word():
    example = re.findall(r"((?:^# .*\n)+)#(\w+)=(.*)", (ROOT / "config.example.env").read_text(), re.MULTILINE)

    def words(text):
        return re.sub(r"\]\(.*?\)|[`\[#]|\.(?=\s|$)", "", text).split()

    assert [[words(cell) for cell in row] for row in table("docs/settings.md", "Setting")] == [
        [[name], words(default), words(meaning)] for meaning, name, default in example
    ]


def test_every_setting_that_a_page_names_exists():
    named = {name for page in PAGES for name in re.findall(r"\bAGENT_[A-Z_]+", page.read_text())}
    assert named - set(config.VARIABLES) == {"AGENT_NO_HOOKS"}


@pytest.mark.parametrize(("heading", "survives"), [("Caught", False), ("Missed", True)])
def test_redaction_catches_and_misses_what_the_manual_says(heading, survives):
    secret = re.compile("hunter2|swordfish|Zk8fQ2mL9xT4vB7n")
    examples = [text for _, cell in table("docs/security.md", heading) for text in re.findall("`(.*?)`", cell)]
    assert all(map(secret.search, examples))
    assert [text for text in examples if bool(secret.search(scrub(text))) != survives] == []
