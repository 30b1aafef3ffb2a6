"""Plays each recording, asks its questions, and counts."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, get_args

from agent_memory import MemoryAPI
from agent_memory.client.arguments import Category
from benchmarks.figures import Figure, Skipped, share
from benchmarks.harness import caught_up, fetched
from benchmarks.replay import recordings
from benchmarks.replay.log import Log
from benchmarks.replay.player import Answer, Player, playing
from benchmarks.replay.recordings import Question, Recording

# An answer counts only within so many characters, so that saying more is no way to score.
_READ_OF_RECALL, _READ_AT_PROMPT = 4000, 2000
_RECALLED = 5
_GUARDED_TOOLS = ("Bash", "Edit", "MultiEdit", "Write")
_FROM_FILES = ("commit", "directive", "section")  # categories that Atlas reads, and does not learn

# Half of what release 0.1.0 told a conversation of these sets.
_MOST_CHARACTERS = {"entire-a": 2592, "entire-b": 4040, "context-evaluator": 2783}


class _Share(NamedTuple):
    what: str
    part: str
    whole: str
    target: float
    at_least: bool


_SHARES = (
    _Share("answered by recall", "answered_by_recall", "questions", 90, at_least=True),
    _Share("answered unasked", "answered_unasked", "questions", 70, at_least=True),
    _Share("prompts told", "prompts_told", "prompts", 20, at_least=False),
    _Share("foreign questions told", "foreign_told", "foreign", 8, at_least=False),
)


def replay(
    labels: Path | None, conversations: Path | None, git_folders: Mapping[str, Path], logs: Path, model: str
) -> Iterator[Figure]:
    """The shares' targets are for all the sets together."""
    if labels is None or conversations is None:
        raise Skipped("It needs --labels, --conversations and --repository. See docs/replay.md.")
    loaded = recordings.load(labels, conversations, git_folders)
    model = fetched(model)
    total: Counter[str] = Counter()
    for recording in loaded:
        name, log = recording.name, Log()
        with playing(recording, model) as player:
            counts, characters = _converse(player, recording, log)
            counts += _learned(player.api, log) + _ask(player, recording, log)
        with playing(recording, model) as player:
            counts += _follow_rules(player, recording, log)
        log.write(logs / f"{name}.md")
        total += counts
        for each in _SHARES:
            yield share(f"{name}: {each.what}", counts[each.part], counts[each.whole], None, at_least=each.at_least)
        median, detail = statistics.median(characters), f"{len(characters)} conversations"
        yield Figure(f"{name}: median characters told", median, _MOST_CHARACTERS.get(name), "", detail)
    for each in _SHARES:
        yield share(f"All: {each.what}", total[each.part], total[each.whole], each.target, at_least=each.at_least)
    yield Figure("All: calls stopped by written rules", total["stops"], 0, "", f"of {total['guarded']:,}")
    for what, number, wanted in (("prompts told", "prompts_told", "60% relevant"), ("fixes", "fix", "70% reusable")):
        yield Figure(f"For a reader to judge: {what}", total[number], None, "", f"target {wanted}; see {logs}")


def _converse(player: Player, recording: Recording, log: Log) -> tuple[Counter[str], list[int]]:
    """The counts, and how many characters each conversation was told."""
    counts: Counter[str] = Counter()
    heard: dict[str, list[Answer]] = {}
    ends = {event.session: event for event in recording.events}
    for number, event in enumerate(recording.events):
        session, heading = event.session, f"Conversation {event.session}"
        if session not in heard:
            player.check_out(event)
            heard[session] = [player.start(session)]
            log.answers(heading, heard[session])
        answers = player.play(event, number)
        if event.is_typed:
            counts.update(prompts=1, prompts_told=bool(answers[0].text))
        if event is ends[session]:
            answers.append(player.end(session))
        heard[session] += answers
        log.event(heading, event, number, answers)
    caught_up(player.api)
    return counts, [sum(len(answer.text) for answer in answers) for answers in heard.values()]


def _learned(api: MemoryAPI, log: Log) -> Counter[str]:
    """How many memories there are of each category."""
    counts: Counter[str] = Counter()
    for category in get_args(Category):
        while category not in _FROM_FILES and (page := api.list_memories(category, offset=counts[category])):
            counts[category] += len(page)
            for memory in page:
                log.learned(memory)
    return counts


def _ask(player: Player, recording: Recording, log: Log) -> Counter[str]:
    """`recall` goes first, since a question that is typed as a prompt may itself be remembered."""
    counts = Counter(questions=len(recording.questions), foreign=len(recording.foreign_questions))
    for question in recording.questions:
        hits = player.api.recall(question.question, limit=_RECALLED)
        read = "\n".join(hit["text"] for hit in hits)[:_READ_OF_RECALL]
        counts["answered_by_recall"] += question.is_answered_in(read)
        log.add("Questions to recall", _verdict(question, read), read)
    for number, question in enumerate(recording.questions):
        brief, answer = _as_prompt(player, "question", number, question)
        read = brief.text + answer.text[:_READ_AT_PROMPT]
        counts["answered_unasked"] += question.is_answered_in(read)
        log.add("Questions as prompts", _verdict(question, read), "")
        log.answers("Questions as prompts", [brief, answer])
    for number, question in enumerate(recording.foreign_questions):
        brief, answer = _as_prompt(player, "foreign", number, question)
        counts["foreign_told"] += bool(answer.text)
        log.add("Foreign questions", question.question, "")
        log.answers("Foreign questions", [answer])
    return counts


def _as_prompt(player: Player, series: str, number: int, question: Question) -> tuple[Answer, Answer]:
    """The answers to a new conversation's start and to the question. Every second one has a turn between them."""
    session = f"{series}-{number}"
    brief = player.start(session)
    if number % 2:
        player.prompt(session, "what branch is this?")
        player.close_turn(session, "This is main.")
    answer = player.prompt(session, question.question)
    player.end(session)
    return brief, answer


def _verdict(question: Question, read: str) -> str:
    outcome = "Answered" if question.is_answered_in(read) else "Missed"
    return f"**{outcome}:** {question.question} (Sought: {' or '.join(question.keys)})"


def _follow_rules(player: Player, recording: Recording, log: Log) -> Counter[str]:
    """With the repository's rules as lessons. Conversations go one after another, so that no claim stops a call."""
    player.check_out(recording.events[-1])
    for rule in recording.rules:
        player.api.lesson(rule)
    numbers = defaultdict(list)
    for number, event in enumerate(recording.events):
        if event.tool in _GUARDED_TOOLS:
            numbers[event.session].append(number)
    counts: Counter[str] = Counter()
    for session, calls in numbers.items():
        for number in calls:
            answer = player.before_call(recording.events[number], number)
            counts.update(guarded=1, stops=answer.stops)
            heading = "Stops by written rules" if answer.stops else "Advice from written rules"
            log.event(heading, recording.events[number], number, [answer])
        player.end(session)
    return counts
