"""Damaged hook payloads and transcript rows are passed over, and what follows them still counts."""

import itertools
import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.conversations.test_import_transcripts import claude_code, codex, gemini
from tests.properties.effort import examples
from tests.properties.inputs import HARMS, JUNK, as_json, damaged
from tests.support.clients import CLIENTS

pytestmark = pytest.mark.slow


def payloads_of(client, folder, session):
    """What the client sends in a conversation with a failure, its fix, an edit, a question and a compaction."""
    sent, rows = [], []

    class Recorded(CLIENTS[client]):
        def __init__(self):
            self.folder, self.id, self.calls, self.extra = folder, session, 0, {}
            self.transcript = folder.parent / f"{session}.jsonl"

        def child(self, command, text=""):
            sent.append(json.loads(text))
            return {}

        def log(self, *more):
            rows.extend(more)

    talk = Recorded()
    talk.begin("Fix the build. From now on never run `make clean`.")
    talk.uses_tokens(900, 1000)
    talk.run("pytest", "ModuleNotFoundError: No module named 'yaml'", failed=True)
    talk.asks_permission("pip install pyyaml")
    talk.run("pip install pyyaml")
    talk.write("src/a.py")
    talk.run("pytest", "1 passed")
    talk.asks("Which one?")
    talk.send("PreToolUse", tool_name="TodoWrite", tool_input={"todos": [{"content": "Ship", "status": "pending"}]})
    talk.send("SubagentStart", agent_id="helper")
    talk.send("PreCompact", context_tokens=900, context_window_size=1000)
    talk.finish("We decided to pin PyYAML because 7 breaks the build.")
    talk.send("SessionEnd")
    return sent, rows, talk.transcript


def spoiled(documents, spoils):
    """Each as a line of JSON, some of them damaged."""
    documents = list(documents)
    for place, harms in spoils if documents else ():
        documents[place % len(documents)] = damaged(documents[place % len(documents)], harms)
    return [as_json(document) for document in documents]


SPOILS = st.lists(st.tuples(st.integers(0, 99), HARMS), min_size=3, max_size=8)


@pytest.mark.parametrize("client", CLIENTS)
def test_a_conversation_goes_on_after_damaged_hooks(api, repo, assert_unharmed, client):
    sessions = (f"s{number}" for number in itertools.count())
    api.lesson("Install with uv", when="pip install")

    @examples(3)
    @given(SPOILS, SPOILS)
    def check(to_payloads, to_rows):
        session = next(sessions)
        payloads, rows, transcript = payloads_of(client, repo.path, session)
        transcript.write_text("".join(f"{line}\n" for line in spoiled(rows, to_rows)))
        for line in [*spoiled(payloads, to_payloads), json.dumps(payloads[1] | {"prompt": "Still there?"})]:
            assert isinstance(json.loads(api.answer_hook(client, line, 1e12)), dict)
        assert "Still there?" in [entry["text"] for entry in api.get_journal(session)]
        assert_unharmed()

    check()


@pytest.mark.parametrize("client", [claude_code, codex, gemini])
def test_the_rows_after_damaged_ones_are_imported(api, repo, home, assert_unharmed, client):
    path, rows = client(home, repo.path)
    path.parent.mkdir(parents=True, exist_ok=True)
    sessions = (f"s{number}" for number in itertools.count())

    @examples(10)
    @given(SPOILS, st.binary() | JUNK.map(as_json).map(str.encode), st.booleans())
    @example([(1, [(2, "replace", "gone", "")]), (0, [(3, "replace", "gone", "")])], b"", False)  # a relative `cwd`
    def check(spoils, noise, spare_the_start):
        session = next(sessions)
        own = json.loads(json.dumps(rows).replace('"s1"', f'"{session}"').replace("All green", f"Green {session}"))
        start = 2 * spare_the_start  # those rows say whose conversation it is
        lines = [*map(as_json, own[:start]), *spoiled(own[start:-1], spoils)]
        file = path.with_stem(path.stem + session)
        file.write_bytes(b"\n".join([*map(str.encode, lines), noise, as_json(own[-1]).encode(), b""]))
        api.import_transcript(file)
        assert_unharmed()
        if spare_the_start:
            found = api.recall(f"Green {session}", all_projects=True)
            assert any(f"Green {session}." in memory["text"] for memory in found)

    check()
