import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from agent_memory import config
from agent_memory.notes.vault import pages
from agent_memory.notes.vault.note import Note, mask
from agent_memory.notes.vault.vault import Vault

DEPLOY = "---\naliases: [Ship it]\n---\n# Deploying\n## Roll back: how?\n### Data\nRestore. ^undo\n## `make` *all*\n"


def note(text, file="note.md"):
    return Note.parse(file, Path(file), 0, text)


def vault_of(texts, attachments=()):
    return Vault([note(text, f"{slug}.md") for slug, text in texts.items()], attachments)


@pytest.fixture
def settings(home):
    settings = config.load({"HOME": str(home)})
    (settings.memory_dir / "knowledge").mkdir(parents=True)
    return settings


@pytest.mark.parametrize(
    "text",
    [
        "[[Deploy]]",
        "[[ dEPLOY.MD |label]]",
        "![[ops/Deploy]]",
        "[[/ops/Deploy#roll back how]]",
        "[[../ops/Deploy#Deploying#Data]]",
        "[[Deploy#`make` *all*]]",
        "[[Deploy#^UNDO|label]]",
        "| a | [[Deploy#Data\\|label]] |",
        "[label](Deploy.md)",
        '[a [b]](../ops/Deploy.md#Roll%20back:%20how? "tip")',
        "[label](<ops/Deploy#Roll back how>)",
        "[label][1]\n\n[1]: ../ops/Deploy.md",
        '---\nup: "[[Deploy]]"\n---\n',
        "---\nup: [[Deploy]]\ngrid: [[1, 2], [3, 4]]\n---\n",
        "---\nup:\n  - [[Deploy|label]]\n# [[Commented]]\n---\n",
        "---\nname: a: b\nup: [[Deploy]]\n---\n",
        "- item\n\n    [[Deploy]]",
        "a stray ` here\n\n[[Deploy]] and ` there",
        "100%% sure of [[Deploy]]",
        "`%%` [[Deploy]] `%%`",
        "> ```\n> code\n\n[[Deploy]]",
    ],
)
def test_a_link_reaches_its_note(text):
    vault = vault_of({"ops/Deploy": DEPLOY, "team/source": text})
    assert [(each.target, each.missing, each.by_alias) for each in vault.links] == [("ops/Deploy", None, False)]
    assert [each.source for each in vault.backlinks("ops/Deploy")] == ["team/source"]


@pytest.mark.parametrize(
    "text",
    [
        "`[[A]]` and ``a ` [[A]]``",
        "```sh\nif [[ -f x ]]; then\n```",
        "````\n```\n[[A]]\n```\n````",
        "~~~\n[[A]]",
        "> [!note]\n> ```\n> [[A]]\n>\n> ```",
        "1. ```\n   [[A]]\n\n   ```",
        "text\n\n    [[A]]\n\n\t[[A]]",
        "%% [[A]]\n\n[[A]] %% <!-- [[A]] -->",
        "<private><private>x</private> [[A]]</private>",
        "$$\n[[a]]\n$$",
        "\\[[A]] [[]] [[A\nB]]",
        "[a](https://example.org/a.md) [b](mailto:b@example.org) [c]() [d](../projects/app.md)",
    ],
)
def test_code_comments_and_addresses_hold_no_links(text):
    assert vault_of({"source": text}).links == []


def test_a_shared_name_means_the_top_note_then_the_neighbour_then_the_shortest_path():
    texts = {"archive/X": "", "a/b/X": "", "archive/near": "[[X]]", "far": "[[X]] [[b/x]] [[./X]] [[chive/X]]"}
    assert [each.target for each in vault_of(texts).links] == ["archive/X", "a/b/X", "a/b/X", None, None]
    assert vault_of(texts | {"X": ""}).links[0].target == "X"


def test_names_match_however_their_accents_are_encoded_and_may_hold_dots_and_brackets():
    vault = vault_of({"Cafe\u0301": "", "v1.2": "", "a [b] c": "", "s": "[[CAFÉ]] [[v1.2]] [[a [b] c]]"})
    assert [each.target for each in vault.links] == ["Cafe\u0301", "v1.2", "a [b] c"]


