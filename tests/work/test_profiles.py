import re

import pytest

from agent_memory import InvalidInput, NotFound, config
from agent_memory.work import profile

pytestmark = pytest.mark.slow

PLAIN = "command: agent --model 'big one'\ntimeout: 2h\nconcurrency: 3\nteammates: no\nprompt: |\n  Café\n  {title}\n"


def read(home, text, encoding="utf-8"):
    (home / "mine.yaml").write_bytes(text.encode(encoding))
    return profile.read(home / "mine.yaml")


@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")])
def test_a_profile_is_read_however_it_was_saved(home, newline, encoding):
    assert read(home, PLAIN.replace("\n", newline), encoding).settings() == {
        "command": ["agent", "--model", "big one"],
        "output": "text",
        "timeout": 7200,
        "concurrency": 3,
        "teammates": False,
        "prompt": "Café\n{title}\n",
    }


def test_arguments_are_text_as_written(home):
    assert read(home, "command: [agent, no, 007, 1.10, null]").command == ["agent", "no", "007", "1.10", "null"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "is not a profile"),
        ("timeout: 5", "has no command"),
        ("command: a\ntimout: 5", "line 2: 'timout' is not a key of a profile. Did you mean timeout?"),
        ("command: a\ncommand: b", "line 2: command is given twice"),
        ("command: a\n\ttimeout: 5", "line 2: not YAML"),
        ("command: []", "line 1: command names no program"),
        ("command: a | tee log", "no shell runs it"),
        ("command: a 'b", "quote that is not closed"),
        ("command: [a, {prompt}]", "Put that text in quotes"),
        ("command: a --ask={title}", "has a field in '--ask={title}'"),
        ("command: env bash -lc {prompt}", "as a shell's script"),
        ("command: a\nprompt: Do {tilte}", "line 2: prompt has the unknown field {tilte}"),
        ("command: a\ntimeout: 0", "line 2: timeout cannot be '0'"),
        ("command: a\nconcurrency: 1.5", "whole number from 1 to 32"),
        ("command: a\nteammates: maybe", "Give one of true"),
        ("#" * 70_000, "over 64 KB"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_profile_says_where_and_what_to_do(home, text, complaint):
    with pytest.raises(InvalidInput, match=re.escape(complaint)):
        read(home, text)


def test_a_name_is_the_users_own_before_a_shipped_one_and_never_a_file_here(home):
    own = home / ".config/agent-memory/profiles/codex.yml"
    own.parent.mkdir(parents=True)
    for path in (own, home / "gemini", home / "gemini.yaml"):
        path.touch()

    found = [profile.find(given, config.load()) for given in ("codex", "gemini", "gemini.yaml")]

    assert found == [own, profile.SHIPPED / "gemini.yaml", home / "gemini.yaml"]
    with pytest.raises(NotFound, match="claude-code, codex, gemini"):
        profile.find("claude", config.load())


@pytest.mark.parametrize("name", ["claude-code", "codex", "gemini"])
def test_a_shipped_profile_is_cautious_and_can_be_copied(home, name):
    shipped = profile.read(profile.find(name, config.load()))

    assert not shipped.teammates
    assert not re.search("danger|bypass|yolo|allow|accept|auto|trust", " ".join(shipped.command), re.IGNORECASE)
    assert read(home, shipped.as_yaml()).settings() == shipped.settings()


def test_only_a_last_line_gives_up():
    closings = ["**TASK FAILED:** no key\n", "TASK FAILED: at first\nThen it worked.", profile.DEFAULT_PROMPT]

    assert [profile.reason_for_giving_up(closing) for closing in closings] == ["no key", None, None]
