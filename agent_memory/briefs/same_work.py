"""Whether two records are of the same work, judged by their words and files."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self

from agent_memory.conversations.wording import says_only
from agent_memory.recall.store import headline, is_saved_by_hand
from agent_memory.text.patterns import regex
from agent_memory.text.segments import sentences, words
from agent_memory.text.words import wordlist
from cortexdb.fulltext import query_phrases
from cortexdb.model import Memory

_NEAR = 86_400  # a summary can tell of a commit that was made within so many seconds of it
_ENDING = regex(r"(?<=\w{3})(?:ing|ed|es|e|s)$")
_LABEL = regex(r"^(?:Goal|Then asked|Found|Stopped with|Saved earlier): |^Ran: .*|^Stopped in mid-turn.*", re.MULTILINE)


def words_of(text: str) -> frozenset[str]:
    return frozenset(_ENDING.sub("", phrase.strip('"*')) for phrase in query_phrases(text[:2000], or_stop_words=False))


# Words that are said of any work, and so tell nothing about its subject.
_OF_ANY_WORK = words_of(
    """add all also began begin change chore code complete continue done feat file finish fix got implement made make
    more need new next now pass please remove start still test try update use wip work write wrote"""
)
# Verbs that say only that something was done. "Remove", "start" and "test" say more.
_DOING = words_of("add complete create done finish implement introduce made make new now write wrote written")
_COMMIT_TYPES = words_of("chore feat fix")
# Words that turn a statement round, or say that it has yet to come true.
_CONTRARY = regex(
    r"(?i)\b(?:not|no|never|without|cannot|\w+n['’]t|revert|undo|undid|roll(?:ed)? ?back|remov|drop|delet|disabl|stop"
    r"|off|skip|postpon|defer|wip|todo|still|yet|remain|partial)(?:e?[ds]?|p?ed|p?ing|ly)\b"
)
_DIRECTION = regex(r"(?i)\b(?:to|into|from|with|over|before|after)\b")
_COMMIT_TYPE = regex(
    r"(?i)^(?:feat|fix|chore|refactor|perf|build|ci)(?:\([^()]*\))?!?: "
    r"|^\[?[A-Z]+-\d+\]?:? | \(#\d+\)$"
)
_AND = regex(r"[,;]? and |; ")
_REVERT = regex(r'(?i)^revert:? "?(.*?)"?(?: \(#\d+\))?$')
_CHORES = wordlist(
    """add address apply bump chore ci clean cleanup comment comments feedback fix fixed fixes fmt format formatting
    lint linter linting minor more nit nits pr review small style test tests tidy tweak up update version whitespace
    wip"""
)
_MERGE_OR_TYPO = regex(
    r"(?i)^(?:merge (?:pull request|branch|remote-tracking|tag|\S+ into) |(?:fixup|squash)! )|^.{0,20}\btypos?\b"
)


class Work(NamedTuple):
    """A session's summary."""

    state: Memory
    subject: frozenset[str]
    files: frozenset[str]

    @classmethod
    def of(cls, state: Memory) -> Self:
        summary = _LABEL.sub("", headline(state))
        return cls(state, words_of(summary) - _OF_ANY_WORK, frozenset(state.files))

    @property
    def can_settle(self) -> bool:
        """Whether work was done. A session that only talked settles no question or step."""
        return bool(self.files or is_saved_by_hand(self.state) or self.state.revision_of)

    def carries_on(self, earlier: "Work") -> bool:
        """Whether this continues the earlier work. Someone who may never have seen that needs more in common."""
        new, old = self.state, earlier.state
        if not self.can_settle or new.project != old.project or (new.at or 0) <= (old.at or 0):
            return False
        same_author = (new.member, new.author) == (old.member, old.author)
        same_place = same_author or _work_tree(new) == _work_tree(old)
        if same_place and 2 * len(self.files & earlier.files) > max(len(self.files), len(earlier.files)):
            return True
        shared, fewer = len(self.subject & earlier.subject), min(len(self.subject), len(earlier.subject))
        if same_author and fewer == 1:
            return shared == 1
        return shared >= max(2, (0.5 if same_place else 0.75) * fewer)


def any_speaks_of(later: Sequence[Work], earlier: Work, point: str) -> bool:
    """Whether a sentence of a later summary takes up this very question or step, whatever else it is about."""
    wanted, contrary = words_of(point) - _DOING, _contrary(point)
    summaries = (work.state for work in later if work.state.project == earlier.state.project and work.can_settle)
    said = (sentence for state in summaries for sentence in sentences(_LABEL.sub("", headline(state))))
    return len(wanted) >= 2 and any(wanted <= words_of(each) and _contrary(each) <= contrary for each in said)


def is_done(step: str, subjects: Sequence[str]) -> bool:
    """Whether commits with these subjects, the newest first, have done a step and left it so.

    A subject has to say the same. One word can make it other work or the opposite, and a step that is wrongly dropped
    is lost, while one that is wrongly kept costs a line.
    """
    for subject in subjects:
        if _says(subject, step):
            return True
        if (reverted := _REVERT.match(subject)) and _says(reverted[1], step):
            return False
    return False


def _says(subject: str, step: str) -> bool:
    subject = _COMMIT_TYPE.sub("", subject[:500])
    parts = [] if _contrary(subject) - _contrary(step) else _AND.split(subject)
    return any(_is_same(part, step) for part in (subject, *parts))


def _is_same(one: str, other: str) -> bool:
    wanted = words_of(other) - _DOING
    if len(words_of(other)) < 2 or wanted != words_of(one) - _DOING or _contrary(one) != _contrary(other):
        return False
    first, second = _directions(one), _directions(other)
    return bool(wanted) and (first == second or not (first and second))


def _directions(text: str) -> list[tuple[str, frozenset[str]]]:
    """What tells "from JSON to YAML" from "from YAML to JSON"."""
    marks, parts = _DIRECTION.findall(text.lower()), _DIRECTION.split(text)[1:]
    return [(mark, words_of(part)) for mark, part in zip(marks, parts, strict=False)]


def _contrary(text: str) -> set[str]:
    return {word[:4].lower() for word in _CONTRARY.findall(text[:2000])}


def is_chore(subject: str) -> bool:
    """Whether a commit's subject says nothing about the project, as that of a merge or "fix typo" does not."""
    said = set(words(subject))
    return bool(_MERGE_OR_TYPO.search(subject) or (said & _CHORES and says_only(subject, _CHORES)))


def tells_of(state: Memory, told: frozenset[str], commit: Memory, subject: frozenset[str]) -> bool:
    """Whether the words that are shown of a summary say what a commit's subject does."""
    near = state.project == commit.project and abs((state.at or 0) - (commit.at or 0)) <= _NEAR
    telling = subject if len(subject) == 2 else subject - _DOING - _COMMIT_TYPES
    if not (near and len(telling) >= 2 and telling <= told):
        return False  # as for nearly all of a digest's pairs, so the costly test comes last
    return _contrary(commit.text.partition("\n")[0]) <= _contrary(headline(state))


def _work_tree(state: Memory) -> tuple[str | None, str | None]:
    return state.member, state.details.get("worktree")
