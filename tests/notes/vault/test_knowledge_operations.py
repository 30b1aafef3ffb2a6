import json

import pytest
from click.testing import CliRunner

from agent_memory import InvalidInput, NotFound
from agent_memory.cli.notes import knowledge
from agent_memory.mcp.tools.text import DATA
from tests.mcp.test_server import session_in
from tests.support.service import eventually, files_holding, texts

DEPLOY = """---
title: "Deploying: C# services"
description: How a build reaches production
tags: [ops/release]
aliases: [Shipping]
owner: Priya
---
## Roll back
Restore the snapshot. ^undo

### Data
Replay the log.

## Checks
See [[Oncall]] and [[Gone]].
"""
ONCALL = "# Oncall\nFirst [[Deploy#Roll back|roll back]]. %% aside %%\nThen [[deploy]].\n"


@pytest.fixture
def folder(service):
    return service.settings.memory_dir / "knowledge"


@pytest.fixture
def api(service):
    api = service.api()
    api.write_knowledge("ops/Deploy", DEPLOY)
    api.write_knowledge("Oncall", ONCALL)
    return api


def slugs(entries):
    return [entry["slug"] for entry in entries]


def test_a_note_is_read_by_any_of_its_names_whole_or_in_part(api):
    for name in ("ops/Deploy", "deploy.md", "shipping", "Deploying: C# services", "[[Deploy|label]]"):
        note = api.read_knowledge(name)
        assert (note["text"], note["backlinks"], note["broken"]) == (DEPLOY, ["Oncall"], ["Gone"])
    assert api.get_knowledge("ops/Deploy") == DEPLOY
    assert api.read_knowledge("Deploying: C# services#^undo")["text"] == "Restore the snapshot. ^undo\n"
    assert api.read_knowledge("deploy#roll back")["text"] == DEPLOY[DEPLOY.index("## R") : DEPLOY.index("\n## C")]

    for name, remedy in [("shiping", "mean 'ops/Deploy'"), ("deploy#rollback", "mean 'Roll back'"), ("zz", "list")]:
        with pytest.raises(NotFound, match=remedy):
            api.read_knowledge(name)
    api.write_knowledge("parcels", "# Shipping")
    with pytest.raises(InvalidInput, match="'ops/Deploy', 'parcels'"):
        api.read_knowledge("Shipping")


def test_notes_links_and_the_graph_are_data(api):
    assert slugs(api.list_knowledge()) == ["Oncall", "ops/Deploy"]
    for only in ({"tag": "#OPS"}, {"folder": "ops/"}, {"words": "production ship"}):
        assert slugs(api.list_knowledge(**only)) == ["ops/Deploy"]
    assert api.list_knowledge(tag="op") == []
    assert [link["line"] for link in api.knowledge_backlinks("Shipping")] == [2, 3]
    assert api.knowledge_backlinks("Shipping#roll back") == [
        {"source": "Oncall", "line": 2, "link": "Deploy#Roll back", "context": "First [[Deploy#Roll back|roll back]]."}
    ]
    assert api.knowledge_broken_links() == [{"source": "ops/Deploy", "line": 15, "link": "Gone", "missing": "note"}]
    graph = api.knowledge_graph(missing=True)
    assert {node["id"]: node["exists"] for node in graph["nodes"]} == {
        "Oncall": True,
        "ops/Deploy": True,
        "Gone": False,
    }
    assert [tuple(edge.values()) for edge in graph["edges"]] == [
        ("Oncall", "ops/Deploy", 2),
        ("ops/Deploy", "Oncall", 1),
        ("ops/Deploy", "Gone", 1),
    ]
    assert [len(each) for each in api.knowledge_graph().values()] == [2, 2]


def test_front_matter_helps_recall_and_is_not_shown(api):
    for word in ("services", "release", "shipping"):
        assert "Deploying: C# services > Roll back > Data\nReplay the log." in texts(api.recall(word))
    assert texts(api.recall("Priya")) == ["Deploying: C# services\nHow a build reaches production"]
    api.write_knowledge("ops/Deploy", DEPLOY.replace("Shipping", "Launching"))
    eventually(lambda: api.recall("launching") and not api.recall("shipping"))
    api.write_knowledge("kiwi-care", "Water weekly.")
    assert eventually(lambda: texts(api.recall("kiwi"))) == ["Water weekly."]


def test_invalid_yaml_is_reported_and_leaves_the_note_readable_and_searchable(api):
    api.write_knowledge("plan", "---\nname: Phase 3: login\n---\nUse passkeys.\n")
    assert eventually(lambda: texts(api.recall("login"))) == ["Phase 3: login\nUse passkeys."]
    [problem] = api.read_knowledge("Phase 3: login")["problems"]
    assert api.rebuild_knowledge()["problems"] == [f"plan.md: {problem}"]
    assert "not valid YAML at line 2" in api.read_knowledge("manifest#Problems")["text"]


