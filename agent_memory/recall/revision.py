"""What a revision changes. A lesson's pattern and a decision's reason belong to the words that they were given with."""

from typing import Any, NamedTuple

from agent_memory import triggers
from agent_memory.errors import InvalidInput
from agent_memory.recall.store import full_text, headline, lesson_importance
from agent_memory.text.markdown import one_line
from cortexdb.model import FILE_COPIES, PASSAGE, Memory


class Revision(NamedTuple):
    """`None` is what was not given."""

    text: str | None
    when: str | None
    files: list[str] | None
    block: bool | None
    rationale: str | None

    def changes(self, old: Memory, history: list[Memory]) -> dict[str, Any]:
        """The fields of the new version. Words that the memory has had before bring back what went with them."""
        self._check(old)
        text = headline(old) if self.text is None else self.text
        worded_alike = next((each for each in (old, *reversed(history)) if headline(each) == text), None)
        earlier = worded_alike.details if worded_alike else {}
        details = dict(old.details)
        changes: dict[str, Any] = {"details": details}
        if old.category == "lesson":
            details["when"] = (earlier.get("when") if self.when is None else self.when.strip()) or None
            changes["files"] = (worded_alike.files if worded_alike else []) if self.files is None else self.files
            if self.block is not None and self.block != bool(details.get("block")):
                details["block"], changes["importance"] = self.block, lesson_importance(self.block)
        elif old.category == "decision":
            details["rationale"] = earlier.get("rationale", "") if self.rationale is None else self.rationale
        elif old.category == "session":
            details["summary"] = text
        return {**changes, "text": full_text(text, details)}

    def notice(self, old: Memory, new: Memory) -> str:
        """What the new wording has left behind."""
        left = []
        if self.when is None and old.details.get("when") and not new.details.get("when"):
            left.append(f"`when` was {one_line(old.details['when'], 200)}")
        if self.files is None and old.files and not new.files:
            left.append(f"`files` were {one_line(', '.join(old.files), 200)}")
        if self.rationale is None and old.details.get("rationale") and not new.details.get("rationale"):
            left.append(f"`rationale` was {one_line(old.details['rationale'], 200)}")
        return f"Left with the old wording: {'; '.join(left)}. Revise it with what still holds." if left else ""

    def _check(self, old: Memory) -> None:
        if old.category in FILE_COPIES:
            raise InvalidInput(f"Memory {old.id} is a copy of {old.source}. Edit that file instead.")
        if old.category in ("commit", PASSAGE):
            raise InvalidInput(
                f"Memory {old.id} is a {old.category}, which records what happened. "
                "Store your own words with `remember`, and `mute` or `forget` it if it misleads."
            )
        if all(value is None for value in self):
            raise InvalidInput("Nothing to revise. Give a new text, or `when`, `files`, `block` or `rationale`.")
        if old.category != "lesson" and (self.when, self.files, self.block) != (None, None, None):
            raise InvalidInput(f"Memory {old.id} is a {old.category}. Only a lesson takes `when`, `files` or `block`.")
        if self.when and self.when != old.details.get("when"):
            triggers.check_when(self.when)
        if old.category != "decision" and self.rationale is not None:
            raise InvalidInput(f"Memory {old.id} is a {old.category}. Only a decision takes `rationale`.")
