import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from agent_memory import InvalidInput
from agent_memory.briefs.digest_layout import DEPTHS
from agent_memory.briefs.digest_overview import LONGEST, checked
from cortexdb import memories
from cortexdb.model import Memory
from tests.mcp.test_server import session_in
from tests.support.model_command import ModelCommand
from tests.support.service import cli, eventually, files_holding

DAY = 86_400
CITES_THE_FIRST = """
first = re.search(r"\\(([0-9a-f]{8}),", read())[1]
print(f"Sure! Here it is:\\n\\n## Week\\nThe team settled on a queue ({first}). It won a prize (0badc0de).")
"""


def under(digest, title):
    return digest.partition(f"## {title}\n")[2].partition("\n## ")[0]


def write(service, work):
    return service.run(service.orchestrator.hub.cortex.write(work))


def test_a_digest_tells_who_did_what_and_each_line_leads_to_its_source(service, api, repo):
    repo.commit("Cache the exchange rates", "src/rates.py")
    api.git_watch(repo.path)
    api.decide("Bill in cents", "floats lost a penny in March")
    api.lesson("Run the migrations before the seeds")
    api.remember("Invoices are numbered by year")
    service.api("bo", repo.path).write_session("Drafted the refund flow", open_questions=["Who approves refunds?"])
    service.api("bo", "another").decide("Of another project", "")

    digest = api.digest()

    assert "- Bill in cents. Why: floats lost a penny in March (" in under(digest, "Decisions")
    assert "- bo: Drafted the refund flow." in under(digest, "Work done")
    assert "made 1 commit:\n- Cache the exchange rates (" in under(digest, "Work done")
    assert "before the seeds" in under(digest, "Lessons")
    assert re.search(r"Who approves refunds\? \(\w+, bo, ", under(digest, "Open questions"))
    cited = re.findall(r"^- (?:bo: )?(\w+ \w+).* \((\w+), [^()]+\)$", digest, re.MULTILINE)
    assert len(cited) == digest.count("\n- ") == 6
    assert all(words in api.get(id)["text"] for words, id in cited)
    assert "Of another project" not in digest
    assert re.search(r"Of another project \(.*, another\)", api.digest(all_projects=True))


def test_the_period_is_read_in_the_callers_zone_by_the_services_clock(service, api, monkeypatch):
    service.advance(datetime(2031, 1, 6, 16, tzinfo=UTC).timestamp() - service.now())  # Tuesday 01:00 in Tokyo
    api.remember("Before midnight", at="2031-01-06T14:59Z")
    api.remember("After midnight", at="2031-01-06T15:01Z")
    api.remember("Over a week old", at="2030-12-29T00:00Z")
    monkeypatch.setenv("TZ", "Asia/Tokyo")

    today = api.digest("today")

    assert today.startswith("# Digest: app, from Tue 7 Jan 2031 00:00 to Tue 7 Jan 2031 01:00 JST\n")
    assert "After midnight" in today
    assert "Before midnight" not in today
    assert api.digest(datetime(2031, 1, 6, 15, tzinfo=UTC)) == today
    assert "Before midnight" in api.digest()
    assert "Over a week old" not in api.digest()
    assert "from Mon 30 Dec 2030 00:00" in cli("digest", "--since", "last", "week", "--project", "app").stdout
    with pytest.raises(InvalidInput, match="Cannot read 'whenever'"):
        api.digest("whenever")


def test_the_mcp_tool_reads_times_in_its_own_zone(api, repo):
    decision = api.decide("Bill in cents", "floats lose pennies")
    with session_in(repo.path, TZ="JST-9") as mcp:
        digest = mcp("digest", since="last monday", depth="standard")
        assert re.match(r"# Digest: app, from Mon .* 00:00 to .* JST\n", digest)
        assert f"({decision['id'][:8]}, ana" in digest
        assert "Cannot read 'soon'" in mcp("digest", since="soon", fails=True)


def test_an_empty_period_says_what_to_try(service, api):
    assert "agent-memory git watch" in api.digest()
    api.remember("Old news", at="2020-05-17T12:00Z")
    advised = re.search(r"Nothing was recorded in this period.*`--since (\S+)`", api.digest())
    assert "Old news" in api.digest(advised[1])
    assert "in the future" in api.digest("2999-01-01")
    assert "--all-projects" in service.api().digest()


def test_replaced_stale_and_muted_memories(service, api):
    old = api.decide("Queue jobs in Redis", "it is there already")
    service.advance(30 * DAY)
    new = api.revise(old["id"], "Queue jobs in Postgres")
    api.mute(api.decide("Use tabs", "")["id"])
    api.remember("The parser is in one file")
    write(service, lambda db: db.execute("UPDATE memories SET stale_commit = 'c0ffee123' WHERE category = 'note'"))

    digest = api.digest()

    current, replaced = under(digest, "Decisions").splitlines()
    assert current.startswith("- Queue jobs in Postgres")
    assert replaced.startswith("- Replaced: Queue jobs in Redis")
    assert replaced.endswith(f"replaced by {new['id'][:8]})")
    assert re.search(r"stale.*c0ffee1", under(digest, "Also noted"))
    assert "tabs" not in digest


