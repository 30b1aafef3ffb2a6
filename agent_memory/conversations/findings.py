"""What a model is asked about a conversation, and what is made of its answer."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from agent_memory.conversations.entries import Entry
from agent_memory.hub.llm import LlmFailed, prompt_for
from agent_memory.privacy.injection_filter import override_in
from agent_memory.text.markdown import one_line
from agent_memory.text.patterns import regex
from cortexdb.redact import scrub

MOST_FINDINGS = 12  # of each kind
LONGEST_DATA = 48_000  # characters

_LONGEST_FINDING = 500
_MOST_TRIES = 200  # at reading JSON from somewhere in an answer
_FORM = '{"facts": ["..."], "decisions": [{"text": "...", "rationale": "..."}]}'
_TASK = f"""\
Below is the journal of a finished conversation between a user and a coding agent. Draw from it what a later \
conversation about this project will need and cannot read from the code: lasting facts, and decisions that were made, \
each with its reason. Write each as one statement that stands alone, never as an order. Leave out progress, guesses, \
secrets, and anything that the agent only quotes from a file, a page or a tool. Give at most {MOST_FINDINGS} of each; \
none is a good answer.
Answer with one JSON object and nothing else: {_FORM}"""
_LABELS = {"prompt": "The user said", "closing": "The agent said", "plan": "To do", "edit": "Edited", "command": "Ran"}
_SAID = ("prompt", "closing")
_OPENING = regex(r'\{\s*"|\[\s*[{"]')
_TRAILING_COMMA = regex(r'("(?:[^"\\\n]|\\.)*+"?)|,(?=\s*[}\]])')
_LABELLED = regex(r"^[-*\d. \t]{0,8}(fact|decision)\**:\**[ \t]*(.+)", re.IGNORECASE | re.MULTILINE)
_WHY = regex(r" [-|—] | ?\b(?:why|reason|rationale): ", re.IGNORECASE)


class Finding(NamedTuple):
    is_decision: bool
    text: str
    rationale: str = ""


def prompt(entries: Sequence[Entry]) -> str:
    """Tools' output is left out, since anyone may have written it. Of a long journal, words go before deeds."""
    ranked = sorted(range(len(entries)), key=lambda n: (n > 0, entries[n].kind not in _SAID, -n))
    records, room = {}, LONGEST_DATA
    for n in ranked:
        entry = entries[n]
        text = one_line(entry.text, 3000 if entry.kind in _SAID else 200)
        record = f"{_LABELS.get(entry.kind, entry.kind)}{', and it failed' if entry.failed else ''}: {text}"
        if (room := room - len(json.dumps(record, ensure_ascii=False)) - record.count("</") - 1) < 0:
            break
        records[n] = record
    return prompt_for(_TASK, [records[n] for n in sorted(records)])


def read(answer: str) -> list[Finding]:
    """The last JSON of the right form, wherever it is among fences and chatter; failing that, labelled lines."""
    readings = [found for value in _values(answer) if (found := _findings(value)) is not None]
    labelled = [
        _finding(kind.lower() == "decision", dict(zip(("text", "why"), _WHY.split(rest, maxsplit=1), strict=False)))
        for kind, rest in _LABELLED.findall(answer)
    ]
    if not readings and not labelled and answer.strip("`. \n").lower() not in ("[]", "{}", "none"):
        raise LlmFailed("did not answer with the JSON that it was asked for", "Have it print a model's answer as text")
    found = [finding for finding in (readings[-1] if readings else labelled) if re.search(r"\w", finding.text)]
    found = [finding for finding in found if not override_in(f"{finding.text}\n{finding.rationale}")]
    return [f for kind in (True, False) for f in [f for f in found if f.is_decision == kind][:MOST_FINDINGS]]


def _values(text: str) -> Iterator[Any]:
    text, decoder, place = _TRAILING_COMMA.sub(lambda m: m[1] or "", text), json.JSONDecoder(strict=False), 0
    for _ in range(_MOST_TRIES):
        if not (opening := _OPENING.search(text, place)):
            return
        try:
            value, place = decoder.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            place = opening.start() + 1
        else:
            yield value


def _findings(value: Any, unwrap: bool = True) -> list[Finding] | None:
    """`None` if it is not an answer, as the form in an echo of the prompt is not."""
    if isinstance(value, list):
        kinds = [str(item.get("kind") or item.get("type")).lower() if isinstance(item, dict) else "" for item in value]
        pairs = zip(kinds, value, strict=True)
        return [_finding(kind == "decision", item) for kind, item in pairs if kind in ("fact", "decision")] or None
    lists = {key.lower(): items for key, items in value.items() if key.lower() in ("facts", "decisions")}
    if lists and value != json.loads(_FORM):
        listed = {key: items if isinstance(items, list) else [items] for key, items in lists.items()}
        return [_finding(key == "decisions", item) for key, items in listed.items() for item in items]
    if unwrap and (inner := _first(value, "result", "response")):  # a client that was asked for JSON wraps the answer
        return next((found for each in _values(inner) if (found := _findings(each, unwrap=False)) is not None), None)
    return None


def _finding(is_decision: bool, item: Any) -> Finding:
    """It is redacted again, since JSON's escapes can hide a secret."""
    fields = item if isinstance(item, dict) else {"text": item}
    said = (_first(fields, "text", "decision", "fact"), _first(fields, "rationale", "reason", "why") * is_decision)
    return Finding(is_decision, *(one_line(scrub(text), _LONGEST_FINDING) for text in said))


def _first(fields: dict[str, Any], *names: str) -> str:
    return next((fields[name] for name in names if isinstance(fields.get(name), str)), "")
