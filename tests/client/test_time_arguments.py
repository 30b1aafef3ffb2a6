"""Times and durations by every way in."""

import json
import os
import time
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from agent_memory import InvalidInput, config
from tests.support.service import cli, eventually

TOKYO = ZoneInfo("Asia/Tokyo")


def left(moment):
    return pytest.approx(datetime.fromisoformat(moment).timestamp() - time.time(), abs=60)


def test_the_api_takes_words_for_every_time_and_duration(api):
    memory = api.remember("deployed", at="2 days ago", ttl="1h")
    assert (left(memory["at"]), left(memory["expires_at"])) == (-2 * 86_400, 3600)
    assert left(api.remember_many([{"text": "built", "at": "3h ago", "ttl": timedelta(days=1)}])[0]["at"]) == -3 * 3600
    assert [len(api.recall("deployed", until=end)) for end in ("yesterday", "3 days ago")] == [1, 0]
    assert api.recall("deployed", as_of="last year") == []
    assert left(api.coord_claim("ana", "a.py", ttl="2h")["expires_at"]) == 7200
    assert left(api.task_push("later", run_at="in 2h")["run_at"]) == 7200
    assert api.task_push("often", every="1d", backoff="5m")["every"] == 86_400
    assert left(api.task_next("ana", lease="15m", wait="1s")["lease_until"]) == 900
    assert api.msg_inbox("ana", wait="10ms") == []
    with pytest.raises(InvalidInput, match="ttl must be seconds, or a duration such as"):
        api.spool("remember", "never stored", ttl="soon")


def test_a_command_reads_them_in_the_callers_zone(service, repo):
    arguments = ("task", "push", "standup", "--run-at", "tomorrow 9am", "--backoff", "2m", "--json")
    task = json.loads(cli(*arguments, cwd=repo.path, env={**os.environ, "TZ": "Asia/Tokyo"}).stdout)
    due = datetime.fromisoformat(task["run_at"]).astimezone(TOKYO)
    assert (due.hour, due.date() - datetime.fromisoformat(task["created_at"]).astimezone(TOKYO).date()) == (
        9,
        timedelta(1),
    )


def test_a_spooled_write_keeps_the_time_that_was_meant(service, api):
    service.advance(10 * 86_400)
    api.spool("remember", "deployed", at="1h ago")
    [memory] = eventually(lambda: api.list_memories("note"))
    assert left(memory["at"]) == -3600


def test_settings_take_durations(home):
    given = {"AGENT_MSG_TTL": "2d", "AGENT_GIT_POLL_INTERVAL": "5m", "AGENT_JOURNAL_DAYS": "2w"}
    settings = config.load({"HOME": str(home), **given})
    assert (settings.msg_ttl, settings.git_poll_interval, settings.journal_days) == (172_800, 300, 14)


def test_front_matter_gives_its_day_or_is_reported(api, home):
    (home / "notes").mkdir()
    written = ["2026/03/05", "2026-3-5", "March 5, 2026", '"[[2026-03-05]]"', "[[2026-03-05]]", "05/03/2026", "soon"]
    for number, text in enumerate(written):
        (home / f"notes/{number}.md").write_text(f"---\ndate: {text}\n---\nNote number {number}\n")
    report = api.import_source("markdown", home / "notes")
    days = [datetime.fromisoformat(memory["at"]).astimezone().date() for memory in api.list_memories("note")]
    assert (len(days), days.count(date(2026, 3, 5))) == (7, 5)
    reasons = {os.path.basename(skip["path"]): skip["reason"] for skip in report["skipped"]}
    assert list(reasons) == ["5.md", "6.md"]
    assert "ambiguous" in reasons["5.md"]
