"""What must hold while a store cannot be written, whatever the cause, and afterwards."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from itertools import count

from agent_memory import AtlasError, MemoryAPI
from faults import audit
from faults.harness import Trial, eventually, require
from faults.hooks import Hooks
from faults.load import WRITES
from faults.service import Service

_NOTE = "runbook"
_LEASE = 3.0


class Writer:
    """Writes a memory, a task, a message and a new text of one note, and keeps what was acknowledged."""

    def __init__(self, service: Service, api: MemoryAPI) -> None:
        self._service = service
        self._api = api
        self._numbers = count()
        self._note = ""
        self.acknowledged: list[str] = []
        self.refused: list[AtlasError] = []

    def round(self) -> bool:
        """Whether nothing was refused."""
        before, number = len(self.refused), next(self._numbers)
        for kind, write in WRITES.items():
            try:
                write(self._api, label := f"{kind} n{number}")
                self.acknowledged.append(label)
            except AtlasError as error:
                self.refused.append(error)
        try:
            text = f"# Runbook {number}\n\n" + "Drain the queue, then deploy.\n" * 500 + f"The end of {number}.\n"
            self._api.write_knowledge(_NOTE, text, overwrite=True)
            self._note = text
        except AtlasError as error:
            self.refused.append(error)
        return len(self.refused) == before

    def check(self, api: MemoryAPI) -> None:
        audit.each_once(audit.stored(api), self.acknowledged)
        require(api.recall("n0"), "recall finds nothing")
        require(api.get_context() and api.get_hot(), "the brief or hot.md is empty")
        on_disk = (self._service.settings.memory_dir / "knowledge" / f"{_NOTE}.md").read_text(encoding="utf-8")
        number = on_disk.partition("# Runbook ")[2].partition("\n")[0]
        require(number and f"The end of {number}.\n" in on_disk, "a note was truncated")
        require(int(number) >= int(self._note.split()[2]), "a note lost its acknowledged text")


def endure(trial: Trial, service: Service, outage: Callable[[], AbstractContextManager[object]], cause: str) -> str:
    """`cause` is a word that each error's remedy must have."""
    hooks = Hooks(service)
    with service.api() as api:
        writer = Writer(service, api)
        require(all(writer.round() for _ in range(5)), f"a sound store refused a write: {writer.refused}")
        eventually(api.get_hot, "hot.md")
        api.task_next("bo", lease=_LEASE)  # reading the queue must not depend on recording that this has lapsed
        lapse = time.monotonic() + _LEASE
        with outage():
            for _ in range(trial.size(short=6, full=40)):
                writer.round()
                hooks.tool_call()
            time.sleep(max(0, lapse - time.monotonic()))
            require(writer.refused, "nothing was refused, so the outage was none")
            for error in writer.refused:
                audit.is_clear(error, cause)
            writer.check(api)
        refused, during = len(writer.refused), len(hooks.commands)
        eventually(writer.round, "writes to be taken again")
        eventually(lambda: set(api.ping().values()) == {"running"}, "every daemon to run")
        hooks.tool_call()
        hooks.check_stored_once(but=during)
        writer.check(api)
        require(api.status()["pid"] == service.pid, "it recovered only by a restart")
    service.start()  # after SIGKILL, so that what counts is what reached the disk
    with service.api() as api:
        writer.check(api)
        with outage():
            for _ in range(3):
                writer.round()
            api.pressure_tick("Bash", 40)  # counts are saved late, and once more as the service ends
            service.stop()
    service.start()
    with service.api() as api:
        writer.check(api)
    audit.integrity(service)
    return (
        f"{refused} writes refused clearly, {len(writer.acknowledged)} acknowledged and kept, "
        f"{during} hooks (slowest {hooks.slowest:.2f} s), a stop meanwhile"
    )
