import re

from tests.support.clients import told
from tests.support.service import cli, cli_json, texts

ASK = "save it with Atlas's `lesson` tool"


def shown(conversation, prompt):
    """What its user is shown at this prompt."""
    return conversation.send("UserPromptSubmit", prompt=prompt).get("systemMessage", "")


def follow(notice, label, repo):
    """Run the command that the notice gives after this label."""
    cli(*re.search(rf"{label}: agent-memory (.+?)(?:  |$)", notice)[1].split(), cwd=repo.path)


def test_the_user_sees_what_is_learned_and_can_undo_it(api, converse, repo):
    for client, tool in (("claude-code", "black"), ("codex", "isort"), ("gemini", "mypy")):
        answer = converse(client).send("UserPromptSubmit", prompt=f"pls always run {tool} first")
        assert answer["systemMessage"].startswith(f'Learned: "pls always run {tool} first"')
        assert "Learned" not in told(answer)
        assert ASK not in told(answer)
    follow(answer["systemMessage"], "Undo", repo)
    assert shown(converse("cursor"), "Always use tabs.") == ""
    assert texts(api.list_memories("lesson")) == [
        "Always use tabs.",
        "pls always run isort first",
        "pls always run black first",
    ]


def test_an_order_with_an_end_holds_until_the_go_ahead(api, converse, repo):
    conversation = converse()
    assert "It ends when you say so, or in a day." in shown(conversation, "never push before I review this PR")
    assert shown(conversation, "don't push yet") == ""
    assert texts(api.lessons_for(command="git push")) == ["never push before I review this PR"]

    ended = shown(conversation, "reviewed, you can push now")
    assert ended.startswith('Ended: "never push before I review this PR"')
    assert api.list_memories("lesson") == api.lessons_for(command="git push") == []
    follow(ended, "Undo", repo)
    assert len(api.list_memories("lesson")) == 1


def test_an_order_that_may_be_for_good_ends_only_in_its_own_conversation(api, converse):
    conversation = converse()
    assert "unless you give the go-ahead" in shown(conversation, "never run make deploy before I approve")
    assert shown(conversation.beside(), "you can run make deploy now") == ""
    assert len(api.lessons_for(command="make deploy")) == 1
    assert shown(conversation, "approved, you can deploy now").startswith("Ended: ")
    assert api.lessons_for(command="make deploy") == []


def test_the_agent_is_asked_to_save_a_correction_and_the_user_sees_that_it_did(api, converse):
    conversation = converse()
    conversation.begin("Write a system prompt for our bot. Always answer in French.")
    [line] = conversation.prompt("That is wrong, we keep fixtures beside their tests").splitlines()
    assert ASK in line
    assert api.list_memories("lesson") == []

    lesson = api.lesson("Keep fixtures beside their tests")
    call = {"tool_name": "mcp__atlas__lesson", "tool_input": {"text": lesson["text"]}}
    answer = conversation.after(call, f"Lesson stored as {lesson['id']}.", False)
    assert answer["systemMessage"] == f'Learned: "{lesson["text"]}" Undo: agent-memory forget {lesson["id"][:8]}'


def test_a_habit_is_proposed_once_and_is_no_lesson_until_it_is_accepted(api, converse, repo):
    first = converse()
    notices = [shown(first.beside(), "open a draft PR") for _ in range(5)]
    assert [bool(notice) for notice in notices] == [False, False, False, True, False]
    assert api.list_memories("lesson") == []
    assert "keeps asking" not in api.get_context()
    assert "open a draft PR" in cli("lessons", cwd=repo.path).stdout.partition("Proposed")[2]

    follow(notices[3], "Keep it", repo)
    assert [each["category"] for each in cli_json("lessons", cwd=repo.path)] == ["lesson"]
    assert "expect it in such work: open a draft PR" in api.get_context()


def test_a_proposal_that_is_turned_down_or_forgotten_does_not_come_back(api, converse, repo):
    first = converse()

    def notices(prompt):
        return "".join(shown(first.beside(), prompt) for _ in range(4))

    follow(notices("draft PR"), "Turn it down", repo)
    assert notices("create a draft PR") == ""

    assert notices("bump the version")
    [proposal] = api.list_memories("proposal")
    api.forget(proposal["id"])
    assert notices("bump version") == ""
    assert api.list_memories("proposal") == api.list_memories("lesson") == []


def test_what_is_typed_while_rejecting_a_call_teaches_as_a_prompt_does(api, converse):
    conversation = converse()
    conversation.begin()

    def reject(words):
        result = f"The user doesn't want to proceed with this tool use. To go on, the user said:\n{words}"
        call = {"tool_name": "Bash", "tool_input": {"command": "git commit --amend"}, "tool_response": result}
        return conversation.send("PostToolBatch", tool_calls=[call])

    assert ASK in told(reject("don't amend, make a new commit"))
    assert reject("the other file") == {}
    assert reject("Never amend a commit.")["systemMessage"].startswith('Learned: "Never amend a commit."')
    assert texts(api.list_memories("lesson")) == ["Never amend a commit."]


def test_a_complaint_comes_back_at_its_command_in_any_script_and_stops_nothing(api, converse):
    first = converse()
    for complaint in (
        "you keep using npm. its pnpm!!",
        "Du benutzt ständig npm. Es ist pnpm!!",
        "sigues usando npm. ¡¡es pnpm!!",
        "你又用npm了。是pnpm！！",
        "またnpmを使ってる。pnpmです",
    ):
        assert ASK in first.beside().prompt(complaint)
        later = first.beside()
        assert complaint in later.begin()
        assert later.run("pnpm install") == ""
        heard = later.run("npm install")
        assert complaint in heard
        assert not heard.startswith("STOPPED")
        [lesson] = api.list_memories("lesson")
        api.retire(lesson["id"])

    assert ASK in first.prompt("you keep saying that it works")
    assert api.list_memories("lesson") == []


def test_the_agents_wording_replaces_a_complaint(api, converse):
    conversation = converse()
    conversation.begin("you keep using npm. its pnpm!!")
    for text in ("Write tests first", "Use `pnpm`, not `npm`"):
        assert "you keep using npm. its pnpm!!" in texts(api.list_memories("lesson"))
        conversation.use("mcp__atlas__lesson", {"text": text}, f"Lesson stored as {api.lesson(text)['id']}.", False)
    assert texts(api.list_memories("lesson")) == ["Use `pnpm`, not `npm`", "Write tests first"]
