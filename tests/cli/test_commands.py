import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from agent_memory import Unavailable, config
from agent_memory.cli import root, transfer
from agent_memory.client import wire
from agent_memory.client.operations import OPERATIONS
from tests.support.commands import run
from tests.support.service import cli, cli_json, texts


def test_every_operation_has_a_command():
    source = "".join(path.read_text() for path in Path(root.__file__).parent.glob("*.py"))
    used = set(re.findall(r'expose\(\s*\w+,\s*"[\w-]+",\s*"(\w+)"|api(?:\(\))?\.(\w+)\(', source))
    for_the_dashboard = {
        "browse_lessons",
        "browse_memories",
        "digest_outline",
        "log_tail",
        "overview",
        "wait_for_change",
    }
    with_its_own_client = {"answer_hook"}
    chosen_by_options = set(re.findall(r'operation, arguments, show = "(\w+)"', source))
    without = OPERATIONS.keys() - {name for pair in used for name in pair} - chosen_by_options
    assert without == for_the_dashboard | with_its_own_client


def test_a_days_commands_print_what_a_person_needs(service, repo, monkeypatch):
    monkeypatch.chdir(repo.path)
    repo.commit("First commit")
    ids = {}
    for line, expected in [
        ("git watch", r"app +1 +0 +ok"),
        ("git status", "app"),
        ("lesson Quote every path --when 'rm *' --block", r"Stored lesson (?P<lesson>\w+) \(app\)"),
        ("remember 'port [bold]8081[/bold]' --tag net --tag ops --importance 0.9", r"Stored (?P<fact>\w+)"),
        ("recall which port", r"{fact} .* note +port \[bold\]8081"),
        ("get {fact}", "tags +net, ops"),
        ("revise {fact} port 8082", "Replaced by"),
        ("mute {lesson}", "Muted"),
        ("mute {lesson} --not-muted", "Unmuted"),
        ("decide 'Use uv' 'it is quick'", "Stored decision"),
        ("list decision", "Use uv"),
        ("session write Halfway --next ship --open when", "Saved"),
        ("session show", "next_steps +ship"),
        ("session file", "Current Work"),
        ("context --budget 500", "Quote every path"),
        ("forget {lesson}", "Forgot"),
        ("hot", "Halfway"),
        ("warm write app notes", "Written"),
        ("knowledge write k words", "Written"),
        ("knowledge read k", "words"),
        ("reindex", "Indexed 2 sections"),
        ("folders", "knowledge"),
        ("presence fixing the build", "ana +app .* fixing the build"),
        ("who", "fixing the build"),
        ("claim 'src/**'", r"ana holds src/\*\*"),
        ("claims", r"src/\*\*"),
        ("release 'src/**'", "Released"),
        ("leave", "Left"),
        ("task push Write docs --priority 2", r"Task (?P<task>\w+) is pending"),
        ("task next", "title +Write docs"),
        ("task renew {task}", "leased"),
        ("task list", "leased to ana"),
        ("task fail {task} no ink", "pending"),
        ("task cancel {task}", "cancelled"),
        ("task retry {task}", "pending"),
        ("task next", "error +no ink"),
        ("task done {task}", "done"),
        ("task next", "No task is due"),
        ("msg send ana Hello 'the body'", r"Sent (?P<mail>\w+)"),
        ("msg inbox", "from ana: Hello\nthe body"),
        ("msg ack {mail}", "Acknowledged"),
        ("msg outbox", "ana +ana +Hello"),
        ("publish build '[1, 2]'", "Published"),
        ("events", r"build +\[1, 2\]"),
        ("loop record Bash ls", "No loop"),
        ("pressure tick Read 400", "ok: 100 of 150,000"),
        ("pressure flush", "ok: 0"),
        ("projects", "app"),
        ("drain", "Replayed 0 spooled writes"),
        ("status", "search +keyword"),
        ("ping", "agent_msgqueue +running"),
        ("git unwatch .", "No longer"),
    ]:
        printed = run("--agent", "ana", *shlex.split(line.format(**ids)))
        found = re.search(expected.format(**ids), printed)
        assert found, (line, printed)
        ids |= found.groupdict()


def test_the_exit_status_tells_refusal_from_usage(service):
    run("claim", "x", "--agent", "ana")
    assert "ana holds x" in run("claim", "x", "--agent", "bo", status=1)
    run("release", "x", "--agent", "bo", status=1)
    assert "No memory has the id" in cli("get", "nothing", status=1).stderr
    assert "blank" in run("lesson", "", status=1)
    assert "not JSON" in run("publish", "t", "{", status=1)
    assert "No such file" in run("import", "atlas", "missing.jsonl", status=1)
    for usage in (["nonsense"], ["lesson"], ["lesson", "x", "--blok"], ["recall", "x", "--limit", "many"], ["--json"]):
        run(*usage, status=2)


