import re
import sqlite3
from contextlib import closing

import pytest

from faults import __main__ as campaign
from faults import audit, harness
from faults.service import throwaway

pytestmark = pytest.mark.slow


def test_a_lost_or_doubled_write_is_a_failure():
    audit.each_once(["a", "b", "unacknowledged"], ["a", "b"])
    with pytest.raises(harness.Failure, match="lost, such as b"):
        audit.each_once(["a"], ["a", "b"])
    with pytest.raises(harness.Failure, match="doubled, such as a"):
        audit.each_once(["a", "a"], ["a"])


def test_a_damaged_full_text_index_is_a_failure():
    with throwaway() as service:
        with service.api() as api:
            api.remember("Invoices are rounded half up")
        assert audit.integrity(service) > 1
        with closing(sqlite3.connect(service.settings.cortex_dir / "agent_system.db")) as db, db:
            db.execute("UPDATE memory_index_content SET c0 = 'other words'")
        with pytest.raises(harness.Failure, match=r"agent_system\.db is damaged"):
            audit.integrity(service)


def test_a_row_has_the_verdict_and_a_seed_repeats_the_choices():
    def row(scenario, seed=1):
        return harness.run("name", scenario, short=True, seed=seed)

    def choose(trial):
        return str(trial.chance.random())

    assert row(choose).done == row(choose).done != row(choose, seed=2).done
    assert row(choose).verdict == harness.PASSED
    assert row(lambda _: harness.require(False, "why"))[1:3] == ("why", harness.FAILED)
    assert row(lambda _: 1 / 0).verdict == harness.FAILED


@pytest.mark.parametrize(("names", "closing", "status"), [(["holds"], "1 of 1 held", 0), ([], "1 of 2 held", 1)])
def test_the_table_ends_with_how_many_held(names, closing, status, monkeypatch, capsys):
    scenarios = {"holds": lambda _: "done", "breaks": lambda _: harness.require(False, "why")}
    monkeypatch.setattr(campaign, "SCENARIOS", scenarios)
    monkeypatch.setattr("signal.signal", lambda *_: None)  # pytest keeps its own handling of SIGTERM
    monkeypatch.setattr("sys.argv", ["faults", *names])
    assert campaign.main() == status
    printed = capsys.readouterr().out
    assert "verdict   seconds" in printed
    assert printed.endswith(f"\n{closing}\n")


def test_the_help_describes_each_scenario(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["faults", "--help"])
    with pytest.raises(SystemExit):
        campaign.main()
    described = dict(re.findall(r"(?m)^  (\S+) +(.+)", capsys.readouterr().out.partition("scenarios:")[2]))
    assert list(described) == list(campaign.SCENARIOS)
    assert len(set(described.values())) == len(described)
