"""Secrets reach no disk and no other agent, while names and harmless values stay whole."""

import base64
import json
import string
from random import Random

from agent_memory.work.output import ClaudeJsonFormat
from tests.support.service import files_holding, texts

RANDOM = Random(7)


def key():
    return "".join(RANDOM.choices(string.ascii_letters + string.digits, k=32))


def test_no_secret_of_a_conversation_is_stored_or_told(service, api, converse):
    secrets = [base64.b64encode(RANDOM.randbytes(32)).decode(), "walrus7", "kettle", "marmot", key(), key(), key()]
    printed = 'APP_KEY=base64:{}\nDB_PW={}\n${{DB_PASSWORD:-{}}}\n{{"name":"DB_PASSWORD","value":"{}"}}\nHOST=zanzibar'
    conversation = converse()
    conversation.begin(f"Deploy billing, my API key is {secrets[4]}")
    conversation.run("cat .env && npm start", printed.format(*secrets) + "\nError: Cannot find module 'x'", failed=True)
    conversation.run(f"aws configure set aws_secret_access_key {secrets[5]}; ngrok config add-authtoken {secrets[6]}")
    conversation.use("mcp__browser__type", {"selector": "#field", "text": "zanzibar"}, "typed", failed=False)
    told = json.dumps(api.coord_who())
    assert api.get_journal(conversation.id)[1]["output"] == "Exit code 1\nError: Cannot find module 'x'"
    conversation.finish()
    told += api.get_context()
    assert "Deploy billing, my API key is [REDACTED]" in told
    service.stop()
    for secret in (*secrets, "zanzibar"):
        assert secret not in told
        assert files_holding(service.settings.home, secret) == []


def test_names_that_look_random_stay_distinct_and_can_be_sought(api):
    one, other, digest = key(), key(), RANDOM.randbytes(32).hex()
    for name in (one, other):
        memory = api.remember("A fact", key=name, session=name, tags=[name], files=[name])
        assert (memory["key"], memory["session"], memory["tags"], memory["files"]) == (name, name, [name], [name])
    text = f"The release's checksum is {digest}; TOKEN_BUDGET=2000"
    api.remember(text)
    assert texts(api.recall(digest)) == [text]
    hashes = [RANDOM.randbytes(32).hex() for _ in range(4)]
    assert not any(api.record_call("Bash", each, output_hash=each)["loop"] for each in hashes)


def test_a_tasks_output_shows_a_tools_error_but_not_what_it_printed_or_typed():
    typed = {"type": "tool_use", "name": "Fill", "input": {"url": "http://shop", "text": "zanzibar"}}
    failed = {"type": "tool_result", "is_error": True, "content": "HOST=zanzibar\nError: no such file"}
    rows = [json.dumps({"type": "user", "message": {"content": [block]}}) for block in (typed, failed)]
    assert ClaudeJsonFormat().shown("\n".join(rows)) == '> Fill {"url": "http://shop"}\n! Error: no such file\n'