def test_broken_links_say_where_they_are_and_what_is_missing():
    text = "---\nup: '[[Gone]]'\n---\n# Here\n```\n# Code\n```\n[[#Here]] [[#Code]] [[MANIFEST]]\n"
    text += "![[Plan.PNG|200]] ![](img/lost.png)\n[[Deploy#^no]] [[Deploy#Data#Deploying]]"
    vault = vault_of({"source": text, "Deploy": DEPLOY}, ["img/plan.png"])
    assert [(each.link.line, each.link.written, each.missing) for each in vault.broken] == [
        (2, "Gone", "note"),
        (8, "#Code", "heading"),
        (9, "img/lost.png", "attachment"),
        (10, "Deploy#^no", "block"),
        (10, "Deploy#Data#Deploying", "heading"),
    ]
    assert vault.backlinks("source") == []


def test_a_link_by_alias_counts_and_its_author_is_told_how_obsidian_needs_it():
    vault = vault_of({"ops/Deploy": DEPLOY, "source": "[[ship it]]"})
    assert (vault.broken, list(vault.edges())) == ([], [("source", "ops/Deploy")])
    assert vault.problems(vault.notes["source"])[0].endswith("Write [[ops/Deploy|ship it]].")


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("---\ntitle: Given\n---\n# Heading", "Given"),
        ("Heading [[a|b]]\n===\n## Below", "Heading b"),
        ("# One\n# Two", "note"),
        ("%%\n# Hidden\n%%", "note"),
    ],
)
def test_a_title_comes_from_front_matter_the_top_heading_or_the_file(text, title):
    assert note(text).title == title


def test_tags_in_prose_count_too():
    assert note("---\ntags: a\n---\n# H\n#A #b/c #12 x#y `#z` [[N #h]] #日本").tags == ("a", "b/c", "日本")


@pytest.mark.parametrize(
    ("before", "block", "after"),
    [
        ("# H\n", "one\ntwo ^x", "\n\nnext"),
        ("- a\n", "- b\n  more ^x\n  - child", "\n- c"),
        ("text\n\n", "| a |\n|---|\n\n^x", "\n\nnext"),
        ("text\n\n", "- a\n- b\n\n^x", ""),
        ("```\nnot ^x\n```\n\n", "```\na\n\nb\n```\n^x", "\n"),
        ("2^x\n\n", "> a\n> b ^x", ""),
    ],
)
def test_an_anchor_names_its_block(before, block, after):
    text = before + block + after
    assert text[slice(*note(text).outline.span("^x", mask(text)))] == block


@given(st.lists(st.sampled_from([*"\n\n`[]()#|^>- \t\\a", "```", "%%", "[[", "]]", "---", " ^b", "# ", "<!--", "$$"])))
def test_any_text_is_a_note_whose_parts_can_be_read(pieces):
    text = "".join(pieces)
    outline = note(text).outline
    assert len(mask(text)) == len(text)
    assert all(heading.title in text[heading.start : heading.end] for heading in outline.headings)
    assert all(f"^{block}" in text[slice(*outline.span(f"^{block}", mask(text)))] for block in outline.blocks)


def test_unlinked_mentions_are_whole_names_in_prose(settings):
    texts = {
        "Deploy": DEPLOY,
        "release-train": "Deploy it, as [[Deploy]] says. The release train leaves.",
        "release": "Redeploying `Deploy`, src/deploy.py\n\nship\n\nit",
        "连接池": "",
        "source": "We SHIP\nIT on the release train.\n检查连接池大小",
    }
    for slug, text in texts.items():
        (settings.memory_dir / f"knowledge/{slug}.md").write_text(text)
    assert [(each.source, each.target, each.name, each.line) for each in Vault.read(settings).unlinked_mentions()] == [
        ("source", "Deploy", "SHIP IT", 1),
        ("source", "release-train", "release train", 2),
        ("source", "连接池", "连接池", 3),
    ]


