"""The service as a process of its own."""

import itertools
import os
import random
import shutil
import signal
import socket
import sqlite3
import stat
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

import cortexdb
from agent_memory import MemoryAPI, Unavailable, config
from agent_memory.client import control
from tests.support.service import cli, cli_json, eventually, files_holding, texts

pytestmark = pytest.mark.slow


def kill(api):
    os.kill(pid := api.status()["pid"], signal.SIGKILL)
    eventually(lambda: control.service_pid(api.settings) != pid)


def test_clients_that_race_start_one_service():
    with ThreadPoolExecutor(10) as pool:
        pids = set(pool.map(lambda _: cli_json("status")["pid"], range(10)))
    assert len(pids) == 1
    assert config.load().log_file.read_text().count("is ready") == 1


def test_starts_beside_a_live_service_leave_it_alone():
    api = MemoryAPI()
    pid = api.status()["pid"]
    inodes = {path: path.stat().st_ino for path in api.settings.socket_dir.iterdir()}
    with ThreadPoolExecutor(10) as pool:
        refusals = list(pool.map(lambda _: cli("serve", status=1).stderr, range(10)))
    assert all(f"pid {pid}" in refusal for refusal in refusals)
    assert cli_json("start") == {"started": False, "pid": pid}
    assert inodes == {path: path.stat().st_ino for path in api.settings.socket_dir.iterdir()}


def test_sigkill_at_any_moment_loses_and_doubles_nothing():
    api, done, chance = MemoryAPI("ana", "app", timeout=60), threading.Event(), random.Random(7)

    def write(action):
        return [action(f"item {n}")["id"] for n in itertools.takewhile(lambda _: not done.is_set(), itertools.count())]

    actions = [
        api.remember,
        api.lesson,
        api.task_push,
        lambda text: api.msg_send("a", "b", text),
        lambda t: api.publish(t, 0),
    ]
    with ThreadPoolExecutor(len(actions)) as pool:
        futures = [pool.submit(write, action) for action in actions]
        try:
            for _ in range(8):
                api.ping()
                time.sleep(chance.uniform(0.02, 0.25))
                kill(api)
        finally:
            done.set()
    stored = [api.list_memories(category, limit=10**6) for category in ("note", "lesson")]
    stored += [api.task_list(), api.msg_inbox("b"), api.events(limit=10**6)]
    for future, found in zip(futures, stored, strict=True):
        assert future.result()
        assert sorted(future.result()) == sorted(each["id"] for each in found)
    assert [finding for finding in cli_json("doctor") if finding["level"] == "problem"] == []


def test_a_frozen_service_is_unavailable_and_can_be_restarted():
    pid = MemoryAPI().status()["pid"]
    os.kill(pid, signal.SIGSTOP)
    with pytest.raises(Unavailable, match="did not answer"):
        MemoryAPI(timeout=0.2).recall("x")
    assert "agent-memory restart" in cli("doctor", status=1).stdout
    assert cli_json("restart")["pid"] not in (pid, None)


def test_stop_leaves_no_socket_and_spares_a_stranger_with_the_old_pid():
    settings = MemoryAPI().settings
    cli("start")
    assert cli_json("stop") == {"stopped": True}
    assert list(settings.socket_dir.iterdir()) == []
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        (settings.cortex_dir / "writer.lock").write_text(f"service {stranger.pid}")
        assert cli_json("stop") == {"stopped": False}
        assert stranger.poll() is None


def test_it_tells_systemd_that_it_is_ready_and_alive(home):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(home / "notify"))
        systemd.settimeout(30)
        environ = {**os.environ, "NOTIFY_SOCKET": str(home / "notify"), "WATCHDOG_USEC": "300000"}
        with control.child_service(config.load(environ)) as process:
            messages = [systemd.recv(999).decode() for _ in range(3)]
            assert set(MemoryAPI(autostart=False).ping().values()) == {"running"}
            process.terminate()
            eventually(lambda: systemd.recv(999) == b"STOPPING=1")
            assert process.wait() == 0
    assert [message.split("\n")[0] for message in messages] == ["READY=1", "WATCHDOG=1", "WATCHDOG=1"]


