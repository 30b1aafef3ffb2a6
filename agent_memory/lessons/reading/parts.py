"""A thing that a lesson mentions, with what is said of it and the words around it."""

from dataclasses import dataclass
from enum import Enum, auto

from agent_memory.lessons.reading.tokens import Kind, Mention


class Role(Enum):
    SUBJECT = auto()  # `npm test` needs Redis
    FORBIDDEN = auto()  # never X
    ADVISED = auto()  # use X
    OCCASION = auto()  # before X
    EXCEPTION = auto()  # unless X
    REQUIRED = auto()  # without X
    PLACE = auto()  # in src/
    REASON = auto()  # because X


@dataclass
class Part:
    mention: Mention
    role: Role
    sentence: int
    lead: str  # the words since the clause began, with # for each mention
    trail: str = ""  # and those up to its end
    hedged: bool = False  # it is forbidden mildly, or on a condition that an action does not show
    clause: int = 0
    previous: Kind | None = None  # of the mention before it in the clause
    later: tuple[Mention, ...] = ()  # those in its trail
    provisos: tuple[list[str], ...] = ()  # the words of each "without" or "except" that names nothing
    setting: str = ""  # where or what for, as another clause says it: "in the frontend, ..."
    is_subject: bool = False  # a verb follows it, whatever role it has come to have

    @property
    def gap(self) -> str:
        """The words since the mention before it."""
        return self.lead.rpartition("#")[2].strip()

    @property
    def kind(self) -> Kind:
        return self.mention.kind

    @property
    def text(self) -> str:
        """Its mention as written or, for a phrase, the first thing that it means."""
        return self.mention.texts[0]

    @property
    def prohibits(self) -> bool:
        return self.role is Role.FORBIDDEN and not self.hedged
