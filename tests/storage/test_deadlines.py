from datetime import UTC, datetime

import pytest

YEAR = 365 * 86_400

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("step", [3 * 3600, 5 * YEAR])]


def test_after_a_step_back_what_was_due_is_due_and_a_named_time_stays(service, api, step):
    api.task_push("waiting")
    later = api.task_push("later", run_at=datetime.fromtimestamp(service.now() + 600, UTC))
    service.advance(-step)
    assert api.task_next("ana")["title"] == "waiting"
    assert api.task_next("ana") is None
    assert api.task_get(later["id"])["run_at"] == later["run_at"]


def test_leases_claims_and_presence_keep_the_time_that_they_had_left(service, api, step):
    api.task_push("leased")
    api.task_next("ana", lease=900)
    api.coord_claim("ana", "schema", ttl=900)
    api.coord_presence("ana", "migrating", ttl=900)
    service.advance(-step)
    assert (api.task_next("bo"), len(api.coord_claims()), len(api.coord_who())) == (None, 1, 1)
    service.advance(1000)
    assert (api.task_next("bo")["title"], api.coord_claims(), api.coord_who()) == ("leased", [], [])


@pytest.mark.parametrize("every", [3600, "@hourly"])
def test_a_task_that_recurred_while_the_clock_was_ahead_goes_on(service, api, step, every):
    api.task_push("hourly", every=every)
    service.advance(step)
    api.task_done("ana", api.task_next("ana")["id"])
    service.advance(-step)
    api.task_list()
    service.advance(3601)
    assert api.task_next("ana")["title"] == "hourly"
