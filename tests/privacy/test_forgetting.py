import json
import shlex
import sqlite3
import subprocess
import sys

import pytest

from agent_memory import InvalidInput
from agent_memory.coordination.tasks.store import TaskDatabase
from agent_memory.privacy.in_databases import erase_from_every_table
from agent_memory.privacy.traces import Traces
from cortexdb import database, memories, merging
from tests.support.repos import Repo
from tests.support.service import cli, eventually, files_holding, texts

TEXT = 'Quokka\'s café is on "floor nine",\n' + "past the stairs and " * 20 + "behind the wombat"


def holding(service, *words):
    folders = (service.settings.memory_dir, service.settings.cortex_dir)
    return [file for folder in folders for word in words for file in files_holding(folder, word)]


def in_cortex(service, work):
    return service.run(service.orchestrator.hub.cortex.write(work))


def say_and_store(api, conversation):
    memory = api.remember(TEXT)
    conversation.begin(f"Please note that {TEXT}")
    conversation.run(f"agent-memory remember {shlex.quote(TEXT)}")
    conversation.finish(f"Stored: {TEXT}")
    for _ in range(3):
        api.record_call("Bash", "x", command=f"echo {TEXT}")
    return memory


def test_no_record_of_atlas_holds_a_forgotten_text_and_nothing_writes_it_back(service, api, converse):
    conversation = converse()
    memory = say_and_store(api, conversation)
    service.settings.log_file.write_text(f"WARNING é: {TEXT} was refused\n")
    assert len(set(holding(service, "uokka"))) >= 5

    assert api.forget(memory["id"])["remains"] == []
    assert holding(service, "uokka", "wombat") == []
    conversation.run("make test")
    conversation.finish()
    assert api.get_session(conversation.id)["summary"].startswith("Goal: Please note that [FORGOTTEN]")
    assert service.settings.log_file.read_text().endswith("*** was refused\n")
    service.stop()
    assert holding(service, "uokka") == []


def test_what_someone_wrote_and_other_projects_are_listed_and_never_changed(service, api, converse, home):
    command = "npm run test:integration"
    line = f"cd web && {command} && ./deploy.sh"
    here, there = converse(), converse(folder=Repo(home / "shop").path)
    shop = service.api("ana", home / "shop")
    for conversation in (here, there):
        conversation.begin("Ship the release")
        conversation.run(line)
        conversation.run(f"p{command}s")
        conversation.finish()
    task, other = api.task_push("Nightly", body=line, every=3600), shop.task_push("Nightly", body=line)
    state = api.write_session("Halfway", next_steps=[line], session_id=here.id)
    here.prompt("Then tidy the changelog")
    here.finish()
    message, event = api.msg_send("ana", "bo", "Tonight", line), api.publish("ran", line)
    api.write_knowledge("deploying", f"{line}\n")
    here.prompt(f"Never run `{command}` on Fridays.")

    remains = " ".join(api.forget(api.remember(command)["id"])["remains"])

    commands = [entry["text"] for entry in api.get_journal(here.id) if entry["kind"] == "command"]
    assert commands == ["cd web && [FORGOTTEN] && ./deploy.sh", f"p{command}s"]
    assert line in texts(shop.get_journal(there.id))
    assert line in shop.get_session(there.id)["summary"]
    assert [api.task_get(task["id"])["body"], shop.task_get(other["id"])["body"]] == [line, line]
    assert (api.msg_inbox("bo")[0]["body"], api.events(), api.get_knowledge("deploying")) == (
        line,
        [event],
        f"{line}\n",
    )
    assert api.get_session(here.id)["next_steps"] == [line]
    assert command in api.list_memories("lesson")[0]["text"]
    for part in (task["id"], other["id"], state["id"], message["id"], there.id, "deploying.md", "agent-memory erase"):
        assert part in remains


def test_a_global_memory_leaves_the_project_where_it_is_forgotten_and_the_briefs_that_cited_it(
    service, api, converse, home
):
    rule = "Keep the quokka cluster warm at night"
    lesson = api.lesson(rule, scope="global")
    here, there = converse(), converse(folder=Repo(home / "shop").path)
    for conversation in (here, there):
        assert rule in conversation.begin(f"Why must we {rule}?")
    shop = service.api("ana", home / "shop")
    shop.get_timeline(there.id)

    assert "(shop)" in api.forget(lesson["id"])["remains"][0]
    assert "quokka" not in json.dumps(api.get_timeline(here.id))
    assert [entry["kind"] for entry in shop.get_timeline(there.id)["entries"] if rule in entry["text"]] == ["prompt"]


