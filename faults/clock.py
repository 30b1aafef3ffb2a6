"""The clock goes wrong by hours or years, each way, with the service running, stopped or at boot, and is put right."""

from contextlib import suppress
from datetime import datetime
from time import time

from agent_memory import Conflict, MemoryAPI
from cortexdb.model import new_id
from faults import audit
from faults.harness import Failure, Trial, require
from faults.launcher import BOOT, WRONG_BY, order, steered
from faults.service import Service

_HOUR, _DAY, _YEAR = 3600, 86_400, 365 * 86_400
_LEASE = 900
_JUMPS = {"+3 h": 3 * _HOUR, "-3 h": -3 * _HOUR, "+5 years": 5 * _YEAR, "-5 years": -5 * _YEAR}
_ERRORS = {"+1 day": _DAY, "-1 day": -_DAY, "+10 years": 10 * _YEAR, "-10 years": -10 * _YEAR}
_MOMENTS = ("while running", "while stopped", "at boot")


def run(trial: Trial) -> str:
    jumps = trial.size(short=["-3 h", "+5 years"], full=list(_JUMPS))
    for name in jumps:
        _check_deadlines(trial, name)
    episodes = [(error, wrong, right) for error in _ERRORS for wrong in _MOMENTS for right in _MOMENTS]
    episodes = trial.size(short=episodes[1::17], full=episodes)
    for error, wrong, right in episodes:
        try:
            _check_nothing_is_lost(_ERRORS[error], wrong, right)
        except Failure as failure:
            raise Failure(f"wrong by {error} {wrong}, and corrected {right}: {failure}") from None
    return (
        f"{', '.join(jumps)}, each then corrected: leases, claims, TTLs, recurring tasks, keyed facts and the order of "
        f"mail and events held. {len(episodes)} times wrong by a day or ten years, while running, stopped or at boot, "
        "with retention run meanwhile: nothing was lost, and every date was right afterwards"
    )


def _check_nothing_is_lost(error: float, goes_wrong: str, is_corrected: str) -> None:
    with steered() as service, service.api() as api:

        def write(label: str) -> None:
            api.remember(f"A working note from {label}", kind="working")
            api.msg_send("ana", "bo", label)
            api.publish("step", label)
            api.write_session(label, session_id=label)

        write("before")
        _set_clock(service, goes_wrong, 0, error)
        write("meanwhile")
        order(service, "tidy")
        _set_clock(service, is_corrected, error, 0)
        write("after")
        order(service, "tidy")

        labels, notes = ["before", "meanwhile", "after"], api.recall("working note", kind="working")
        require(len(notes) == len(labels), "a working note is gone")
        require([each["subject"] for each in api.msg_inbox("bo")] == labels, "a message is gone")
        require([each["data"] for each in api.events() if each["topic"] == "step"] == labels, "an event is gone")
        require(api.get_session()["summary"] == "after", "an earlier state outranks the latest")
        for note in notes:
            age = time() - datetime.fromisoformat(note["at"]).timestamp()
            require(abs(age) < _LEASE, f"{note['text']} is dated {note['at']}")
        audit.integrity(service)


def _set_clock(service: Service, moment: str, was_wrong_by: float, wrong_by: float) -> None:
    if moment == "while running":
        _step(service, wrong_by - was_wrong_by)
        return
    service.stop()
    variables = {WRONG_BY: str(wrong_by)} | ({BOOT: new_id()} if moment == "at boot" else {})
    service.settings = service.settings._replace(environ={**service.settings.environ, **variables})
    service.start()


def _step(service: Service, seconds: float) -> None:
    order(service, "step", seconds)
    with service.api() as api:
        api.ping()  # which is answered once the daemons have restarted


def _check_deadlines(trial: Trial, name: str) -> None:
    seconds = _JUMPS[name]
    with steered() as service, service.api() as api:
        lasting = _lasting(api)
        for step, what in ((seconds, f"after a jump of {name}"), (-seconds, f"after {name} was corrected")):
            try:
                _jump(service, api, step + trial.chance.uniform(-60, 60), f"jump{step}", corrects=step != seconds)
                audit.none(lasting - {each["id"] for each in api.list_memories()}, "lasting memories are gone")
                require(api.recall("invoices"), "recall finds no lasting memory")
                require("Never force-push" in api.get_context(), "the brief lacks a lesson")
                require(api.task_list("pending"), "a task that was waiting is gone")
            except Failure as failure:
                raise Failure(f"{what}: {failure}") from None
        audit.integrity(service)


def _lasting(api: MemoryAPI) -> set[str]:
    api.task_push("Rotate the keys")
    memories = (
        api.remember("Invoices are rounded half up"),
        api.remember("The cache fell over during the sale", kind="episodic"),
        api.remember("To release, tag and then publish", kind="procedural"),
        api.lesson("Never force-push to main"),
        api.decide("Keep SQLite", "One file is easy to back up"),
    )
    return {memory["id"] for memory in memories}


def _jump(service: Service, lasting: MemoryAPI, seconds: float, project: str, corrects: bool) -> None:
    lasting.remember("The port is 1", key="port")
    with service.api(project=project) as api:
        hourly = api.task_push("hourly", every=_HOUR, owner="cron")
        require(_run_all(api, "cron") == 1, "a recurring task is not due at first")
        api.task_push("leased", owner="ana")
        lease = api.task_next("ana", lease=_LEASE)
        assert lease
        api.task_push("waiting", owner="bo")
        claim = api.coord_claim("ana", "schema", ttl=_LEASE)
        note = api.remember("A note for ten minutes", ttl=600)
        api.msg_send("ana", "bo", "before")
        event = api.publish("step", "before")

        _step(service, seconds)

        api.msg_send("ana", "bo", "after")
        api.publish("step", "after")
        require([each["data"] for each in api.events(event["id"])] == ["after"], "a reader of events missed one")
        subjects = [message["subject"] for message in api.msg_inbox("bo")]
        expired = seconds > service.settings.msg_ttl and not corrects
        require(subjects == ["before", "after"][expired:], f"the inbox holds {subjects}")
        latest = lasting.remember("The port is 2", key="port")
        current = [each["id"] for each in lasting.list_memories() if each["key"] == "port"]
        require(current == [latest["id"]], "the latest value of a key is not the current one")
        require(_run_all(api, "bo") == 1, "a task that was due is no longer")
        if seconds < 0 or corrects:
            require(not api.coord_claim("bo", "schema")["granted"], "a claim lapsed early")
            require(not api.task_next("ana"), "a lease lapsed early")
            order(service, "pass", _HOUR + 60)
        else:
            require(note["id"] not in (each["id"] for each in api.list_memories()), "a note outlived its TTL")

        rival = api.coord_claim("bo", "schema")
        require(rival["granted"], f"a claim of {_LEASE} s is held until {rival['expires_at']}")
        require((rival["token"] or 0) > (claim["token"] or 0), "a claim's token did not rise")
        require(api.task_next("ana"), f"a lease of {_LEASE} s does not lapse")
        with suppress(Conflict):
            api.task_done("ana", lease["id"], token=lease["token"])
            raise Failure("a lease that had passed on still finished its task")
        runs = _run_all(api, "cron")
        require(runs == 1, f"an hourly task ran {runs} times, and is due at {api.task_get(hourly['id'])['run_at']}")
        order(service, "tidy")


def _run_all(api: MemoryAPI, agent: str) -> int:
    """How many tasks were due, up to ten."""
    for done in range(10):
        if not (task := api.task_next(agent)):
            return done
        api.task_done(agent, task["id"])
    return 10
