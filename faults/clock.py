"""The service's clock jumps by hours and by years, each way, and is then put right."""

from contextlib import suppress

from agent_memory import Conflict, MemoryAPI
from faults import audit
from faults.harness import Failure, Trial, require
from faults.launcher import order, steered
from faults.service import Service

_HOUR = 3600
_YEAR = 365 * 86_400
_LEASE = 900
_JUMPS = {"+3 h": 3 * _HOUR, "-3 h": -3 * _HOUR, "+5 years": 5 * _YEAR, "-5 years": -5 * _YEAR}


def run(trial: Trial) -> str:
    for name, seconds in _JUMPS.items():
        with steered() as service, service.api() as api:
            lasting = _lasting(api)
            for step, what in ((seconds, f"after a jump of {name}"), (-seconds, f"after {name} was corrected")):
                try:
                    _jump(service, api, step + trial.chance.uniform(-60, 60), project=f"jump{step}")
                    audit.none(lasting - {each["id"] for each in api.list_memories()}, "lasting memories are gone")
                    require(api.recall("invoices"), "recall finds no lasting memory")
                    require("Never force-push" in api.get_context(), "the brief lacks a lesson")
                    require(api.task_list("pending"), "a task that was waiting is gone")
                except Failure as failure:
                    raise Failure(f"{what}: {failure}") from None
            audit.integrity(service)
    return (
        f"{', '.join(_JUMPS)}, each then corrected, with retention run every time: leases, claims, TTLs, recurring "
        "tasks, keyed facts, the order of mail and events, and lasting memories held"
    )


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


def _jump(service: Service, lasting: MemoryAPI, seconds: float, project: str) -> None:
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

        order(service, "shift", seconds)

        api.msg_send("ana", "bo", "after")
        api.publish("step", "after")
        require([each["data"] for each in api.events(event["id"])] == ["after"], "a reader of events missed one")
        subjects = [message["subject"] for message in api.msg_inbox("bo")]
        expired = seconds > service.settings.msg_ttl
        require(subjects == ["before", "after"][expired:], f"the inbox holds {subjects}")
        latest = lasting.remember("The port is 2", key="port")
        current = [each["id"] for each in lasting.list_memories() if each["key"] == "port"]
        require(current == [latest["id"]], "the latest value of a key is not the current one")
        require(_run_all(api, "bo") == 1, "a task that was due is no longer")
        if seconds < 0:
            require(not api.coord_claim("bo", "schema")["granted"], "a claim lapsed early")
            require(not api.task_next("ana"), "a lease lapsed early")
            order(service, "shift", _HOUR + 60)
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
