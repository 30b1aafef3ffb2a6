"""Months of conversations into one service, whose memory, descriptors, threads, logs and tables must stay flat."""

import json
import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random
from statistics import median

from agent_memory import hook
from agent_memory.config import NO_MODEL, Settings
from benchmarks import harness
from faults.harness import PATIENCE, Trial, require
from faults.soak_gauges import EVENT, SERVICE, Sample, sample, summary, trends
from faults.soak_traffic import FILES, FORBIDDEN, NOUNS, Conversation

DAYS = 180

_STDERR = "stderr"
_DAY = 86_400
_EVENTS_A_MINUTE = 12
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
    turns: int  # the most in a conversation
    embeds: bool
    patience: float  # seconds for an answer


SHORT = _Form(events=1_500, working_days=30, turns=2, embeds=False, patience=PATIENCE)
FULL = _Form(events=1_000_000, working_days=DAYS, turns=7, embeds=True, patience=3600)  # it may be suspended a while


class _Service:
    def __init__(self, process: "subprocess.Popen[str]", settings: Settings) -> None:
        assert process.stdin
        assert process.stdout
        self._orders, self._done = process.stdin, process.stdout
        self.pid, self.settings, self.ahead = process.pid, settings, 0.0
        self._wait()

    def advance(self, seconds: float, *, tidy: bool) -> None:
        self.ahead += seconds
        print(seconds, "tidy" * tidy, file=self._orders, flush=True)
        self._wait()

    def log(self) -> list[str]:
        return (self.settings.home / _STDERR).read_text().splitlines()

    def last_words(self) -> str:
        return "\n".join(["Its log ends:", *self.log()[-20:]])

    def _wait(self) -> None:
        if not self._done.readline():
            raise RuntimeError(f"The service has ended. {self.last_words()}")


@contextmanager
def _service(settings: Settings) -> Iterator[_Service]:
    command, pipe = [sys.executable, "-m", "faults.soak_service"], subprocess.PIPE
    environ = {**settings.environ, "PYTHONPATH": str(Path(__file__).parent.parent)}
    with (settings.home / _STDERR).open("w") as errors:
        with subprocess.Popen(command, env=environ, stdin=pipe, stdout=pipe, stderr=errors, text=True) as process:
            yield _Service(process, settings)


class _Users:
    """A few conversations go on at a time, taking turns at random, and a night does not end them."""

    def __init__(self, service: _Service, chance: Random, form: _Form) -> None:
        self._service, self._chance, self._form = service, chance, form
        self._repositories = [self._repository(name) for name in _REPOSITORIES]
        self._open: list[Conversation] = []
        self.counts: Counter[str] = Counter()

    def send(self) -> float:
        """The next event, as a hook sends it; and the seconds until its answer."""
        home = self._service.settings.home
        while True:
            while len(self._open) < _AT_ONCE:
                repository = self._chance.choice(self._repositories)
                self._open.append(Conversation(self._chance, repository, home, self._form.turns))
                self.counts["conversations"] += 1
            conversation = self._chance.choice(self._open)
            if payload := next(conversation.inputs, None):
                break
            self._open.remove(conversation)
            conversation.close()
            self._follow_up(conversation.repository)
        more = f',"process":"{conversation.process}"' if conversation.process else ""
        began = time.monotonic()
        deadline = began + self._form.patience
        line = hook.request(os.urandom(12).hex(), conversation.client.name, json.dumps(payload), deadline, more)
        answer = hook.ask(str(self._service.settings.socket_dir), line, deadline)
        if answer is None:
            raise RuntimeError(f"The service did not take {payload['hook_event_name']}. {self._service.last_words()}")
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
        with harness.api_of(self._service.settings, repository) as api:
            api.recall(noun)
            api.remember(f"The {noun} is half done.", kind="working")
            api.publish("build", {"of": noun})
            api.msg_ack("reader", api.msg_send("bench", "reader", f"The {noun} has changed")["id"])
            if self._chance.random() < 0.2:
                api.msg_send("bench", "*", f"Leave the {noun} alone for now")
            id = api.task_push(f"Review the {noun}")["id"]
            api.task_next("bench")
            api.task_append("bench", id, f"Read the {noun}.\n")
            api.task_done("bench", id)

    def _repository(self, name: str) -> Path:
        folder = self._service.settings.home / name
        for file in FILES:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_text(f"# {file}\n")
        for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Begin"]):
            self._git(folder, *command)
        with harness.api_of(self._service.settings, folder) as api:
            api.lesson(f"Never run `{FORBIDDEN}`.")
        return folder

    def _git(self, folder: Path, *arguments: str) -> None:
        now = f"{time.time() + self._service.ahead:.0f} +0000"
        environ = {**self._service.settings.environ, "GIT_AUTHOR_DATE": now, "GIT_COMMITTER_DATE": now}
        command = ["git", "-c", "user.name=Dev", "-c", "user.email=dev@example.invalid", *arguments]
        subprocess.run(command, cwd=folder, env=environ, check=True)


def run(trial: Trial) -> str:
    form, samples = trial.size(short=SHORT, full=FULL), []
    with harness.scratch(harness.default_model() if form.embeds else NO_MODEL) as settings:
        with _service(settings) as service, closing(_Users(service, trial.chance, form)) as users:
            for day in range(1, form.working_days + 1):
                sent = form.events * day // form.working_days
                times = _work(service, users, sent - form.events * (day - 1) // form.working_days)
                service.advance(day * DAYS / form.working_days * _DAY - service.ahead, tidy=True)
                samples.append(sample(service.pid, settings) | times)
                if not trial.short:
                    print(f"day {day}, {sent:,} events: {summary(samples[-1])}", file=sys.stderr)
        errors = [line for line in service.log() if " ERROR " in line or " CRITICAL " in line]
    found = trends(samples)
    if not trial.short:
        print(*(trend for trend in found if trend.peak), sep="\n", file=sys.stderr)
    problems = [
        *(f"not flat: {trend}" for trend in found if not trend.is_flat),
        *(f"the traffic brought no {name}" for name in _ANSWERS if not users.counts[name]),
        *errors[:5],
    ]
    require(not problems, "; ".join(problems))
    counts = ", ".join(f"{count:,} {what}" for what, count in users.counts.items())
    figures = ", ".join(f"{t.middle:.4g} to {t.last:.4g} {t.kind}" for t in found if t.of in (SERVICE, EVENT))
    return f"{form.events:,} hook events over {DAYS} days: {counts}. From the middle third to the last: {figures}"


def _work(service: _Service, users: _Users, events: int) -> Sample:
    cpu, times = harness.cpu_seconds(service.pid)[0], []
    for number in range(1, events + 1):
        times.append(users.send())
        minute, more = divmod(number, _EVENTS_A_MINUTE)
        if not more:
            service.advance(60, tidy=minute % _TIDY_EVERY == 0)
    cpu = harness.cpu_seconds(service.pid)[0] - cpu
    return {("median ms an event", EVENT): median(times) * 1e3, ("processor ms an event", EVENT): cpu / events * 1e3}
