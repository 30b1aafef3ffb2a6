"""Whether two records are of the same work, judged by their words and files."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self

from agent_memory.conversations.wording import says_only
from agent_memory.recall.store import headline, is_saved_by_hand
from agent_memory.text.patterns import regex
from agent_memory.text.segments import words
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
    """Whether a later summary takes up this very question or step, whatever else it is about."""
    subject = words_of(point) - _OF_ANY_WORK
    return any(
        work.state.project == earlier.state.project and _mostly_in(subject, work.subject) and work.can_settle
        for work in later
    )


def does(subject: str, step: str) -> bool:
    """Whether a commit's subject says that a step was done."""
    wanted, done = words_of(step), words_of(subject)
    return _mostly_in(wanted, done) or _mostly_in(wanted - _OF_ANY_WORK, done)


def is_chore(subject: str) -> bool:
    """Whether a commit's subject says nothing about the project, as that of a merge or "fix typo" does not."""
    said = set(words(subject))
    return bool(_MERGE_OR_TYPO.search(subject) or (said & _CHORES and says_only(subject, _CHORES)))


def tells_of(state: Memory, told: frozenset[str], commit: Memory, subject: frozenset[str]) -> bool:
    """Whether the words that are shown of a summary say what a commit's subject does."""
    near = state.project == commit.project and abs((state.at or 0) - (commit.at or 0)) <= _NEAR
    return near and (subject <= told if len(subject) == 2 else _mostly_in(subject - _OF_ANY_WORK, told))


def _work_tree(state: Memory) -> tuple[str | None, str | None]:
    return state.member, state.details.get("worktree")


def _mostly_in(some: frozenset[str], others: frozenset[str]) -> bool:
    return len(some) >= 2 and len(some & others) >= 0.75 * len(some)
