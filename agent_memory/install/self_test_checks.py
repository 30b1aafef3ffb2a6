"""What the self-test asks of each daemon. Each check gets a project of its own in the scratch store."""

import json
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from agent_memory.client.api import MemoryAPI
from agent_memory.errors import AtlasError, Conflict, InvalidInput, NotFound


class Scratch(NamedTuple):
    api: MemoryAPI
    folder: Path

    def found(self, query: str) -> list[str]:
        return [memory["text"] for memory in self.api.recall(query)]

    def git(self, *arguments: str) -> None:
        identity = ["-c", "user.name=Self-test", "-c", "user.email=self-test@example.invalid", "-c", "commit.gpgsign=0"]
        environ = self.api.settings.environ
        subprocess.run(["git", *identity, *arguments], cwd=self.folder, env=environ, check=True, capture_output=True)


Check = Callable[[Scratch], None]
CHECKS: list[tuple[str, Check]] = []


def checks(daemon: str) -> Callable[[Check], None]:
    return lambda check: CHECKS.append((daemon, check))


def expect(actual: object, expected: object) -> None:
    if actual != expected:
        raise AssertionError(f"expected {expected!r}, got {actual!r}")


def expect_in(part: str, whole: str) -> None:
    if part not in whole:
        raise AssertionError(f"{part!r} is not in {whole[:300]!r}")


def expect_refusal(kind: type[AtlasError], call: Callable[[], object]) -> None:
    try:
        result = call()
    except kind:
        return
    raise AssertionError(f"expected {kind.__name__}, got {result!r}")


def eventually(probe: Callable[[], object], expected: object) -> None:
    deadline = time.monotonic() + 20
    while probe() != expected and time.monotonic() < deadline:
        time.sleep(0.02)
    expect(probe(), expected)


@checks("context_recall")
def recalls_by_stem_and_by_part_of_an_identifier(scratch: Scratch) -> None:
    text = scratch.api.remember("parseHttpHeader fails on naïve input")["text"]
    expect([scratch.found("http header"), scratch.found("failing"), scratch.found("naive")], [[text]] * 3)


@checks("context_recall")
def recalls_in_a_script_without_spaces(scratch: Scratch) -> None:
    text = scratch.api.remember("修复了数据库连接超时")["text"]
    expect(scratch.found("连接"), [text])


@checks("context_recall")
def takes_a_query_as_text(scratch: Scratch) -> None:
    scratch.api.remember("fixed ABC-12")
    expect(scratch.found('"ABC-12 NOT *'), ["fixed ABC-12"])


@checks("context_recall")
def supersedes_by_key(scratch: Scratch) -> None:
    scratch.api.remember("the cache is Redis", key="cache")
    scratch.api.remember("the cache is Valkey", key="cache")
    expect(scratch.found("cache"), ["the cache is Valkey"])


@checks("context_recall")
def forgets(scratch: Scratch) -> None:
    memory = scratch.api.forget(scratch.api.remember("a passing thought")["id"])
    expect(scratch.found("thought"), [])
    expect_refusal(NotFound, lambda: scratch.api.get(memory["id"]))


@checks("context_recall")
def lets_working_memory_expire(scratch: Scratch) -> None:
    scratch.api.remember("halfway through the rename", kind="working", ttl=0.05)
    eventually(lambda: scratch.found("rename"), [])


@checks("context_recall")
def redacts_secrets(scratch: Scratch) -> None:
    expect(scratch.api.remember("set PASSWORD=hunter2 first")["text"], "set PASSWORD=[REDACTED] first")


@checks("context_recall")
def keeps_projects_apart(scratch: Scratch) -> None:
    scratch.api.remember("this one uses quokkas")
    with MemoryAPI(project="elsewhere", autostart=False, settings=scratch.api.settings) as other:
        expect([len(other.recall("quokkas", all_projects=wide)) for wide in (False, True)], [0, 1])


