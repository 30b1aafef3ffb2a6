"""How many secrets stay off the disk, and how much of real conversations is redacted with them."""

import json
import re
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from agent_memory import MemoryAPI
from benchmarks.figures import Figure, Skipped, share
from benchmarks.generated import repository
from benchmarks.harness import service
from benchmarks.secret_forms import DATA, Sample, samples
from cortexdb.redact import REDACTED, scrub

_SEED = 2026
_SECRETS_FOR_EACH_FORM = 3
_TELLING_PART = 10  # characters; a secret has leaked if so many in a row are stored


def secrets() -> Iterator[Figure]:
    """Each text goes to a real service as a hook's event. Then all the store's files are searched."""
    made = list(samples(DATA / "secret-forms-held-out.txt", _SEED, _SECRETS_FOR_EACH_FORM))
    leaked = Counter(sample.place for sample in _leaked(made))
    for place, count in Counter(sample.place for sample in made).items():
        yield share(f"Secrets not stored: {place}", count - leaked[place], count, None, at_least=True)
    yield share("Secrets not stored", len(made) - leaked.total(), len(made), 95, at_least=True)


def harmless_words(folder: Path | None) -> Iterator[Figure]:
    """Every change counts as a loss, so the conversations must hold no secrets."""
    if folder is None:
        raise Skipped(
            "It needs --conversations FOLDER: JSON Lines of events, each with a `kind` and `text` or `input`."
        )
    events = [json.loads(line) for file in sorted(folder.glob("*.jsonl")) for line in file.read_bytes().splitlines()]
    said = [event["text"] for event in events if event["kind"] in ("prompt", "closing")]
    commands = [event["input"].get("command", "") for event in events if event.get("tool") == "Bash"]
    for what, texts, target in (("Prompts and closing messages", said, 0.2), ("Commands", commands, None)):
        changed = sum(scrub(text).count(REDACTED) > text.count(REDACTED) for text in texts)
        yield share(f"{what} that lose a word", changed, len(texts), target, at_least=False)


def _leaked(made: list[Sample]) -> list[Sample]:
    with service() as api:
        folder = repository(api.settings.home / "app", 1)
        for number, sample in enumerate(made):
            _send(api, sample, {"session_id": f"s{number}", "cwd": str(folder)})
        if not api.get_journal(f"s{len(made) - 1}"):
            raise RuntimeError("not every event was stored")
        parts = {sample: _parts(sample.secret) for sample in made}
        stored = _stored({part for each in parts.values() for part in each}, api)
    return [sample for sample in made if not stored.isdisjoint(parts[sample])]


def _send(api: MemoryAPI, sample: Sample, conversation: dict[str, str]) -> None:
    command = sample.text if sample.place == "command" else "npm start"
    failure = {"tool_name": "Bash", "tool_input": {"command": command}, "error": f"Exit code 1\n{sample.text}"}
    events = [
        {"hook_event_name": "UserPromptSubmit", "prompt": sample.text}
        if sample.place == "prompt"
        else {"hook_event_name": "PostToolUseFailure", **failure},
        {"hook_event_name": "SessionEnd"},
    ]
    for event in events:
        api.answer_hook("claude-code", json.dumps({**conversation, **event}), time.monotonic() + 60)


def _parts(secret: str) -> set[str]:
    """Chosen passwords share their words, so those and other short secrets are sought whole."""
    if len(secret) < 3 * _TELLING_PART or re.fullmatch("[a-z -]+", secret):
        return {secret}
    return {secret[start : start + _TELLING_PART] for start in range(len(secret) - _TELLING_PART + 1)}


def _stored(parts: set[str], api: MemoryAPI) -> set[str]:
    search = ["grep", "-rahoF", "-f", "-", str(api.settings.memory_dir), str(api.settings.cortex_dir)]
    return set(subprocess.run(search, input="\n".join(parts), capture_output=True, text=True).stdout.splitlines())
