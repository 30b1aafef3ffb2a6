import pytest

from tests.support.service import cli

pytestmark = pytest.mark.slow


def test_a_teammates_task_is_left_untouched_unless_the_profile_allows(team):
    ana, ben = team.found(), team.join("ben")
    theirs, own = ana.api.task_push("urgent", 1)["id"], ben.api.task_push("own")["id"]
    profile = ben.home / "echo.yaml"

    def work(extra):
        profile.write_text(f"command: cat\nprompt: did {{title}}\n{extra}")
        cli("work", profile, "--until-empty", cwd=ben.repo.path, env=ben.environ)

    private = ben.service.api().task_push("global", 2)["id"]
    assert ben.api.task_done("ben", ben.api.task_next("ben", teammates=False)["id"])["id"] == private
    assert ben.api.task_next("ben", teammates=False)["id"] == own
    assert ben.api.task_release("ben", own)["attempts"] == 0
    work("")
    assert ana.api.task_get(own)["result"] == "did own"
    assert ana.api.task_get(theirs)["token"] == 0

    work("teammates: true")
    assert ana.api.task_get(theirs)["result"] == "did urgent"
    assert ben.api.task_output(theirs)["text"].endswith("did urgent\n")
    assert ana.api.task_output(theirs)["text"] == ""