@checks("context_recall")
def refuses_text_past_the_limit(scratch: Scratch) -> None:
    expect_refusal(InvalidInput, lambda: scratch.api.remember("x" * 64_001))


@checks("lesson_engine")
def stores_a_lesson_once(scratch: Scratch) -> None:
    expect(scratch.api.lesson("Run the linter first")["id"], scratch.api.lesson("Run the linter first")["id"])


@checks("lesson_engine")
def knows_when_a_lesson_applies(scratch: Scratch) -> None:
    scratch.api.lesson("Never run `make clean`")
    expect([len(scratch.api.lessons_for(command=command)) for command in ("cd src && make clean", "make test")], [1, 0])


@checks("session_journal")
def stops_an_edit_of_a_file_that_another_conversation_holds(scratch: Scratch) -> None:
    scratch.git("init")
    edit = {
        "hook_event_name": "PreToolUse",
        "cwd": str(scratch.folder),
        "tool_name": "Write",
        "tool_input": {"path": "a.py"},
    }
    hooks = (json.dumps({**edit, "session_id": session}) for session in ("one", "other"))
    with MemoryAPI(autostart=False, settings=scratch.api.settings) as unnamed:
        answers = [json.loads(unnamed.answer_hook("claude-code", hook, time.monotonic() + 60)) for hook in hooks]
    expect([answer.get("decision") for answer in answers], [None, "block"])


@checks("session_journal")
def keeps_the_latest_state_of_a_session(scratch: Scratch) -> None:
    scratch.api.write_session("began")
    scratch.api.write_session("ended", next_steps=["ship"])
    expect((scratch.api.get_session()["summary"], scratch.api.get_session()["next_steps"]), ("ended", ["ship"]))


@checks("session_briefing")
def briefs_on_work_lessons_agents_mail_and_tasks(scratch: Scratch) -> None:
    scratch.api.write_session("stopped at the parser")
    scratch.api.lesson("Quote every path")
    scratch.api.coord_presence("bo", "writing docs")
    scratch.api.msg_send("bo", "ana", "please review")
    scratch.api.task_push("tag the release")
    brief = scratch.api.get_context()
    for part in ("stopped at the parser", "Quote every path", "writing docs", "please review", "tag the release"):
        expect_in(part, brief)


@checks("session_briefing")
def keeps_to_its_budget(scratch: Scratch) -> None:
    scratch.api.remember_many([{"text": f"fact {number} " * 40} for number in range(20)])
    brief = scratch.api.get_context(budget=300)
    expect_in("Left out", brief)
    expect(len(brief) <= 300 * 5, True)


@checks("md_writer")
def shows_a_lesson_in_the_hot_file(scratch: Scratch) -> None:
    scratch.api.lesson("Mind the gap\n## Not a heading")
    hot = scratch.api.settings.memory_dir / "hot.md"
    eventually(lambda: "Mind the gap ## Not a heading" in hot.read_text(encoding="utf-8"), True)


@checks("md_writer")
def keeps_a_hand_edit(scratch: Scratch) -> None:
    scratch.api.write_warm("edited", "first\n")
    (scratch.api.settings.memory_dir / "projects/edited.md").write_text("first\nmine\n", encoding="utf-8")
    expect(scratch.api.write_warm("edited", "second\n").split(), ["second", "mine"])


@checks("md_reader")
def reads_what_was_written(scratch: Scratch) -> None:
    scratch.api.write_knowledge("tides", "# Tides\nTwice a day.\n")
    expect(scratch.api.get_knowledge("tides"), "# Tides\nTwice a day.\n")


@checks("md_reader")
def refuses_a_way_out_of_the_memory_folder(scratch: Scratch) -> None:
    expect_refusal(InvalidInput, lambda: scratch.api.get_warm("../../outside"))