def test_erase_shows_what_it_will_change_and_then_leaves_the_text_in_no_file(service, api, converse, home):
    conversation, shop = converse(), service.api("ana", Repo(home / "shop").path)
    memory = say_and_store(api, conversation)
    api.write_session(f"Learned that {TEXT}", next_steps=["Tell the others"])
    api.publish("news", {"said": [TEXT], "count": 1})
    api.msg_send("ana", "bo", "News", f"FYI: {TEXT}. Bye")
    task, other = shop.task_push("Visit", body=TEXT.upper()), shop.remember(f"Bo says: {TEXT}", tags=["zoo"])
    api.coord_claim("ana", "kitchen", reason=TEXT)
    note = service.settings.memory_dir / "knowledge/places.md"
    note.write_text(f"# Places\nThe gym is shut.\n{TEXT}\n")
    api.reindex()
    aside = service.settings.aside_dir / "old"
    aside.mkdir(parents=True)
    (aside / "damaged.db").write_bytes(b"\xff\0" + TEXT.encode())
    copy = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).backup(sqlite3.connect(sys.argv[2]))"
    subprocess.run(
        [sys.executable, "-c", copy, service.settings.cortex_dir / "agent_system.db", aside / "a.db"], check=True
    )
    service.settings.spool_dir.mkdir(exist_ok=True)
    (service.settings.spool_dir / "1.refused").write_text(json.dumps({"text": TEXT}))

    api.get_timeline(conversation.id)  # which saves the marks that wait in memory
    preview = api.erase_preview(id=memory["id"])
    assert {"kind": "task", "name": task["id"], "project": "shop", "excerpt": "[FORGOTTEN]"} in preview["places"]
    assert shop.task_get(task["id"])["body"] == TEXT.upper()

    erased = api.erase(id=memory["id"])
    shown, changed = (
        [place for place in each["places"] if place["kind"] != "loop record"]  # which is saved late, perhaps in between
        for each in (preview, erased)
    )
    assert (changed, erased["remains"]) == (shown, [])
    assert holding(service, "uokka", "UOKKA", "wombat") == []
    assert api.events()[0]["data"] == {"said": ["[FORGOTTEN]"], "count": 1}
    assert api.msg_inbox("bo")[0]["body"] == "FYI: [FORGOTTEN]. Bye"
    assert shop.get(other["id"]) == other | {"text": "Bo says: [FORGOTTEN]"}
    assert note.read_text() == "# Places\nThe gym is shut.\n[FORGOTTEN]\n"


def test_the_erase_command_reads_a_secret_from_stdin_asks_first_and_is_not_recorded(service, api, converse, repo):
    secret, conversation = "hunter2x", converse()
    task = api.task_push("Rotate", body=f"vault -u{secret}, as in the wiki")
    # As if an earlier release had missed it.
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    store = service.get(TaskDatabase).store
    service.run(store.write(lambda db: db.execute("UPDATE tasks SET title = ?", (f"Rotate {token}",)).rowcount))
    conversation.begin("Get rid of the leak")

    refused = cli("erase", input=f"{secret}\n", status=1, cwd=repo.path).stderr
    assert all(part in refused for part in (task["id"], "vault -u[FORGOTTEN], as", "--yes"))
    assert secret in api.task_get(task["id"])["body"]
    assert "Erased from 1 place" in cli("erase", "--yes", input=secret).stdout
    assert api.erase(token)["remains"] == []
    conversation.run(f"echo {secret} | agent-memory erase --yes")
    conversation.finish(f"{secret} is gone.")
    assert holding(service, secret, "a1B2c3") == []
    for wrong in ({}, {"text": "a b"}, {"text": secret, "id": "abcdef"}):
        with pytest.raises(InvalidInput, match="Give"):
            api.erase(**wrong)


