from tests.support.service import eventually

FINDING = "Root cause: bcrypt cost is 16. Caching was a dead end."


def passages(api, count):
    """The project's passages, oldest first, once there are so many."""
    eventually(lambda: len(api.list_memories("passage", limit=100)) == count)
    return sorted(api.list_memories("passage", limit=100), key=lambda passage: passage["at"])


def test_a_finding_is_recalled_after_small_talk(api, repo, converse):
    repo.commit("Start")
    agent = converse()
    agent.begin("Why does the login endpoint take two seconds?")
    agent.write("auth/hashing.py")
    agent.send("Stop", last_assistant_message=FINDING)
    agent.send("UserPromptSubmit", prompt="ok thx")
    agent.finish("Sounds good.")
    prompt, closing = passages(api, 2)
    assert closing["text"] == f"Re: Why does the login endpoint take two seconds?\n{FINDING}"
    assert (closing["session"], closing["files"]) == (agent.id, ["auth/hashing.py"])
    assert closing["details"] == {"origin": "closing", "branch": "main"}
    assert prompt["details"]["origin"] == "prompt"
    assert closing["id"] in [hit["id"] for hit in api.recall("bcrypt")]
