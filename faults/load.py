"""Clients that write, lease and claim without a pause, and keep a record of every answer."""

import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple
from unittest.mock import patch

from agent_memory import MemoryAPI, Unavailable
from agent_memory.client.calls import Call
from faults.harness import Trial, eventually, require
from faults.service import PROJECT, Service

WRITES: dict[str, Callable[[MemoryAPI, str], object]] = {
    "memory": lambda api, label: api.remember(label),
    "task": lambda api, label: api.task_push(label, backoff=0, max_attempts=1000),
    "message": lambda api, label: api.msg_send("ana", "bo", label),
}

_FOR_GOOD = 86_400  # no lease or claim lapses, so a second holder is always a fault
_RESOURCES = ("schema", "deploy", "lockfile")


class Write(NamedTuple):
    label: str
    sent: float
    acknowledged: float


@dataclass
class Record:
    writes: list[Write] = field(default_factory=list)
    leases: list[tuple[str, int]] = field(default_factory=list)
    completed: list[str] = field(default_factory=list)
    grants: list[tuple[str, int | None]] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    cut_off: list[str] = field(default_factory=list)  # requests that had been sent when their connection died
    faults: list[str] = field(default_factory=list)

    def wait_for(self, more: int) -> None:
        goal = len(self.writes) + more
        eventually(lambda: self.faults or len(self.writes) >= goal, f"{more} more writes")
        require(not self.faults, "".join(self.faults[:1]))


@contextmanager
def load(service: Service, trial: Trial, clients: int) -> Iterator[Record]:
    """Each client is a thread with its own connections. It retries as by default, but leaves starting to the caller."""
    record, holders = Record(), dict[str, str]()
    ending, abandoned = threading.Event(), threading.Event()
    after_failure = Call.should_start_service

    def counting(call: Call, error: OSError) -> bool:
        if abandoned.is_set():
            raise Unavailable("The scenario has ended.")
        if isinstance(error, ConnectionResetError):
            record.cut_off.append(call.daemon)
        after_failure(call, error)
        return False

    def work(client: _Client) -> None:
        try:
            with client.api:
                while not ending.is_set():
                    client.step()
        except Exception as error:
            record.faults.append(f"{client.name} met {error!r}")

    threads = [
        threading.Thread(target=work, args=(_Client(f"c{n}", service, trial.chance.random(), record, holders),))
        for n in range(clients)
    ]
    with patch.object(Call, "should_start_service", counting):
        for thread in threads:
            thread.start()
        try:
            yield record
        except BaseException:
            abandoned.set()
            raise
        finally:
            ending.set()
            for thread in threads:
                thread.join()
    require(not record.faults, "".join(record.faults[:1]))


class _Client:
    def __init__(self, name: str, service: Service, seed: float, record: Record, holders: dict[str, str]) -> None:
        self.name = name
        self.api = MemoryAPI(name, PROJECT, timeout=600, settings=service.settings)
        self._chance = random.Random(seed)
        self._record = record
        self._holders = holders
        self._numbers = count()

    def step(self) -> None:
        self._chance.choices((self._write, self._take_task, self._hold_claim, self._read), (12, 4, 3, 1))[0]()

    def _write(self) -> None:
        kind = self._chance.choice(list(WRITES))
        label, sent = f"{kind} {self.name}n{next(self._numbers)}", time.monotonic()
        WRITES[kind](self.api, label)
        self._record.writes.append(Write(label, sent, time.monotonic()))

    def _take_task(self) -> None:
        if task := self.api.task_next(self.name, lease=_FOR_GOOD):
            self._record.leases.append((task["id"], task["token"]))
            if self._chance.random() < 0.2:
                self.api.task_fail(self.name, task["id"], token=task["token"])
            else:
                self.api.task_done(self.name, task["id"], token=task["token"])
                self._record.completed.append(task["id"])

    def _hold_claim(self) -> None:
        resource = self._chance.choice(_RESOURCES)
        claim = self.api.coord_claim(self.name, resource, ttl=_FOR_GOOD)
        if not claim["granted"]:
            self._record.refusals.append(resource)
            return
        self._record.grants.append((resource, claim["token"]))
        if (holder := self._holders.setdefault(resource, self.name)) != self.name:
            self._record.faults.append(f"{resource} was granted to {self.name} while {holder} held it")
        self._write()
        self._holders.pop(resource, None)
        self.api.coord_release(self.name, resource)

    def _read(self) -> None:
        self.api.recall(f"{self.name}n{self._chance.randrange(100)}")