def test_no_import_brings_an_erased_secret_back(service, api, repo, home):
    secret = "tangerine walrus"
    api.remember(f"The vault's code is {secret}")
    records, page = [], {"cursor": None}
    while (page := api.export_page(page["cursor"]))["cursor"]:
        records += page["records"]
    (home / "notes.md").write_text(f"## Vault\nBo says that the code is {secret}.\n")
    said = {"type": "user", "sessionId": "s1", "cwd": str(repo.path), "timestamp": "2020-01-01T00:00:00Z"}
    said["message"] = {"role": "user", "content": f"Change the vault's code from {secret}"}
    (home / "past.jsonl").write_text(json.dumps(said) + "\n")
    api.erase(secret)

    api.import_records([record | {"id": "a" * 16} if record["type"] == "memory" else record for record in records])
    cli("import", "markdown", home / "notes.md", cwd=repo.path)
    api.import_transcript(home / "past.jsonl")
    assert sum("[FORGOTTEN]" in text for text in texts(api.list_memories())) == 4
    assert holding(service, "walrus") == []


def test_earlier_wordings_and_merged_copies_go_too_but_not_what_was_stored_separately(service, api):
    first, copy = api.remember("the quokka sleeps by day"), api.remember("By day the quokka sleeps")
    in_cortex(service, lambda db: merging.merge(db, first["id"], [copy["id"]], "c", service.now()))
    api.notify({"type": "said", "texts": [first["text"], copy["text"]]})
    latest, other = (
        api.revise(first["id"], "the wombat digs at night"),
        api.remember("Bo says the wombat digs at night"),
    )
    (note,) = api.forget(latest["id"])["remains"]
    assert other["id"] in note
    assert (holding(service, "quokka"), api.get(other["id"])) == ([], other)


def test_an_order_that_was_learned_from_the_same_words_goes_too(service, api, converse):
    converse().begin("From now on, always feed the quokka at noon.")
    assert len(api.list_memories("lesson")) == 1
    assert api.forget(api.remember("Feed the quokka at noon")["id"])["remains"] == []
    assert holding(service, "quokka") == []


def test_a_short_text_goes_only_where_it_was_stored(api, converse):
    conversation = converse()
    conversation.begin("yes")
    conversation.run("agent-memory remember 'yes' && yes | apt install eyes")
    api.forget(api.remember("yes")["id"])
    assert texts(api.get_journal(conversation.id)) == [
        "yes",
        "agent-memory remember '[FORGOTTEN]' && yes | apt install eyes",
    ]


def test_a_forgotten_summary_is_not_drawn_again(service, api, converse):
    conversation = converse()
    conversation.begin("Move the quokka enclosure to the north side")
    conversation.finish("The wombat objects.")
    api.forget(api.get_session(conversation.id)["id"])
    conversation.prompt("Now paint the fence")
    conversation.finish()
    assert holding(service, "quokka", "wombat") == []


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_section_leaves_its_file_except_for_the_lines_that_the_user_wrote(service, api, newline):
    api.write_knowledge("zoo", "## Quokka\nquokka\n\n## Mixed\nwombat\n\n## Other\nkept\n")
    file = service.settings.memory_dir / "knowledge/zoo.md"
    file.write_text(file.read_text().replace("wombat\n", "wombat\nmy own numbat\n"), newline=newline)
    mixed = eventually(lambda: api.recall("numbat"))[0]
    assert api.forget(api.recall("quokka")[0]["id"])["remains"] == []
    (note,) = api.forget(mixed["id"])["remains"]
    assert "knowledge/zoo.md" in note
    assert file.read_bytes().decode() == "## Mixed\nmy own numbat\n\n## Other\nkept\n".replace("\n", newline)
    api.reindex()
    assert (holding(service, "uokka", "wombat"), api.recall("numbat")) == ([], [])
    assert api.write_knowledge("zoo", "## Other\nnew\n").startswith("## Other\nnew\n\n## Mixed\nmy own numbat\n")


def promote(service, api):
    lesson = api.lesson("Never run `quokka wipe` against the wombat cluster, whatever the runbook may say")
    in_cortex(service, lambda db: memories.count_firing(db, [lesson["id"]] * 5))
    (finding,) = api.consolidate()["findings"]
    note = api.consolidate_settle(finding["id"], "promote")["note"]
    api.write_knowledge("other", "Unrelated.\n")
    assert len(api.recall("quokka")) == 2
    return lesson, service.settings.memory_dir / note


