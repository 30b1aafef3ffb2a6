"""Whatever the user points at is imported, or listed with the reason."""

import os

from tests.support.imports import counts, current, jsonl, learning, run, write
from tests.support.service import cli


def skipped(report):
    return {os.path.relpath(skip["path"], report["path"]): skip["reason"] for skip in report["skipped"]}


def test_each_file_of_a_markdown_folder_is_imported_or_listed(api, home):
    folder = home / "notes"
    for name, text in {
        "react.mdc": "---\ndescription: React: rules\nglobs: *.tsx,src/**/*.{js,jsx}\n---\nUse hooks",
        "all.MDC": "---\ndescription:\nglobs: *.py\nalwaysApply: true\n---\nBe brief",
        "a.Markdown": "Long suffix",
        "page.mdx": "import Tabs from '@theme/Tabs';\n\n# Page\n```js\nimport x from 'y'\n```",
        "ana.md": "---\ntitle: Ana\nrole: on call\ntags: [people]\n---\n",
        "title.md": "---\ntitle: Only a title\n---",
        "empty.md": "\n",
        "notes.txt": "Plain",
        ".cursor/rules/hidden.mdc": "Hidden",
        "node_modules/x/README.md": "Theirs",
    }.items():
        write(folder / name, text)
    (folder / "out.md").symlink_to(write(home / "outside.md", "Outside"))
    for _ in range(2):
        report = run(api, "markdown", folder)
        assert report["files"] == 6
        assert {name: reason.partition(".")[0] for name, reason in skipped(report).items()} == {
            "empty.md": "it holds nothing to import",
            "notes.txt": "its name does not end in ",
            ".cursor": "it is hidden",
            "node_modules": "it holds other people's packages",
            "out.md": "it is a link that leads out of the folder",
        }
    assert set(current(api)) == {
        "React: rules\nUse hooks\n(Only for *.tsx,src/**/*.{js,jsx})",
        "Be brief",
        "Long suffix",
        "Page\n```js\nimport x from 'y'\n```",
        "Ana\nrole: on call",
        "Only a title",
    }
    assert counts(run(api, "markdown", folder / ".cursor")) == {"added": 1}


def test_every_source_takes_names_in_any_case_and_lists_what_it_does_not_read(api, home):
    entity = {"type": "entity", "name": "api", "entityType": "service"}
    for source, files in {
        "gstack": {"learnings.JSONL": jsonl(learning("k", "Upper case")), "plan.md": "A plan", "other.jsonl": "{}\n"},
        "mcp-memory": {"Memory.JSONL": jsonl(entity), "old.jsonl": jsonl(entity)},
        "claude-memory": {"topic.MD": "A topic", "scratch.txt": "Scratch"},
    }.items():
        read, *others = (write(home / source / name, text).name for name, text in files.items())
        report = run(api, source, home / source)
        assert (counts(report), sorted(skipped(report))) == ({"added": 1}, sorted(others))
        assert skipped(run(api, source, home / source / read)) == {}


def test_an_import_that_reads_nothing_fails_and_says_so(api, home):
    (home / "empty").mkdir()
    assert "holds no files that `import markdown` reads" in cli("import", "markdown", home / "empty", status=1).stdout
    said = cli("import", "gstack", write(home / "slug/notes.jsonl", "{}\n"), status=1).stdout
    assert said.startswith("Nothing was imported")
    assert "notes.jsonl: it is not learnings.jsonl" in said


def test_front_matter_in_toml_is_read_as_that_in_yaml_is(api, home):
    head = '+++\ntitle = "Launch"\ndate = 2024-03-05T12:00:00Z\ntags = ["ops"]\n[extra]\ndraft = true\n+++\n'
    write(home / "site/a.md", f"{head}We shipped".replace("\n", "\r\n"))
    write(home / "site/b.md", "+++\nThree pluses\n+++\nare only a rule here")
    run(api, "markdown", home / "site")
    taken = current(api)
    assert set(taken) == {"Launch\nWe shipped", "+++\nThree pluses\n+++\nare only a rule here"}
    launch = taken["Launch\nWe shipped"]
    assert (launch["at"][:16], launch["tags"]) == ("2024-03-05T12:00", ["markdown", "ops"])
