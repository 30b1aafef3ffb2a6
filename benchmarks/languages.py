"""Search and silence in six languages, on the Debian FAQ as its translators wrote it.

Each answer's start is a memory, and its heading is the query. The unrelated prompts are model-written.
"""

import html
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from agent_memory import MemoryAPI
from benchmarks.figures import Figure, Skipped, share
from benchmarks.harness import api_of, caught_up, fetched, resident_megabytes, service

_UNRELATED = Path(__file__).parent / "data/prompts/languages.json"
_HEADING = re.compile(r'<h[234] class="title"[^>]*><a id="([^"]+)"></a>[\d.\s]*(.*?)</h[234]>', re.DOTALL)
# A reference to another answer, and the page's footer, quote headings.
_NOT_TEXT = re.compile(r'<a class="xref".*?</a>|<div class="navfooter">.*|<[^>]+>', re.DOTALL)
_PASSAGE = 700


class Entry(NamedTuple):
    question: str
    answer: str


def languages(faq: Path, model: str) -> Iterator[Figure]:
    unrelated = json.loads(_UNRELATED.read_bytes())
    entries = {language: entries_in(faq, language) for language in unrelated}
    if missing := [f"debian-faq-{language}".removesuffix("-en") for language in entries if not entries[language]]:
        raise Skipped(f"It needs Debian's packages {', '.join(missing)}, or --faq with the folder of their pages.")
    with service(fetched(model)) as first:
        projects = {language: api_of(first.settings, language) for language in entries}
        for language, api in projects.items():
            api.remember_many([{"text": entry.answer, "key": id} for id, entry in entries[language].items()])
        caught_up(first)
        for language, api in projects.items():
            asked = {id: entry.question for id, entry in entries[language].items() if entry.question[-1] in "?？"}
            yield _recalled(f"{language}: the answer is in recall's top 5", api, asked)
            if language != "en":
                yield _recalled(f"{language}: the same, of English answers", projects["en"], asked)
            told = sum(id in (memory["key"] for memory in api.recall_for_prompt(asked[id])) for id in asked)
            yield share(f"{language}: the answer is told at a prompt", told, len(asked), None, at_least=True)
            noise = sum(bool(api.recall_for_prompt(prompt)) for prompt in unrelated[language])
            yield share(f"{language}: unrelated prompts told", noise, len(unrelated[language]), None, at_least=False)
        yield Figure("Resident", resident_megabytes(first.status()["pid"], "VmHWM"), None, " MB", "at its peak")


def entries_in(faq: Path, language: str) -> dict[str, Entry]:
    """By their anchors, which are the same in every language."""
    entries = {}
    for page in sorted(faq.rglob(f"*.{language}.html")):
        _, *parts = _HEADING.split(page.read_text(encoding="utf-8"))
        for id, heading, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            if all(entry := Entry(_text(heading), _text(body)[:_PASSAGE])):
                entries[id] = entry
    return entries


def _text(markup: str) -> str:
    return " ".join(html.unescape(_NOT_TEXT.sub("", markup)).split())


def _recalled(what: str, api: MemoryAPI, asked: Mapping[str, str]) -> Figure:
    found = sum(id in (hit["key"] for hit in api.recall(question, limit=5)) for id, question in asked.items())
    return share(what, found, len(asked), None, at_least=True)
