"""Real installs, with pip and its package index."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from agent_memory import config
from agent_memory.install import assets
from agent_memory.version import __version__
from tests.support.models import HUB
from tests.support.repos import Repo
from tests.support.service import cli, cli_json, eventually
from tests.support.tools import need

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parent.parent.parent
PYTHON = os.path.realpath(sys.executable)  # outside the tests' venv, so it knows nothing of Atlas
SHIPPED = "agent_memory cortexdb scripts systemd agent_memory_api.py config.example.env install.sh"
SHIPPED += " pyproject.toml README.md LICENSE"
REAL_HOME = Path.home()


def run(*command, status=0, **variables):
    environ = {
        **os.environ,
        "PYTHON": PYTHON,
        "XDG_CONFIG_DIRS": f"{REAL_HOME}/.config:/etc/xdg",  # for pip.conf
        "PIP_CACHE_DIR": f"{sys.prefix}/pip-cache",
        "PIP_COMPILE": "0",  # it would take longer than all the rest
        **variables,
    }
    done = subprocess.run(command, env=environ, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=280)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done.stdout + done.stderr


def copy_checkout(folder):
    folder.mkdir()
    subprocess.run(["cp", "-r", *SHIPPED.split(), folder], cwd=ROOT, check=True)
    return folder


def test_from_a_fresh_home_to_a_brief_and_through_updates_to_uninstall(home, repo, monkeypatch):
    clone = copy_checkout(home / "my clone")
    (home / ".gemini").mkdir()
    (home / ".gemini/GEMINI.md").write_text("## Style\nPrefer ocelots.\n")
    codex = home / ".codex/config.toml"
    codex.parent.mkdir()
    codex.write_text("# my own\n")
    printed = run("bash", clone / "install.sh", AGENT_LOOP_THRESHOLD="4", AGENT_NAME="not-saved")
    assert "Downloading and installing packages" in printed
    assert "no systemd user manager" in printed
    assert " passed, 0 failed" in printed
    assert "Codex: connected" in printed
    assert printed.count("backup.key. Keep a copy") == 1
    wired = {path: path.read_text() for path in (codex, codex.with_name("hooks.json"))}
    away = clone.rename(home / "away")
    monkeypatch.delenv("AGENT_SOCKET_DIR")  # it was saved
    memory, command = home / ".gemini/memory", home / ".local/bin/agent-memory"

    def status():
        return json.loads(run(command, "status", "--json"))

    repo.commit("Teach the parser about tabs")
    monkeypatch.chdir(repo.path)
    run(PYTHON, memory / "git_watcher.py", "--watch", ".")
    run(PYTHON, memory / "agent_memory_api.py", "lesson", "Run the migrations first")
    run(command, "session", "write", "Halfway through the lexer")
    os.kill(status()["pid"], signal.SIGKILL)
    brief = run(PYTHON, memory / "agent_memory_api.py", "context")
    assert all(words in brief for words in ("about tabs", "the migrations", "the lexer", "Prefer ocelots"))
    assert "Teach the parser" in run(command, "recall", "parsers")
    assert "app" in run(PYTHON, memory / "git_watcher.py", "--status")
    assert "Indexed 1 section " in run(PYTHON, memory / "directive_indexer.py", "--reindex")
    assert "running already" in run(PYTHON, memory / "agent_memory_daemon.py", status=1)
    settings = json.loads(run(PYTHON, memory / "config.py", "--json"))
    assert (settings["AGENT_LOOP_THRESHOLD"]["value"], settings["AGENT_NAME"]["value"]) == ("4", "")
    run(command, "stop")
    code = "from agent_memory_api import MemoryAPI; print(MemoryAPI().recall('migrations')[0]['text'])"
    assert run(PYTHON, "-c", code, PYTHONPATH=str(memory)) == "Run the migrations first\n"
    run("bash", away / "install.sh", "--verify")

    pid = status()["pid"]
    assert "does not exist" in run(command, "update", status=1)
    away.rename(clone)
    service = clone / "agent_memory/service/orchestrator.py"
    service.write_text("raise SystemExit('a broken release')\n" + service.read_text())
    assert "a broken release" in run("bash", clone / "install.sh", "--update", status=1)
    assert status()["pid"] == pid
    shutil.copy(ROOT / "agent_memory/service/orchestrator.py", service)
    (clone / "agent_memory/version.py").write_text('__version__ = "99.0"\n')
    assert f"updated from {__version__} to 99.0" in run(command, "update")
    assert status()["version"] == "99.0"
    assert len(list((home / ".local/share/agent-memory/venvs").glob("*/"))) == 2
    assert wired == {path: path.read_text() for path in wired}  # or Codex would stop trusting the hooks

    pid = status()["pid"]
    run("bash", clone / "install.sh", "--uninstall")
    assert not Path(f"/proc/{pid}/fd/0").exists()
    assert [
        path for top in (".local", ".config/systemd") for path in (home / top).rglob("*") if not path.is_dir()
    ] == []
    assert list(memory.glob("*.py")) == []
    assert (list(codex.parent.iterdir()), codex.read_text()) == ([codex], "# my own\n")
    assert "Run the migrations first" in cli("context").stdout


def test_a_git_url_and_agent_memory_install_give_the_same(home):
    source = Repo(copy_checkout(home / "source"))
    source.commit("Release")
    run(sys.executable, "-m", "venv", "--without-pip", home / "venv")
    run(sys.executable, "-m", "pip", "--python", home / "venv/bin/python", "install", f"git+file://{source.path}")
    shutil.rmtree(source.path)
    assert " passed, 0 failed" in run(home / "venv/bin/agent-memory", "install")
    assert all((home / ".gemini/memory" / name).exists() for name in (*assets.LAUNCHERS, "hot.md"))
    record = json.loads((home / ".local/share/agent-memory/install.json").read_text())
    assert record["source"] == f"git+file://{source.path}"
    run(home / ".local/bin/agent-memory", "doctor")


def test_the_installer_gets_the_model_or_goes_on_without(home, model):
    hub = {"AGENT_EMBED_MODEL": config.DEFAULT_MODEL, "HF_HUB_OFFLINE": "1"}
    command = (sys.executable, "-m", "agent_memory")
    assert "searches by keyword until" in run(*command, "install", **hub)
    assert "Search is by keyword alone" in run(*command, "doctor", **hub)
    assert "Fetching the embedding model" in run(*command, "install", **hub, HF_HOME=str(HUB))
    run(*command, "restart", **hub)  # as under systemd, without the shell's HF_HOME
    eventually(lambda: cli_json("status")["search"] == "hybrid")
    cached = f"models--{config.DEFAULT_MODEL.replace('/', '--')}\n"
    run(*command, "purge", "--yes", **hub)
    assert run(*command, "uninstall", **hub).endswith(cached)


def test_installing_twice_keeps_the_users_files(home):
    hot, settings = home / ".gemini/memory/hot.md", home / ".config/agent-memory/config.env"
    for path, text in ((hot, "my own hot file\n"), (settings, "# my own\nAGENT_MSG_TTL=7\n")):
        path.parent.mkdir(parents=True)
        path.write_text(text)
    (home / ".cursor").mkdir()
    (home / ".claude/projects/-app").mkdir(parents=True)
    (home / ".claude/projects/-app/past.jsonl").write_text("{}\n")
    first = cli("install", "--no-connect").stdout
    assert "take in 1 past conversation: agent-memory import transcripts" in first
    assert "all clients share this folder" in first
    assert "In a repository, try" in first
    record = home / ".local/share/agent-memory/install.json"
    record.write_text(json.dumps({**json.loads(record.read_text()), "version": "0.0.1"}))
    saved = settings.read_text()
    second = cli("install").stdout
    assert "Cursor: left disconnected" in second
    assert second.endswith(f"Atlas is updated from 0.0.1 to {__version__}.\n")
    assert list((home / ".cursor").iterdir()) == []
    assert hot.read_text() == "my own hot file\n"
    assert settings.read_text() == saved
    assert saved.startswith("# my own\nAGENT_MSG_TTL=7\n")
    (home / ".gemini/memory/config.py").unlink()
    assert "config.py is missing. Run `agent-memory install`" in cli("doctor", status=1).stdout


def test_systemd_accepts_the_unit(home):
    need(shutil.which("systemd-analyze"), "systemd-analyze")
    cli("install")
    unit = home / ".config/systemd/user/agent-memory-daemon.service"
    assert run("systemd-analyze", "--user", "--recursive-errors=no", "verify", unit, XDG_RUNTIME_DIR=str(home)) == ""
    assert run("systemctl", "--user", "is-enabled", unit.name, XDG_RUNTIME_DIR=str(home)) == "enabled\n"


def test_an_install_that_fails_after_the_switch_puts_the_old_one_back(home):
    assert "0 sections" not in cli("install").stdout
    deployed = json.loads((home / ".local/share/agent-memory/install.json").read_text())["files"]
    before = {path: Path(path).read_bytes() for path in [*deployed, home / ".config/agent-memory/config.env"]}
    (home / "damaged").mkdir()
    (home / "damaged/agent_system.db").write_text("junk" * 999)
    elsewhere = {"AGENT_CORTEX_DIR": str(home / "damaged"), "AGENT_MEMORY_DIR": str(home / "new")}
    assert "damaged" in cli("install", env={**os.environ, **elsewhere}, status=1).stderr
    assert before == {path: Path(path).read_bytes() for path in before}
    cli("doctor")


def test_a_file_of_the_users_is_not_replaced(home):
    theirs = home / ".gemini/memory/config.py"
    theirs.parent.mkdir(parents=True)
    theirs.write_text("MINE = 1\n")
    assert "is not Atlas's" in cli("install", status=1).stderr
    assert "Hugging Face" not in cli("uninstall").stdout
    assert theirs.read_text() == "MINE = 1\n"


@pytest.mark.parametrize(
    ("variables", "remedy"),
    [
        ({"PYTHON": "false"}, "Python 3.11"),
        ({"PATH": "/nowhere"}, "apt install git"),
        ({"AGENT_MSG_TTL": "x"}, "AGENT_MSG_TTL"),
    ],
)
def test_what_is_missing_is_named_before_anything_is_written(home, variables, remedy):
    assert remedy in run(shutil.which("bash"), ROOT / "install.sh", status=1, **variables)
    assert list(home.iterdir()) == []


def test_usage_and_verify_without_an_install():
    assert "Usage" in run("bash", ROOT / "install.sh", "--bogus", status=2)
    assert "not installed" in run("bash", ROOT / "install.sh", "--verify", status=1)
