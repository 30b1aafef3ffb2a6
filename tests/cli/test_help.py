"""Finding a command: the help, and what a mistyped command suggests."""

import pytest

from agent_memory import NotFound
from agent_memory.cli import catalog, suggestions
from agent_memory.cli.root import cli
from tests.support import service
from tests.support.commands import run


def test_the_help_fits_one_screen(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    lines = service.cli("--help").stdout.splitlines()
    assert len(lines) < 24
    assert max(map(len, lines)) <= 80
    assert {line.split()[0] for line in lines if line} >= catalog.EVERYDAY.keys()


def test_every_command_is_one_step_from_the_help():
    visible = {name for name in catalog.MODULES if not cli.get_command(None, name).hidden} - {"help"}
    for topics in (["all"], catalog.TOPICS):
        listed = {line.split()[0] for topic in topics for line in run("help", topic).splitlines() if line}
        assert visible <= listed
    assert "--project" in run("help", "all")


def test_help_describes_a_command():
    assert run("help") == run("--help") == run("-h")
    assert run("help", "task", "push") == run("task", "push", "--help")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("search tabs", "recall"),
        ("serach", "recall"),
        ("delete 12ab34", "forget"),
        ("undo", "consolidate undo"),
        ("stats", "status"),
        ("Status", "status"),
        ("recal", "recall"),
        ("rember", "remember"),
        ("dash", "dashboard"),
        ("inbox", "msg inbox"),
        ("memory", "help memory"),
        ("help recal", "recall"),
        ("task add Ship", "task push"),
        ("task lsit", "task list"),
        ("knowledge search x", "knowledge list"),
        ("team shar", "team share"),
        ("consolidate udno", "consolidate undo"),
    ],
)
def test_a_command_that_does_not_exist_suggests_the_one_that_was_meant(typed, meant):
    assert f"Did you mean `cli {meant}`" in run(*typed.split(), status=2)


def test_nothing_is_suggested_for_a_word_that_is_like_no_command():
    assert "No such command 'xylophone'. `cli help all` lists them." in run("xylophone", status=2)


def test_every_synonym_leads_to_a_real_command():
    assert not suggestions._SYNONYMS.keys() & catalog.MODULES.keys()
    for command in {command for commands in suggestions._SYNONYMS.values() for command in commands}:
        run(*command.split(), "--help")


def test_the_start_of_an_id_is_said_to_be_too_short(api):
    task, message = api.task_push("Tag the release"), api.msg_send("ana", "bo", "Hello")
    for call in (
        lambda: api.task_get(task["id"][:8]),
        lambda: api.task_cancel(task["id"][:8]),
        lambda: api.msg_ack("bo", message["id"][:8]),
        lambda: api.consolidate_settle("abc12", "dismiss"),
        lambda: api.consolidate_undo("abc12"),
    ):
        with pytest.raises(NotFound, match="too short"):
            call()
    with pytest.raises(NotFound, match="No task of this project"):
        api.task_get("0" * 16)