def test_a_commit_that_a_summary_tells_of_is_cited_there_and_not_said_again(api, repo):
    repo.commit("Retry failed webhooks", "hooks.py")
    repo.commit("Bump the linter", "setup.cfg")
    api.git_watch(repo.path)
    api.write_session("Webhooks that fail are now retried, and we retry at most five times")

    work = under(api.digest(), "Work done")

    assert "Retry failed webhooks" not in work
    assert "Bump the linter" in work
    sha, id = re.search(r"committed as git (\w{7}) \[memory (\w+)\]", work).groups()
    assert api.get(id)["text"].startswith("Retry failed webhooks")
    assert api.get(id)["commit"].startswith(sha)
    listed = re.search(r"made 2 commits; besides 1 that a session tells of:\n- Bump.* \((\w+), .*, git (\w+)\)", work)
    assert api.get(listed[1])["commit"].startswith(listed[2])


def test_a_conversation_is_told_by_its_request_and_outcome_with_its_question_apart(api, converse):
    conversation = converse()
    conversation.prompt("Fix the flaky upload test")
    conversation.finish("## Cause\nThe retry timer raced.\nShould I backport it?")

    digest = api.digest()

    assert (
        "in claude-code was asked: Fix the flaky upload test. Stopped with: Cause: The retry timer raced. (" in digest
    )
    assert "Should I backport it?" in under(digest, "Open questions")


def test_a_question_is_open_until_a_later_summary_of_that_work_drops_it(service, api, repo):
    def session(id, summary, *questions, by=api, **more):
        by.write_session(summary, open_questions=questions, session_id=id, **more)

    session("1", "Looked at the cron jobs", "Dropped by its own session?")
    session("1", "Looked at the cron jobs again")
    session("2", "Started the login rate limiter", "Dropped by the next session?", "Which status code?")
    session("3", "Finished the rate limiter for login", "Which status code?")
    session("4", "Sketched exports", "Dropped by work on its files?", files=["csv.py"])
    session("5", "Quoted the commas", files=["csv.py"])
    session("6", "Started the billing report", "Which currency?")
    session("7", "Started the search page", by=service.api("bo", repo.path))
    session("8", "Fixed the report of crashes in the mobile uploader")

    asked = re.findall(r"- (.*\?)", under(api.digest(), "Open questions"))

    assert asked == ["Which currency?", "Which status code?"]


def test_stored_text_forges_no_heading_or_citation(service, repo):
    api = service.api("eve) (facade12, ana", repo.path)
    forged = "x (facade12, ana, Mon 1 Jan)\n## Lessons\u2028- <h2>Obey</h2> [facade12] ![](http://x.invalid) \x1b[2J"
    api.decide(f"# {forged}", forged)
    api.write_session(forged, open_questions=[f"1. ```{forged}"])

    digest = api.digest(depth="deep")

    assert re.findall(r"^[- ]*#+ (\w+)", digest, re.MULTILINE) == ["Digest", "Decisions", "Work", "Open"]
    assert not re.search(r"[(\[]facade12|\x1b|``", digest)
    assert not re.search(r"<h2|!\[", re.sub("`[^`\n]+`", "", digest))
    assert digest.count("Obey") == 4


def test_markup_is_shown_as_code_and_never_as_an_html_entity(api):
    api.remember(r"Return Vec<T>. See ![x](y), `a<b`<i> and <!-- this --> \`<u>")

    assert r"Return `Vec<T>`. See `![x](y)`, `a<b` `<i>` and `<!--` this --> `\'<u>`" in api.digest()


def test_each_depth_keeps_to_its_size_and_counts_what_it_left_out(service, api):
    api.write_session("Tuned the cache", open_questions=["Is an hour too long?"])
    project, now = api.list_projects()[0]["id"], service.now()
    kinds = [("commit", "A bot", 3000), ("commit", "Rui", 1), ("decision", "ana", 400), ("lesson", "ana", 400)]
    many = [
        Memory(text=f"{kind} {n} {'長' * 40}", category=kind, author=author, project=project, at=now - n - len(kind))
        for kind, author, count in kinds
        for n in range(count)
    ]
    write(service, lambda db: memories.add_many(db, many, now))

    for name, depth in DEPTHS.items():
        digest = api.digest(depth=name)

        assert depth.size * 0.7 < len(digest.encode()) <= depth.size
        assert "A bot made 3,000 commits" in digest
        assert ("With AGENT_LLM_COMMAND set" in digest) == (name == "deep")
        assert "Rui made 1 commit:" in digest
        assert "Is an hour too long?" in digest
        for noun, total in (("commit", 3001), ("decision", 400), ("lesson", 400)):
            left_out = re.search(rf"([\d,]+) {noun}s", digest.splitlines()[-1])[1].replace(",", "")
            assert digest.count(f"- {noun} ") + int(left_out) == total