def test_a_promoted_lesson_takes_its_note_with_it(service, api):
    lesson, file = promote(service, api)
    api.notify({"type": "read", "note": file.stem})
    assert api.forget(lesson["id"])["remains"] == []
    assert (holding(service, "uokka", "wombat"), file.exists()) == ([], False)
    assert sorted(path.name for path in file.parent.iterdir()) == ["GRAPH.md", "MANIFEST.md", "other.md"]


def test_a_promoted_note_is_of_atlas_s_writing(service, api):
    lesson, file = promote(service, api)
    (section,) = (hit for hit in api.recall("quokka") if hit["category"] == "section")
    (note,) = api.forget(section["id"])["remains"]
    assert (lesson["id"] in note, file.exists()) == (True, False)


def test_what_the_user_added_to_a_promoted_note_is_kept_under_another_name(service, api):
    lesson, file = promote(service, api)
    file.write_text(file.read_text().replace("- lesson\n", "- lesson\n- mine\nowner: bo\n") + "\nAsk Bo first.\n")
    (note,) = api.forget(lesson["id"])["remains"]
    assert ("knowledge/kept.md" in note, holding(service, "uokka", "wombat"), file.exists()) == (True, [], False)
    assert api.get_knowledge("kept") == '---\ntags: ["mine"]\nowner: bo\n---\nAsk Bo first.\n'


@pytest.mark.parametrize("said", ["We buy Quokka in March", "Quokka", ">\n  We buy\n  Quokka", '"Quokka: ours"'])
def test_a_description_goes_with_the_section_that_shows_it(service, api, said):
    api.write_knowledge("plan", f"---\ndescription: {said}\ntags: [deal]\n---\nNine million.\n\n## Other\nkept\n")
    assert api.forget(api.recall("quokka")[0]["id"])["remains"] == []
    assert holding(service, "uokka") == []
    assert api.get_knowledge("plan").split() == ["---", "tags:", "[deal]", "---", "##", "Other", "kept"]


@pytest.mark.parametrize("top", ["---\ntitle: Quokka merger\ntags: [a]\n---\n", "# Quokka merger\n\n"])
def test_a_title_is_named_while_it_heads_other_text_and_goes_with_the_last(service, api, top):
    api.write_knowledge("quokka", f"{top}## Price\nnine million\n\n## Date\nin spring\n")
    (note,) = api.forget(api.recall("million")[0]["id"])["remains"]
    assert "title or heading stays in knowledge/quokka.md" in note
    assert api.forget(api.recall("spring")[0]["id"])["remains"] == []
    assert (holding(service, "uokka"), list((service.settings.memory_dir / "knowledge").iterdir())) == ([], [])


def test_a_description_or_a_file_name_of_the_users_is_named(service, api):
    (service.settings.memory_dir / "knowledge/plan.md").write_text("---\ndescription: Quokka\n---\n")
    (note,) = api.forget(eventually(lambda: api.recall("quokka"))[0]["id"])["remains"]
    assert "knowledge/plan.md" in note
    api.write_knowledge("we-buy-the-wombat", "Soon.\n")
    (note,) = api.forget(api.remember("We buy the wombat")["id"])["remains"]
    assert "name of knowledge/we-buy-the-wombat.md" in note


@pytest.mark.parametrize("between", ["\n", "\n- ", ". "])
def test_one_line_or_sentence_of_it_is_erased_too(service, api, converse, between):
    memory = api.remember(f"Run the tests{between}The quokka owes us a lot of money")
    conversation = converse()
    conversation.begin("Run the tests")
    conversation.finish("The quokka owes us a lot of money")
    assert api.forget(memory["id"])["remains"] == []
    assert (holding(service, "uokka"), "Run the tests" in api.get_hot()) == ([], True)


def test_a_directive_file_is_named_and_left_alone(api, repo):
    file = repo.write("AGENTS.md", "## Zoo\nFeed the quokka every morning\n")
    (note,) = api.forget(eventually(lambda: api.recall("quokka"))[0]["id"])["remains"]
    assert ("AGENTS.md" in note, "quokka" in file.read_text(), api.recall("quokka")) == (True, True, [])