def test_the_pages_come_with_the_first_note_follow_edits_and_go_with_the_last(service, folder):
    api = service.api()
    assert (api.rebuild_knowledge()["written"], list(folder.iterdir())) == ([], [])
    (folder / "a.md").write_text("# Quokka\n[[b]]")
    eventually(lambda: (folder / "GRAPH.md").exists())
    assert "no such note: b" in (folder / "MANIFEST.md").read_text()
    (folder / "b.md").write_text("# Wombat")
    eventually(lambda: "n1 --> n2" in (folder / "GRAPH.md").read_text())

    def stamps():
        return {page: (page.stat().st_ino, page.stat().st_mtime_ns) for page in folder.glob("[MG]*")}

    before = stamps()
    (folder / "b.md").write_text("# Wombat\nNo page shows this.")
    assert api.rebuild_knowledge() == {"notes": 2, "links": 1, "written": [], "broken": [], "problems": []}
    assert stamps() == before
    api.reindex()
    assert [hit["source"] for hit in api.recall("quokka manifest flowchart")] == ["knowledge/a.md#Quokka"]

    (folder / "a.md").unlink()
    eventually(lambda: not files_holding(folder, "Quokka"))
    (folder / "b.md").unlink()
    eventually(lambda: not list(folder.iterdir()))


def test_a_users_own_page_is_a_note_and_a_generated_one_takes_no_writes(api, folder):
    api.rebuild_knowledge()
    (folder / "MANIFEST.md").write_text("Cargo: tea")
    report = api.rebuild_knowledge()
    assert (report["notes"], api.get_knowledge("MANIFEST")) == (3, "Cargo: tea")
    assert report["problems"][0].startswith("MANIFEST.md is your own file")
    assert eventually(lambda: texts(api.recall("cargo"))) == ["Cargo: tea"]
    with pytest.raises(InvalidInput, match="is generated"):
        api.write_knowledge("GRAPH", "It would be overwritten.")

    page = api.get_knowledge("GRAPH")
    (folder / "GRAPH.md").write_text(f"---\nupdated: today\n---\n{page}scribble")
    assert api.get_knowledge("GRAPH") == f"---\nupdated: today\n---\n{page}"


@pytest.mark.parametrize(
    ("word", "trace"), [("production", "How a build reaches production"), ("gone", "Gone"), ("snapshot", "snapshot")]
)
def test_a_forgotten_section_leaves_no_trace_in_the_vault(api, folder, word, trace):
    [hit] = eventually(lambda: api.recall(word))
    api.forget(hit["id"])
    assert files_holding(folder, trace) == []
    assert api.read_knowledge("Shipping#Data")["text"] == "### Data\nReplay the log.\n"


def test_nothing_private_is_copied_out_of_a_note(api, folder):
    text = (
        "---\ntags: <private>a numbat b</private>\n---\n<private>\n# numbat\n[[numbat]]\nnumbat</private> [[Oncall]]\n"
    )
    (folder / "own.md").write_text(text)
    api.reindex()
    copies = [api.rebuild_knowledge(), api.list_knowledge(), api.knowledge_backlinks("Oncall"), api.recall("numbat")]
    assert "numbat" not in json.dumps([*copies, api.read_knowledge("own", redact=True)])
    assert files_holding(folder, "numbat") == [str(folder / "own.md")]


def test_the_commands_print_what_a_person_needs(api):
    def run(line, status=0):
        result = CliRunner().invoke(knowledge, line)
        assert result.exit_code == status, result.output
        return result

    def words(line, status=0):
        return " ".join(run(line, status).stdout.split())

    assert "ops/Deploy 1 1 1 Deploying: C# services: How a build reaches production #ops/release" in words("list")
    read = run("read shipping")
    assert (read.stdout, read.stderr) == (DEPLOY, "\nLinked from (1): Oncall\nBroken links (1): Gone\n")
    assert run("cat Oncall").stdout == ONCALL
    assert words("backlinks deploy").endswith("Oncall.md:3 deploy Then [[deploy]].")
    assert words("broken", status=1).endswith("ops/Deploy.md:15 note Gone")
    assert words("graph --missing").endswith("ops/Deploy Oncall, Gone (missing)")
    assert words("rebuild").startswith("Notes: 2. Links: 4. Broken: 1.")


def test_one_small_mcp_tool_lists_reads_and_writes(api, home):
    with session_in(home) as mcp:
        [tool] = [tool for tool in mcp.tools() if tool.name == "knowledge"]
        assert len(json.dumps([tool.description, tool.input_schema])) < 200 * 3.5
        assert mcp("knowledge", action="list", name="ship").splitlines() == [
            DATA,
            "- ops/Deploy: Deploying: C# services: How a build reaches production #ops/release",
        ]
        assert mcp("knowledge", action="read", name="Shipping#Data").splitlines() == [
            DATA,
            "slug: ops/Deploy",
            "backlinks: Oncall",
            "broken links: Gone",
            "> ### Data",
            "> Replay the log.",
        ]
        long = "[[Lost]]\n" + "filler line\n" * 2000 + "last"
        assert mcp("knowledge", action="write", name="long", text=long) == f"Wrote long.\n{DATA}\nbroken links: Lost"
        assert "page 1 of 2" in mcp("knowledge", action="read", name="long")
        assert "> last" in mcp("knowledge", action="read", name="long", page=2)
        assert "until now meant ops/Deploy" in mcp("knowledge", action="write", name="deploy", text="Another.")
        assert "needs `text`" in mcp("knowledge", action="write", name="long", fails=True)
        assert "plain slug" in mcp("knowledge", action="write", name="long#Part", text="x", fails=True)
        assert "Did you mean" in mcp("knowledge", action="read", name="oncal", fails=True)
    assert api.get_knowledge("long") == long
