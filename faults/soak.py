"""Months of conversations into one service, whose memory, descriptors, threads, logs and tables must stay flat."""

import json
import os
import re
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from statistics import median
from typing import cast

from agent_memory import hook
from agent_memory.backups import workspace
from agent_memory.config import NO_MODEL
from benchmarks.harness import cpu_seconds, default_model
from faults.harness import PATIENCE, Failure, Trial, require
from faults.launcher import order, steered
from faults.service import Service
from faults.soak_gauges import EVENT, SERVICE, Sample, sample, summary, trends
from faults.soak_traffic import FILES, FORBIDDEN, NOUNS, Conversation, Habits

DAYS = 180

_DAY = 86_400
_MOST_MB_GAINED = 0.8  # from the middle third of the full form to its last; shorter forms end within their warm-up
_TIDY_EVERY = 10  # minutes, as in the service
_AT_ONCE = 4  # conversations
_REPOSITORIES = ("shop", "billing", "search")
# What the service must have said at some time, or the traffic has missed a part of it.
_ANSWERS = {
    "briefs": "# Brief: ",
    "maydays": "MAYDAY",
    "stops by a lesson": "a lesson stopped this call",
    "fixes": "What fixed",
    "pressure warnings": "your context is",
    "mail": "mail from other agents",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class _Form:
    events: int
    working_days: int
    events_a_minute: int
    habits: Habits


SHORT = _Form(events=1_500, working_days=30, events_a_minute=12, habits=Habits(turns=2, steps=4, mishaps=8))
FULL = _Form(events=250_000, working_days=60, events_a_minute=120, habits=Habits(turns=6, steps=90, mishaps=1))
FULL_WITH_MODEL = replace(SHORT, events=30_000, working_days=60, habits=Habits(turns=7, steps=14, mishaps=4))


class _Clock:
    def __init__(self, service: Service) -> None:
        self._service = service
        self.ahead = 0.0

    def advance(self, seconds: float, *, tidy: bool) -> None:
        with workspace.exclusively(self._service.settings):  # on a true clock, a backup is over within the minute
            order(self._service, "pass", seconds)
        self.ahead += seconds
        if tidy:
            order(self._service, "tidy")


class _Users:
    """A few conversations go on at a time, taking turns at random, and a night does not end them."""

    def __init__(self, service: Service, clock: _Clock, chance: Random, habits: Habits) -> None:
        self._service, self._clock, self._chance, self._habits = service, clock, chance, habits
        self._repositories = [self._repository(name) for name in _REPOSITORIES]
        self._open: list[Conversation] = []
        self.counts: Counter[str] = Counter()

    def send(self) -> float:
        """The next event, as a hook sends it; and the seconds until its answer."""
        home = self._service.settings.home
        while True:
            while len(self._open) < _AT_ONCE:
                repository = self._chance.choice(self._repositories)
                self._open.append(Conversation(self._chance, repository, home, self._habits))
                self.counts["conversations"] += 1
            conversation = self._chance.choice(self._open)
            if payload := next(conversation.inputs, None):
                break
            self._open.remove(conversation)
            conversation.close()
            self._follow_up(conversation.repository)
        began = time.monotonic()
        deadline = began + PATIENCE
        request = hook.request(os.urandom(12).hex(), conversation.client.name, json.dumps(payload), deadline)
        request["args"] = {**cast(dict[str, object], request["args"]), "process": conversation.process or None}
        answer = hook.ask(str(self._service.settings.socket_dir), request, deadline)
        if answer is None:
            raise Failure(f"the service did not take a {payload['hook_event_name']} event")
        self.counts.update(name for name, text in _ANSWERS.items() if text in answer)
        return time.monotonic() - began

    def close(self) -> None:
        for conversation in self._open:
            conversation.close()

    def _follow_up(self, repository: Path) -> None:
        """What agents do through their tools and not their hooks, so that the other daemons' tables fill too."""
        noun = self._chance.choice(NOUNS)
        if self._chance.random() < 0.2:
            self._git(repository, "commit", "-qam", f"Change how the {noun} is checked", "--allow-empty")
        with self._service.api("helper", repository) as api:
            api.recall(noun)
            api.remember(f"The {noun} is half done.", kind="working")
            api.publish("build", {"of": noun})
            api.msg_ack("reader", api.msg_send("helper", "reader", f"The {noun} has changed")["id"])
            if self._chance.random() < 0.2:
                api.msg_send("helper", "*", f"Leave the {noun} alone for now")
            id = api.task_push(f"Review the {noun}")["id"]
            api.task_next("helper")
            api.task_append("helper", id, f"Read the {noun}.\n")
            api.task_done("helper", id)

    def _repository(self, name: str) -> Path:
        folder = self._service.settings.home / name
        for file in FILES:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_text(f"# {file}\n")
        for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Begin"]):
            self._git(folder, *command)
        with self._service.api("helper", folder) as api:
            api.lesson(f"Never run `{FORBIDDEN}`.")
        return folder

    def _git(self, folder: Path, *arguments: str) -> None:
        now = f"{time.time() + self._clock.ahead:.0f} +0000"
        environ = {**self._service.settings.environ, "GIT_AUTHOR_DATE": now, "GIT_COMMITTER_DATE": now}
        command = ["git", "-c", "user.name=Dev", "-c", "user.email=dev@example.invalid", *arguments]
        subprocess.run(command, cwd=folder, env=environ, check=True)


def run(trial: Trial) -> str:
    return _soak(trial, trial.size(short=SHORT, full=FULL), NO_MODEL)


def run_with_model(trial: Trial) -> str:
    return _soak(trial, trial.size(short=SHORT, full=FULL_WITH_MODEL), default_model())


def _soak(trial: Trial, form: _Form, model: str) -> str:
    samples = []
    with steered(AGENT_EMBED_MODEL=model) as service:
        clock, settings = _Clock(service), service.settings
        with closing(_Users(service, clock, trial.chance, form.habits)) as users:
            for day in range(1, form.working_days + 1):
                sent = form.events * day // form.working_days
                count = sent - form.events * (day - 1) // form.working_days
                times = _work(service.pid, clock, users, count, form.events_a_minute)
                clock.advance(day * DAYS / form.working_days * _DAY - clock.ahead, tidy=True)
                with workspace.exclusively(settings):
                    samples.append(sample(service.pid, settings) | times)
                if not trial.short:
                    print(f"day {clock.ahead / _DAY:.0f}, {sent:,} events: {summary(samples[-1])}", file=sys.stderr)
        logs = settings.cortex_dir.glob(f"{settings.log_file.name}*")
        errors = [line for log in logs for line in re.findall(r".* (?:ERROR|CRITICAL) .*", log.read_text())]
    found = trends(samples)
    if not trial.short:
        print(*(trend for trend in found if trend.peak), sep="\n", file=sys.stderr)
    problems = [
        *(f"not flat: {trend}" for trend in found if not trend.is_flat),
        *(f"the traffic brought no {name}" for name in _ANSWERS if not users.counts[name]),
        *errors[:5],
    ]
    memory = next(trend for trend in found if trend.kind == "resident MB")
    if form is FULL and memory.last - memory.middle > _MOST_MB_GAINED:
        problems.append(f"still growing: {memory}")
    require(not problems, "; ".join(problems))
    counts = ", ".join(f"{count:,} {what}" for what, count in users.counts.items())
    figures = ", ".join(f"{t.middle:.4g} to {t.last:.4g} {t.kind}" for t in found if t.of in (SERVICE, EVENT))
    return f"{form.events:,} hook events over {DAYS} days: {counts}. From the middle third to the last: {figures}"


def _work(pid: int, clock: _Clock, users: _Users, events: int, a_minute: int) -> Sample:
    cpu, times = cpu_seconds(pid)[0], []
    for number in range(1, events + 1):
        times.append(users.send())
        minute, more = divmod(number, a_minute)
        if not more:
            clock.advance(60, tidy=minute % _TIDY_EVERY == 0)
    cpu = cpu_seconds(pid)[0] - cpu
    return {("median ms an event", EVENT): median(times) * 1e3, ("processor ms an event", EVENT): cpu / events * 1e3}