def test_an_erasure_that_was_cut_short_is_finished_at_the_next_start(service, api):
    id = api.remember(TEXT)["id"]
    api.notify({"type": "news", "text": TEXT})
    api.list_conversations()
    in_cortex(service, lambda db: memories.queue_erasure(db, memories.forget(db, id, service.now())))
    service.restart()
    eventually(lambda: not holding(service, "uokka"))


def test_a_daemon_that_is_down_is_named_and_its_database_is_done_when_it_is_back(service, api):
    id = api.remember(TEXT)["id"]
    api.publish("news", TEXT)
    service.stop()
    events = service.settings.memory_dir / "events.db"
    aside = events.rename(events.with_name("aside"))
    events.write_text("not a database")
    service.start()
    assert "pg_broadcast is down" in api.erase(id=id)["remains"][0]
    aside.replace(events)
    service.restart()
    eventually(lambda: not holding(service, "uokka"))


def test_a_reader_that_holds_the_log_is_named_and_outlasted(service, api, monkeypatch):
    monkeypatch.setattr(database, "_BUSY_TIMEOUT", 0)
    monkeypatch.setattr(database, "_TRUNCATION_RETRY", 0.02)
    id = api.remember(TEXT)["id"]
    script = "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.execute('BEGIN');"
    script += "db.execute('SELECT * FROM memories').fetchall(); print(flush=True); sys.stdin.read()"
    command = [sys.executable, "-c", script, service.settings.cortex_dir / "agent_system.db"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
        reader.stdout.readline()
        assert any("agent_system.db" in note for note in api.forget(id)["remains"])
    eventually(lambda: not holding(service, "uokka"))


@pytest.mark.parametrize(
    ("text", "quoted", "left"),
    [
        ("修复了数据库连接超时", "他说修复了数据库连接超时了", "他说[FORGOTTEN]了"),
        ("Пароль лежит под ковриком", "да, пароль лежит под ковриком", "да, [FORGOTTEN]"),
        ("Пароль лежит под ковриком", json.dumps(["Пароль лежит под ковриком"]), '["[FORGOTTEN]"]'),
        ("100% of a_b is in C:\\temp\\new", json.dumps(["100% of a_b is in C:\\temp\\new"]), '["[FORGOTTEN]"]'),
        (TEXT, f"a {TEXT[:50]}\n[…]\n{TEXT[-50:]} b", "a [FORGOTTEN] b"),
        (TEXT, f"{TEXT[:50]} but not the rest", f"{TEXT[:50]} but not the rest"),
        ("the naïve café opens late", "so the nai\u0308ve cafe\u0301 opens late", "so [FORGOTTEN]"),
        ("use uv", "we use uv here", "we use uv here"),
        ("👍", "remember 👍", "remember [FORGOTTEN]"),
    ],
)
def test_a_table_of_any_shape_is_swept(text, quoted, left):
    db = sqlite3.connect(":memory:")
    db.execute("CREATE TABLE odd (a TEXT, b, path TEXT, PRIMARY KEY (a, b)) WITHOUT ROWID")
    db.execute("CREATE VIRTUAL TABLE found USING fts5 (words)")
    db.execute("INSERT INTO odd VALUES (?1, 1, ?1)", (quoted,))
    db.execute("INSERT INTO found VALUES (?)", (quoted,))
    erase_from_every_table(db, Traces([text]))
    assert db.execute("SELECT * FROM odd, found").fetchall() == [(left, 1, quoted, left)]
    db.close()


@pytest.mark.parametrize(
    ("text", "quoted", "left"),
    [
        (TEXT, f"So: {TEXT.upper()}, I hear", "So: [FORGOTTEN], I hear"),
        (TEXT, f"Goal: {TEXT[:60]}… Ran: make", "Goal: [FORGOTTEN]… Ran: make"),
        (TEXT, f"{TEXT[:50]} but not the rest", f"{TEXT[:50]} but not the rest"),
        ("修复了数据库连接", "他说修复了数据库连接了", "他说[FORGOTTEN]了"),
        ("4821", "PIN 4821, not 148210", "PIN [FORGOTTEN], not 148210"),
    ],
)
def test_a_text_is_found_by_its_fingerprints_alone(text, quoted, left):
    fingerprints = Traces([text], thorough=True).fingerprints()
    assert Traces(fingerprints=fingerprints, thorough=True).erased(quoted) == left