def test_only_changed_files_are_read_again(settings):
    folder = settings.memory_dir / "knowledge"
    for name in "ab":
        (folder / f"{name}.md").write_text("[[c.png]]")
    first = Vault.read(settings)
    assert Vault.read(settings, first) is first
    (folder / "b.md").write_text("[[a]]")
    (folder / "c.png").touch()
    second = Vault.read(settings, first)
    assert second.notes["a"] is first.notes["a"]
    assert (len(first.broken), second.broken, list(second.edges())) == (2, [], [("b", "a")])


def test_files_that_are_not_notes_do_not_stop_the_rest(settings, home):
    folder = settings.memory_dir / "knowledge"
    (folder / ".trash").mkdir()
    (folder / ".trash/old.md").write_text("old")
    (home / "outside.md").write_text("# Outside")
    (folder / "out.md").symlink_to(home / "outside.md")
    (folder / "latin.md").write_bytes(b"caf\xe9")
    (folder / "windows.md").write_bytes(b"\xef\xbb\xbf---\r\ntitle: Saved\r\n---\r\n[[latin]] ^a\r\n[[#^a]]")
    vault = Vault.read(settings)
    assert ([each.title for each in vault.notes.values()], vault.broken) == (["latin", "Saved"], [])
    assert vault.notes["latin"].problems == ("it is not UTF-8 text (byte 3). Save it as UTF-8.",)


@pytest.mark.parametrize(
    "title",
    [
        'Say "hi"',
        "a[0] (b) {c}",
        "a | b \\",
        "end",
        "<b>x</b> &amp;",
        "数据库 — ß",
        "```",
        "*a* _b_ $$x$$ #1;",
        "- 1. a",
    ],
)
def test_a_title_stays_text_in_both_pages(title):
    rendered = pages.render(vault_of({"a (1) #%": f"---\ntitle: '{title}'\ndescription: '{title}'\n---\n"}))
    parser = MarkdownIt().enable("table")
    inline = [token.children for token in parser.parse(rendered["MANIFEST.md"]) if token.type == "inline"]
    (opening, shown, _), [description] = inline[-5:-3]
    assert (opening.attrs["href"], shown.content, description.content) == ("a%20%281%29%20%23%25.md", title, title)
    [chart] = [token.content for token in parser.parse(rendered["GRAPH.md"]) if token.info == "mermaid"]
    label = re.fullmatch(r'flowchart LR\n  n1\["((?:[\w ,-]|#\d+;)+)"\]\n', chart)[1]
    assert re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label) == title


@pytest.mark.parametrize("title", ["Note", '"' * 200, "𠀀" * 200], ids=["short", "escaped", "astral"])
def test_a_graph_of_2000_notes_keeps_its_hub_within_mermaids_limits(title):
    titles = {str(n): title for n in range(2000)} | {"hub": "Hub"}
    edges = [(str(n), target) for n in range(2000) for target in ("hub", *(str((n + k) % 2000) for k in range(1, 6)))]
    chart = pages.flowchart(titles, edges)
    assert len(chart.text.encode("utf-16-le")) // 2 <= 50_000
    assert chart.text.count("-->") == chart.edges == 500
    assert '["Hub"]' in chart.text
    assert len(set(re.findall(r"n\d+", chart.text.partition("-->")[2]))) == chart.nodes


@pytest.mark.parametrize("part", ["[[a]]\n", "# a\n", "a ^a\n"])
def test_a_note_is_told_to_be_split_only_past_the_limit(part):
    assert [len(note(part * count).problems) for count in (10_000, 10_001)] == [0, 1]


def test_long_front_matter_is_masked_in_few_lines():
    text = f"---\na: {'x' * 100_000}\n---\n# Title\n"
    assert (len(mask(text)), mask(text).count("\n"), note(text).title) == (len(text), 3, "Title")
