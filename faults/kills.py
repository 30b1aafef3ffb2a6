"""The service is killed again and again, at work and while it starts, under 32 clients."""

import time

from benchmarks.harness import timed
from faults import audit
from faults.harness import Trial, require
from faults.load import Record, load
from faults.service import Service, throwaway

CLIENTS = 32


def run(trial: Trial) -> str:
    kills, early = trial.size(short=16, full=200), 0
    with throwaway(started=False) as service:
        with throwaway(started=False) as other:
            start_up = timed(other.start)
        with load(service, trial, CLIENTS) as record:
            for number in range(kills):
                service.spawn()
                # Imports fill the first half of a start. The first start also makes the databases.
                if number % 4 == 0 and not service.ready(within=start_up * trial.chance.uniform(0.5, 1)):
                    early += 1
                else:
                    began = time.monotonic()
                    if number % 4:
                        require(service.ready(), "the service did not start")
                        start_up = time.monotonic() - began
                    record.wait_for(trial.chance.randint(1, 150))
                    time.sleep(trial.chance.uniform(0, 0.02))
                require(service.alive(), "the service ended by itself")
                service.kill()
            service.start()
            record.wait_for(CLIENTS)
        require(record.cut_off and record.completed and record.refusals, "the load was too light to show anything")
        _check(service, record)
        databases = audit.integrity(service)
    return (
        f"{kills} SIGKILLs ({early} during start-up), {CLIENTS} clients: {len(record.writes):,} writes acknowledged, "
        f"{len(record.cut_off):,} requests cut off and sent again, {len(record.completed):,} tasks done, "
        f"{len(record.grants):,} claims granted and {len(record.refusals):,} refused; {databases} databases sound"
    )


def _check(service: Service, record: Record) -> None:
    with service.api() as api:
        audit.each_once(audit.stored(api), (write.label for write in record.writes))
        runs = {task["id"]: task["runs"] for task in api.task_list() if task["runs"]}
        audit.none(audit.repeated(record.completed), "tasks were completed twice")
        audit.none(runs.items() ^ dict.fromkeys(record.completed, 1).items(), "tasks' runs are not as acknowledged")
        audit.none(audit.repeated(record.leases), "leases were granted twice")
        audit.none(api.task_list("leased"), "tasks are leased to a client that was never told")
        audit.none(audit.repeated(token for _, token in record.grants), "claim tokens were granted twice")
        audit.none(api.coord_claims(), "released claims are still held")
        for label in [write.label for write in record.writes if write.label.startswith("memory")][::50]:
            require(label in (hit["text"] for hit in api.recall(label.split()[1])), f"recall does not find {label}")