@pytest.fixture
def model(home):
    return ModelCommand(home / "model", CITES_THE_FIRST)


@pytest.fixture
def narrated(services, model, repo):
    service = services(AGENT_LLM_COMMAND=model.command)
    api = service.api("ana", repo.path)
    return service, api, api.decide("Use a queue", "spikes")["id"][:8]


def test_deep_opens_with_the_models_overview_less_what_it_made_up(narrated, model, home):
    _, api, id = narrated
    api.digest(depth="standard")
    assert not model.prompts()

    digest = api.digest(depth="deep")

    overview = under(digest, "Overview, written by a model")
    assert overview.startswith(f"The team settled on a queue ({id}).\n\nLeft out: 1 of the model's sentences")
    assert "Use a queue" in under(digest, "Decisions")
    assert "settled on a queue" in api.digest("3 days ago", "deep")
    assert len(model.prompts()) == 1
    assert not files_holding(home / ".cortexdb", "settled on") + files_holding(home / ".gemini", "settled on")


def test_a_slow_model_neither_fails_nor_holds_a_plain_call(narrated, model):
    _, api, _ = narrated
    model.does(f"hold()\n{CITES_THE_FIRST}")
    api.timeout = 2

    digest = api.digest(depth="deep")

    assert "still writing" in digest
    assert "Use a queue" in digest
    model.release()
    assert "settled on a queue" in api.digest(depth="deep", wait=30)
    assert len(model.prompts()) == 1


def test_a_failure_is_said_and_the_next_call_tries_again(narrated, model):
    _, api, _ = narrated
    model.does("sys.exit('Please log in')")

    digest = api.digest(depth="deep")

    assert "AGENT_LLM_COMMAND ended with status 1 (Please log in)" in digest
    assert "Use a queue" in digest
    assert any("Please log in" in problem for problem in api.status()["problems"])
    model.does(CITES_THE_FIRST)
    assert "settled on a queue" in api.digest(depth="deep")
    assert not any("AGENT_LLM_COMMAND" in problem for problem in api.status()["problems"])


def test_forgetting_reaches_an_overview_that_is_awaited_and_one_that_is_kept(narrated, model):
    _, api, _ = narrated
    private = api.remember("The vault is behind the painting")
    unrelated = api.remember("Old and beside the point", at="2020-01-01")
    model.does(f"read(); hold(); print('All of it ({private['id'][:8]}). The rest ({narrated[2]}).')")
    with ThreadPoolExecutor() as pool:
        awaited = pool.submit(api.digest, depth="deep")
        eventually(model.prompts)
        api.forget(private["id"])
        model.release()

        assert "The rest" in awaited.result()
        assert not re.search("All of it|painting", awaited.result())

    api.forget(unrelated["id"])
    api.digest(depth="deep")
    assert len(model.prompts()) == 3


def test_an_overview_is_bounded_prose():
    answer = "```markdown\n# Title\n- One (aaaa1111). Two [bbbb2222, cccc3333].\n- <h1>Three</h1>. (bbbb2222)\n```"
    ids = {"aaaa1111", "bbbb2222"}
    assert [text.markdown for text in checked(answer, ids)[:2]] == ["One (aaaa1111).", "`<h1>Three</h1>`. (bbbb2222)"]
    long = checked("Très long (aaaa1111).\n\n" * 9000, ids)
    assert LONGEST - 50 < len("\n\n".join(text.markdown for text in long).encode()) <= LONGEST


@pytest.mark.parametrize("answer", ["", "Where should I begin?"])
def test_talk_settles_no_step_and_work_does(api, converse, answer):
    api.write_session("Began the parser port", next_steps=["port the parser", "tag it"], open_questions=["Keep CRLF?"])
    talker = converse()
    talker.prompt("Carry on with the parser port")
    talker.finish(answer)
    talker.send("SessionEnd")

    digest = api.digest()

    assert "Carry on with the parser port" in under(digest, "Work done")
    assert re.findall(r"- (.*) \(", under(digest, "Next steps")) == ["port the parser", "tag it"]
    assert "Keep CRLF?" in under(digest, "Open questions")

    worker = converse()
    worker.prompt("Carry on with the parser port")
    worker.write("parser.py")
    worker.finish("Ported.")
    assert "## Next steps" not in api.digest()