def test_a_damaged_database_fails_only_its_daemon_and_the_journal_names_it(home):
    settings = config.load()
    settings.memory_dir.mkdir(parents=True)
    (settings.memory_dir / "taskqueue.db").write_bytes(b"not a database" * 100)
    with (home / "journal").open("w") as journal:
        status = os.fstat(journal.fileno())
        environ = {**os.environ, "JOURNAL_STREAM": f"{status.st_dev}:{status.st_ino}"}
        with subprocess.Popen([sys.executable, "-m", "agent_memory", "serve"], env=environ, stderr=journal) as process:
            try:
                eventually(lambda: "<3>agent_taskqueue: failed: " in (home / "journal").read_text())
                assert [name for name, state in cli_json("ping", status=1).items() if state != "running"] == [
                    "agent_taskqueue"
                ]
                assert "taskqueue.db is damaged" in cli("doctor", status=1).stdout
            finally:
                process.terminate()
    assert "ERROR agent_taskqueue: failed" in settings.log_file.read_text()
    assert (settings.memory_dir / "taskqueue.db").read_bytes() == b"not a database" * 100


def test_a_service_that_cannot_start_says_why_to_its_client():
    settings = config.load()
    settings.cortex_dir.mkdir()
    with closing(sqlite3.connect(settings.cortex_dir / "agent_system.db")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(Unavailable, match="newer than this release"):
        MemoryAPI().ping()


def test_it_does_not_start_while_a_program_writes_to_the_store():
    with cortexdb.Cortex(), pytest.raises(Unavailable, match="Another program"):
        MemoryAPI().ping()


def test_another_checkout_of_cortexdb_can_be_loaded(home, monkeypatch):
    copy = shutil.copytree(Path(cortexdb.__file__).parent, home / "fork/cortexdb")
    values = copy / "redact/values.py"
    values.write_text(values.read_text().replace('"[REDACTED]"', '"[REDACTED:fork]"'))
    monkeypatch.setenv("AGENT_CORTEX_ROOT", str(home / "fork"))
    assert MemoryAPI().remember("PASSWORD=x")["text"] == "PASSWORD=[REDACTED:fork]"


def test_secrets_reach_no_file_and_all_files_are_private(home, repo):
    secret = "ghp_" + "Zq9" * 12
    text = f"use {secret} or https://me:{secret[4:]}@host or PASSWORD={secret[4:]}"
    repo.git("remote", "add", "origin", f"https://me:{secret}@example.invalid/app.git")
    repo.commit(text)
    repo.write("CLAUDE.md", text)
    api = MemoryAPI("ana", repo.path)
    api.git_watch(repo.path)
    api.lesson(text, when=text)
    api.remember(text, tags=[secret], key=secret)
    api.decide(text, text)
    api.write_session(text, next_steps=[text])
    api.write_warm("app", text)
    task = api.task_push(text, body=text)
    api.task_fail("ana", api.task_next("ana") and task["id"], text)
    api.msg_send("a", "b", text, text)
    api.coord_presence("a", text)
    api.coord_claim("a", "x", reason=text)
    api.publish("t", {"note": text})
    assert [api.record_call("Bash", text)["loop"] for _ in range(3)][-1]
    api.spool("lesson", f"spooled {text}")
    api.spool("remember", text, kind="refused")
    api.drain_spool()
    assert "REDACTED" in api.get_context()
    for folder in (home / ".gemini", home / ".cortexdb"):
        assert files_holding(folder, secret[4:]) == []
        modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in (folder, *folder.rglob("*"))}
        assert modes == {(True, 0o700), (False, 0o600)}
    assert repo.git("status", "--porcelain", "--ignored") == "?? CLAUDE.md"


def test_many_conversations_and_polls_leave_no_zombies_and_flat_descriptors_and_memory(repo):
    repo.commit("first")
    api = MemoryAPI("ana", repo.path)
    api.git_watch(repo.path)
    process = Path(f"/proc/{api.status()['pid']}")

    def use(numbers):
        for number in numbers:
            with MemoryAPI(f"agent{number}", repo.path) as conversation:
                conversation.get_context()  # which polls git
                conversation.record_call("Bash", "ls")
                conversation.write_session(f"did {number}")
        resident = int((process / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        return len(list((process / "fd").iterdir())), resident

    (descriptors, resident), (later_descriptors, later_resident) = use(range(50)), use(range(50, 250))
    assert later_descriptors <= descriptors + 12
    assert later_resident < resident * 1.3
    assert [child for task in process.glob("task/*/children") for child in task.read_text().split()] == []


def test_a_service_started_from_a_git_hook_reads_the_right_repository(repo, home):
    repo.commit("the right one")
    repo.git("init", home / "other")
    cli("git", "watch", repo.path, env={**os.environ, "GIT_DIR": str(home / "other/.git")})
    assert "the right one" in texts(MemoryAPI(project=repo.path).recall("right"))[0]
