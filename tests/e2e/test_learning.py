"""What the user of an interactive client sees when Atlas learns."""

from tests.e2e.model import Model
from tests.e2e.steps import Say, Use
from tests.e2e.terminal import Terminal


def test_the_user_is_shown_what_is_learned_and_the_model_is_not(client, api):
    script = [Use("lesson", {"text": "Keep fixtures beside their tests"}), Say("Finished.")]
    with Model(client, "", script) as model:
        arguments, variables = client.interactive_invocation(model.url)
        with Terminal(client, variables, *arguments) as terminal:
            terminal.wait_for(client.ready)
            terminal.enter("pls always run black first")
            screen = terminal.wait_for("Finished.")

    lessons = api.list_memories("lesson")
    assert len(lessons) == 2
    assert "Learned:" in screen
    assert all(lesson["id"][:8] in screen for lesson in lessons), screen[-3000:]
    assert "Learned:" not in "".join([model.opening, *model.results])
