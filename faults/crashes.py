"""Each daemon crashes in turn and stays down while the other fifteen are asked for their work."""

from collections.abc import Callable
from itertools import count

from agent_memory import AtlasError, MemoryAPI
from agent_memory.client import wire
from faults import audit
from faults.harness import Failure, Trial, eventually, require
from faults.launcher import CRASH, order, steered
from faults.service import Service

# Something that each daemon serves, given a label that is new each time.
_WORK: dict[str, Callable[[MemoryAPI, str], object]] = {
    "md_reader": lambda api, _: api.get_hot(),
    "md_writer": lambda api, label: api.write_knowledge(label, f"# {label}\n"),
    "md_indexer": lambda api, _: api.reindex(),
    "context_recall": lambda api, label: api.remember(label),
    "subconscious": lambda api, _: api.watched_folders(),
    "lesson_engine": lambda api, label: api.lesson(f"Never run {label}"),
    "session_journal": lambda api, label: api.write_session(label),
    "memory_sync": lambda api, _: api.export_page(),
    "session_briefing": lambda api, _: api.get_context(),
    "agent_coord": lambda api, label: api.coord_claim("ana", label),
    "agent_taskqueue": lambda api, label: api.task_push(label),
    "pg_broadcast": lambda api, label: api.publish("build", label),
    "loop_detector": lambda api, label: api.record_call("Bash", label),
    "git_watcher": lambda api, _: api.git_status(),
    "context_pressure": lambda api, _: api.pressure_tick("Bash", 40),
    "agent_msgqueue": lambda api, label: api.msg_send("ana", "bo", label),
}
_STORING = ("context_recall", "agent_taskqueue", "agent_msgqueue")


def run(trial: Trial) -> str:
    require(_WORK.keys() == wire.SOCKETS.keys(), "the scenario does not know every daemon")
    answered: list[tuple[str, str]] = []
    numbers = count()

    def ask(name: str, when: str) -> None:
        label = f"item{next(numbers)}"
        try:
            _WORK[name](api, label)
        except AtlasError as error:
            raise Failure(f"{name} did not answer {when}: {error}") from None
        answered.append((name, label))

    victims = trial.chance.sample(list(_WORK), len(_WORK))
    with steered() as service, service.api() as api:
        for number, victim in enumerate(victims):
            _crash(service, api, victim)
            for other in _WORK:
                if other != victim:
                    ask(other, f"while {victim} was down")
            if number < trial.size(short=1, full=len(victims)):  # each waits two seconds for the daemon
                _refuses(api, victim)
            order(service, "revive", victim)
            eventually(lambda: set(api.ping().values()) == {"running"}, f"{victim} to come back")
            ask(victim, "after its crash")
        audit.each_once(audit.stored(api), (label for name, label in answered if name in _STORING))
        require(api.status()["pid"] == service.pid, "the process did not survive")
        audit.integrity(service)
    return f"{len(victims)} daemons crashed in turn, and each came back; {len(answered)} calls answered"


def _crash(service: Service, api: MemoryAPI, victim: str) -> None:
    order(service, "crash", victim)
    eventually(lambda: CRASH in api.ping()[victim], f"ping to give the reason why {victim} is down")


def _refuses(api: MemoryAPI, victim: str) -> None:
    try:
        _WORK[victim](api, "refused")
    except AtlasError as error:
        audit.is_clear(error, CRASH)
    else:
        raise Failure(f"{victim} answered while it was down")
