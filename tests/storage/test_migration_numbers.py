from pathlib import Path

import agent_memory
import cortexdb


def test_each_databases_migrations_are_numbered_from_one_without_a_gap_or_a_double():
    packages = [Path(package.__file__).parent for package in (agent_memory, cortexdb)]
    folders = {script.parent for package in packages for script in package.rglob("[0-9]*.sql")}
    assert folders
    for folder in folders:
        numbers = sorted(int(script.name.partition("_")[0]) for script in folder.glob("[0-9]*.sql"))
        assert numbers == list(range(1, len(numbers) + 1)), folder
