"""The interactive Codex, whose terminals share one daemon and the environment of the first."""

import sys
from pathlib import Path

from tests.e2e.model import Model
from tests.e2e.steps import Create, Run, Say, Use
from tests.e2e.terminal import Terminal
from tests.support.service import eventually

READY = "shortcuts"
TURN_OVER = "state=done"


def test_two_terminals_of_codex_are_two_agents(connect, api, repo):
    codex = connect("codex")

    def terminal(name):
        return Terminal(codex, {"AGENT_NAME": name, "SCRIPTED_KEY": "dummy"})

    def turn(where, prompt, *script):
        model.script, model.opening, model.results = [*script, Say("Finished.")], None, []
        where.enter(prompt)
        where.wait_for(TURN_OVER)
        assert not model.script
        return model.opening

    def who():
        return sorted(entry["agent"] for entry in api.coord_who())

    with Model(codex, "", []) as model:
        codex.use_interactively(model.url)
        with terminal("alice") as alice:
            alice.wait_for(READY)
            with terminal("bob") as bob:
                bob.wait_for(READY)
                assert "You are alice." in turn(alice, "Hello", Use("claims", {"action": "claim", "resource": "a.py"}))
                told = turn(
                    bob,
                    "Greetings",
                    Create("a.py", "A = 2"),
                    Use("claims", {"action": "claim", "resource": "by_mcp.py"}),
                    Run(f"{Path(sys.executable).with_name('agent-memory')} claim by_cli.py"),
                )
                assert "You are bob." in told
                assert "alice holds a.py" in model.results[0]
                assert not (repo.path / "a.py").exists()
                holders = {claim["resource"]: claim["holder"] for claim in api.coord_claims()}
                assert holders == {"a.py": "alice", "by_mcp.py": "bob", "by_cli.py": "bob"}

                bob.enter("/clear")
                bob.wait_for(READY)
                assert "You are bob." in turn(bob, "Afresh")
                assert who() == ["alice", "bob"]

                alice.enter("/quit")
                eventually(lambda: who() == ["bob"])
            eventually(lambda: who() == [])