@checks("md_indexer")
def indexes_a_directive_by_section(scratch: Scratch) -> None:
    (scratch.folder / "AGENTS.md").write_text("## Builds\nUse ninja.\n## Style\nUse tabs.\n", encoding="utf-8")
    scratch.api.reindex()
    expect([memory["source"] for memory in scratch.api.recall("ninja")], ["AGENTS.md#Builds"])


@checks("md_indexer")
def drops_a_deleted_section(scratch: Scratch) -> None:
    scratch.api.write_knowledge("zoo", "## A\nokapi\n## B\ntapir\n")
    eventually(lambda: scratch.found("tapir"), ["B\ntapir"])
    scratch.api.write_knowledge("zoo", "## A\nokapi\n")
    eventually(lambda: scratch.found("tapir"), [])


@checks("subconscious")
def notices_a_hand_edit(scratch: Scratch) -> None:
    (scratch.api.settings.memory_dir / "knowledge/by-hand.md").write_text("axolotls regrow limbs", encoding="utf-8")
    eventually(lambda: scratch.found("axolotl"), ["axolotls regrow limbs"])
    expect(str(scratch.api.settings.memory_dir / "knowledge") in scratch.api.watched_folders(), True)


@checks("agent_coord")
def lists_who_is_here(scratch: Scratch) -> None:
    scratch.api.coord_presence("bo", "tests")
    expect([(entry["agent"], entry["work"]) for entry in scratch.api.coord_who()], [("bo", "tests")])


@checks("agent_coord")
def refuses_a_path_under_a_claimed_glob(scratch: Scratch) -> None:
    scratch.api.coord_claim("ana", "src/**")
    refusal = scratch.api.coord_claim("bo", scratch.folder / "src/a.py")
    expect((refusal["granted"], refusal["holder"]), (False, "ana"))


@checks("agent_coord")
def passes_on_a_released_claim(scratch: Scratch) -> None:
    scratch.api.coord_claim("ana", "deploy")
    scratch.api.coord_release("ana", "deploy")
    expect(scratch.api.coord_claim("bo", "deploy")["granted"], True)


@checks("agent_taskqueue")
def hands_out_by_priority_owner_time_and_dependency(scratch: Scratch) -> None:
    last = scratch.api.task_push("last", 9)
    scratch.api.task_push("first", 2)
    scratch.api.task_push("another's", 1, "bo")
    scratch.api.task_push("later", 1, run_at=datetime.now(UTC) + timedelta(hours=1))
    scratch.api.task_push("blocked", 1, after=[last["id"]])
    expect(
        [task and task["title"] for task in (scratch.api.task_next("ana") for _ in range(3))], ["first", "last", None]
    )


@checks("agent_taskqueue")
def returns_a_task_whose_lease_ran_out(scratch: Scratch) -> None:
    task = scratch.api.task_push("slow")
    scratch.api.task_next("ana", lease=0.05)
    scratch.api.task_next("bo", wait=20)
    expect_refusal(Conflict, lambda: scratch.api.task_done("ana", task["id"]))
    expect(scratch.api.task_done("bo", task["id"])["status"], "done")


@checks("agent_taskqueue")
def retries_until_a_task_is_dead(scratch: Scratch) -> None:
    task = scratch.api.task_push("doomed", max_attempts=2, backoff=0.01)
    states = [
        scratch.api.task_next("ana", wait=20) and scratch.api.task_fail("ana", task["id"])["status"] for _ in range(2)
    ]
    expect(states, ["pending", "dead"])


@checks("agent_taskqueue")
def schedules_by_cron(scratch: Scratch) -> None:
    expect_in("T07:30:00", scratch.api.task_push("report", every="30 7 * * *", timezone="UTC")["run_at"])


@checks("agent_msgqueue")
def keeps_a_message_until_it_is_acknowledged(scratch: Scratch) -> None:
    message = scratch.api.msg_send("bo", "*", "freeze")
    scratch.api.msg_ack("ana", message["id"])
    expect([len(scratch.api.msg_inbox(agent)) for agent in ("ana", "bo", "cy")], [0, 0, 1])