def test_an_export_that_fails_leaves_the_earlier_one(service, home, monkeypatch):
    def cut_short(api):
        yield {"type": "atlas"}
        raise Unavailable("The service has stopped.")

    (folder := home / "exports").mkdir()
    (home / "latest").symlink_to(folder / "all.jsonl")
    assert run("remember-many", input='{"text": "a"}') == "Stored 1 memory.\n"
    assert run("export", home / "latest") == "Exported 1 memory and 0 notes.\n"
    earlier = (folder / "all.jsonl").read_bytes()
    monkeypatch.setattr(transfer, "_exported", cut_short)

    run("export", home / "latest", status=1)

    assert [path.read_bytes() for path in folder.iterdir()] == [earlier]


def test_text_stays_text(service):
    assert cli_json("lesson", "--force is never safe")["text"] == "--force is never safe"
    assert cli_json("remember", "-", input="\ufefftwo\r\nlines\r\n")["text"] == "two\nlines"
    id = cli_json("remember", "escape \x1b]0;title\x07 here")["id"]
    assert "\x1b" not in run("recall", "escape") + run("get", id)
    assert texts(cli_json("remember-many", input='{"text": "a"}\n\n{"text": "b"}')) == ["a", "b"]


def test_a_bad_setting_is_named_by_any_command():
    for command in ("context", "serve", "doctor", "config"):
        done = cli(command, env={**os.environ, "AGENT_MSG_TTL": "soon"}, status=1)
        assert "AGENT_MSG_TTL" in done.stdout + done.stderr
    cli("stop", env={**os.environ, "AGENT_MSG_TTL": "soon"})


def test_a_narrow_terminal_loses_no_column(service):
    task = cli_json("task", "push", "Refactor the authentication middleware", "--owner", "claude-code-reviewer")
    cli("task", "next", "--agent", "claude-code-reviewer")
    command = [sys.executable, "-c", "import pty, sys; pty.spawn(sys.argv[1:])", sys.executable, "-m", "agent_memory"]
    environ = {**os.environ, "COLUMNS": "80", "TERM": "xterm"}
    shown = subprocess.check_output([*command, "task", "list"], stdin=subprocess.DEVNULL, env=environ, text=True)
    assert all(words in shown for words in (task["id"], task["title"], "leased to claude-code-reviewer"))


def test_config_shows_origins_and_hides_the_dsn():
    shown = cli_json("config", env={**os.environ, "AGENT_PG_DSN": "postgresql://me:hunter2@db/x", "AGENT_MSG_TTL": "5"})
    assert shown["AGENT_MSG_TTL"] == {"value": "5", "origin": "environment"}
    assert shown["AGENT_LOOP_THRESHOLD"] == {"value": "3", "origin": "default"}
    assert "hunter2" not in str(shown)


def test_the_shell_completes_commands():
    script = 'eval "$(agent-memory completion bash)"; COMP_WORDS=(agent-memory task re); COMP_CWORD=2'
    script += '; _agent_memory_completion agent-memory; echo "${COMPREPLY[@]}"'
    environ = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    assert subprocess.check_output(["bash", "-c", script], env=environ, text=True).split() == [
        "release",
        "renew",
        "retry",
    ]


def test_long_work_shows_a_progress_bar_on_a_terminal(service, repo):
    repo.history(3000)
    code = "import pty, sys; pty.spawn(sys.argv[1:])"
    command = [sys.executable, "-c", code, sys.executable, "-m", "agent_memory", "git", "watch", repo.path]
    shown = subprocess.check_output(command, stdin=subprocess.DEVNULL, env={**os.environ, "TERM": "xterm"}, text=True)
    assert "Reading commits" in shown
    assert "3000" in shown


@pytest.mark.slow
def test_the_self_test_covers_every_daemon_and_leaves_nothing(service):
    api = service.api()
    hot = api.get_hot()
    report = cli_json("--test-mode")
    scratch = [check for check in report["checks"] if "socket" not in check["check"]]
    assert (report["failed"], len(scratch) >= 35) == (0, True)
    assert {check["daemon"] for check in scratch} == wire.SOCKETS.keys()
    assert (api.status()["memories"], api.get_hot()) == (0, hot)
    assert api.list_projects() == api.task_list() == api.git_status() == api.events() == api.coord_who() == []


@pytest.mark.slow
def test_the_self_test_fails_when_something_is_wrong(service):
    (service.settings.socket_dir / wire.SOCKETS["md_reader"]).chmod(0o666)
    assert "FAIL  md_reader" in cli("--test-mode", status=1).stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    "harm",
    [
        lambda settings: cli("stop"),
        lambda settings: settings.memory_dir.chmod(0o755),
        lambda settings: (settings.socket_dir / wire.SOCKETS["md_reader"]).chmod(0o666),
        lambda settings: (cli("stop"), (settings.memory_dir / "events.db").write_text("junk" * 999)),
    ],
)
def test_the_command_that_doctor_names_fixes_it(harm):
    cli("start")
    cli("doctor")
    harm(config.load())
    problem = next(finding for finding in cli_json("doctor", status=1) if finding["level"] == "problem")
    environ = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    subprocess.run(["bash", "-c", re.findall("`(.*?)`", problem["message"])[-1]], env=environ, check=True)
    cli("doctor")
