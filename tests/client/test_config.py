import os
import re
from pathlib import Path

import pytest

from agent_memory import InvalidInput, config


def save(home, data):
    file = config.config_file(home)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(data if isinstance(data, bytes) else data.encode())


@pytest.mark.parametrize(
    "text",
    [
        "AGENT_LOOP_THRESHOLD=5\nAGENT_MEMORY_DIR=~/my notes\n",
        "\ufeffAGENT_LOOP_THRESHOLD=5\r\nAGENT_MEMORY_DIR=~/my notes\r\n",
        "export AGENT_LOOP_THRESHOLD='5'\nexport AGENT_MEMORY_DIR=\"$HOME/my notes\"",
        "# a note\n\n  AGENT_LOOP_THRESHOLD = 5  # more\nAGENT_MEMORY_DIR='${HOME}/my notes/' # here\n",
        "AGENT_LOOP_THRESHOLD=9\rAGENT_LOOP_THRESHOLD=5\rAGENT_MEMORY_DIR=my notes\r",
    ],
)
def test_the_file_reads_the_same_however_it_was_saved(home, text):
    save(home, text)
    settings = config.load()
    assert (settings.loop_threshold, settings.memory_dir) == (5, home / "my notes")


def test_the_environment_wins_over_the_file_and_the_file_over_the_defaults(home, monkeypatch):
    save(home, "AGENT_LOOP_THRESHOLD=5\nAGENT_MSG_TTL=7\nAGENT_NAME=saved\n")
    monkeypatch.setenv("AGENT_LOOP_THRESHOLD", "6")
    settings = config.load()
    assert (settings.loop_threshold, settings.msg_ttl, settings.pressure_limit, settings.name) == (6, 7, 150_000, None)


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("AGENT_LOOP_THRESHOLD", "three"),
        ("AGENT_LOOP_THRESHOLD", "0"),
        ("AGENT_GIT_POLL_INTERVAL", "nan"),
        ("AGENT_PRESSURE_LIMIT", "-5"),
        ("AGENT_MSG_TTL", "inf"),
        ("AGENT_SOCKET_DIR", "/tmp/" + "x" * 100),
        ("AGENT_MEMORY_DIR", "/etc/passwd"),
        ("AGENT_CORTEX_ROOT", "/nowhere"),
        ("AGENT_PG_DSN", "mysql://me:hunter2@db"),
    ],
)
def test_a_bad_setting_names_its_variable(variable, value):
    with pytest.raises(InvalidInput, match=variable) as refusal:
        config.load({**os.environ, variable: value})
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("data", "cause"),
    [("A=1\nwhat\n", "Line 2"), ("AGENT_MSG_TTL='1", "AGENT_MSG_TTL"), ("A=1".encode("utf-16"), "UTF-8")],
)
def test_a_file_that_cannot_be_read_says_where(home, data, cause):
    save(home, data)
    with pytest.raises(InvalidInput, match=cause):
        config.load()


def test_paths_lose_control_characters_and_symlinks(home):
    (home / "real").mkdir()
    (home / "link").symlink_to("real")
    assert config.load({**os.environ, "AGENT_MEMORY_DIR": "~/li\x07nk/a\nb"}).memory_dir == home / "real/ab"


def test_each_store_has_its_own_socket_folder(home):
    assert len({config.load({"HOME": str(home / name)}).socket_dir for name in "ab"}) == 2


@pytest.mark.parametrize("value", ["plain", 'it\'s a #1 "dir"', "postgresql://me:p#w$x@db/x?a=b&c=d"])
def test_a_saved_value_reads_back_and_the_rest_stays(home, value):
    save(home, config.with_assignments("# mine\nexport A=old\nB=2", {"A": value, "C": value}))
    assert config.read_file(config.config_file(home)) == {"A": value, "B": "2", "C": value}


def test_the_example_lists_every_setting_with_its_default():
    example = (Path(config.__file__).parent.parent / "config.example.env").read_text()
    listed = dict(re.findall(r"^#([A-Z_]+)=(.*)$", example, re.MULTILINE))
    assert listed == {variable: default for variable, (_, default) in config.VARIABLES.items()}