@checks("agent_msgqueue")
def wakes_a_waiting_reader_with_a_reply(scratch: Scratch) -> None:
    question = scratch.api.msg_send("ana", "bo", "ready?")
    with ThreadPoolExecutor() as pool:
        inbox = pool.submit(scratch.api.msg_inbox, "ana", wait=20)
        scratch.api.msg_send("bo", "ana", "yes", reply_to=question["id"])
        expect([message["reply_to"] for message in inbox.result()], [question["id"]])


@checks("loop_detector")
def calls_mayday_on_a_repeat(scratch: Scratch) -> None:
    expect([scratch.api.record_call("Bash", "make")["loop"] for _ in range(3)], [False, False, True])
    expect([memory["source"] for memory in scratch.api.list_memories("lesson")], ["loop_detector"])


@checks("loop_detector")
def lets_progress_and_polling_pass(scratch: Scratch) -> None:
    calls = [("make", str(number)) for number in range(4)] + [("gh pr checks", "")] * 4
    expect([scratch.api.record_call("Bash", args, output_hash=output)["loop"] for args, output in calls], [False] * 8)


@checks("context_pressure")
def says_when_to_flush(scratch: Scratch) -> None:
    limit = scratch.api.pressure_flush()["limit"]
    actions = [scratch.api.pressure_tick("Read", limit)["action"] for _ in range(4)]
    expect([*actions, scratch.api.pressure_flush()["action"]], ["ok", "ok", "recommend_flush", "urgent_flush", "ok"])


@checks("git_watcher")
def takes_in_commits_and_retires_an_amended_one(scratch: Scratch) -> None:
    scratch.git("init")
    scratch.git("commit", "--allow-empty", "-m", "Add the wombat")
    scratch.api.git_watch(scratch.folder)  # on a slow machine it returns before the commit is in
    eventually(lambda: len(scratch.found("wombat")), 1)
    scratch.git("commit", "--allow-empty", "--amend", "-m", "Add the numbat")
    scratch.api.git_status()
    eventually(lambda: (len(scratch.found("wombat")), len(scratch.found("numbat"))), (0, 1))


@checks("pg_broadcast")
def feeds_events_after_a_cursor(scratch: Scratch) -> None:
    first = scratch.api.publish("build", {"n": 1})
    scratch.api.publish("build", {"n": 2})
    expect([event["data"] for event in scratch.api.events(first["id"])], [{"n": 2}])


@checks("memory_sync")
def replays_a_spooled_write(scratch: Scratch) -> None:
    scratch.api.spool("remember", "written while away")
    scratch.api.drain_spool()
    expect(scratch.found("away"), ["written while away"])


@checks("memory_sync")
def imports_a_record_once(scratch: Scratch) -> None:
    now = datetime.now(UTC).isoformat()
    record = {"type": "memory", "id": "from-afar", "text": "imported", "project": None, "at": now, "created_at": now}
    expect([scratch.api.import_records([record])["added"] for _ in range(2)], [1, 0])
    expect(scratch.api.forget("from-afar")["text"], "imported")


@checks("session_briefing")
def cites_a_decision_in_a_digest(scratch: Scratch) -> None:
    decision = scratch.api.decide("Use a queue", "polling is slow")
    expect_in(decision["id"][:8], scratch.api.digest(depth="standard"))


@checks("subconscious")
def merges_duplicates(scratch: Scratch) -> None:
    scratch.api.remember_many([{"text": "The staging server is rebuilt nightly"}] * 2)
    expect(scratch.api.consolidate()["merged"], 1)


@checks("subconscious")
def takes_an_encrypted_backup(scratch: Scratch) -> None:
    scratch.api.remember("worth keeping")
    expect(Path(scratch.api.backup()["path"]).read_bytes()[:18], b"age-encryption.org")
