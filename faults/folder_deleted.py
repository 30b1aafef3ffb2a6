"""The store's folders, a database or a WAL are deleted while clients write; a backup and SIGKILL follow."""

import subprocess

from agent_memory import MemoryAPI
from faults import audit
from faults.harness import Trial, eventually, require
from faults.load import load
from faults.service import throwaway


def run(trial: Trial) -> str:
    with throwaway() as service, service.api() as api:
        memory, cortex, pid = service.settings.memory_dir, service.settings.cortex_dir, service.pid
        losses = [[memory], [cortex / "agent_system.db-wal"]]
        losses += trial.size(short=[], full=[[cortex], [memory / "taskqueue.db"], [memory, cortex]] * 3)
        notes = {}
        with load(service, trial, 4) as record:
            for number, paths in enumerate(losses):
                record.wait_for(trial.chance.randrange(20, 60))
                notes[f"note-{number}"] = api.write_knowledge(f"note-{number}", f"Written before loss {number}.\n")
                subprocess.run(["rm", "-rf", "--", *paths], capture_output=True)
                eventually(lambda: "while Atlas ran" in api.get_context(), "a brief to tell of the loss")
                api.backup()
            record.wait_for(20)
        require(api.status()["pid"] == pid, "the service ended")
        audit.none(audit.repeated(record.leases), "leases were granted twice")
        service.start()
        audit.each_once(audit.stored(api), (write.label for write in record.writes))
        _require_notes(api, notes)
        audit.integrity(service)
    return (
        f"{len(losses)} deletions under load, each recovered by the same process and told in a brief; "
        f"{len(record.writes):,} writes stored once, and {len(notes)} notes whole"
    )


def _require_notes(api: MemoryAPI, notes: dict[str, str]) -> None:
    audit.none([name for name, text in notes.items() if api.get_knowledge(name) != text], "notes were changed")
