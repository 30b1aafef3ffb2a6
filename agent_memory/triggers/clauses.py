"""A lesson cut into clauses, each with the part that it plays: what is forbidden, what to do instead, and so on."""

import re
from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

from agent_memory.text.patterns import regex
from agent_memory.triggers.languages import in_english
from agent_memory.triggers.mentions import Kind, Mention, find_mentions
from agent_memory.triggers.vocabulary import ANYWHERE, FILLER, FORMULA, NON_ASCII_WORD, PHRASES, stem


class Role(Enum):
    BAN = auto()  # never run X; avoid X
    CONDITION = auto()  # when you edit X
    EXCEPTION = auto()  # unless X
    REMEDY = auto()  # use X
    REASON = auto()  # because X
    STATEMENT = auto()  # X takes ten minutes


EDITING = (
    r"\b(?:edit|modif|touch|chang|overwrit|alter|patch|writ\w+ (?:to|in)|hands off|alone|read-only|immutable|frozen"
    r"|off[- ]limits|by hand|manually|(?:add|create) an? §)"
)
_MILD = r"\b(?:avoid|try not|over §|discouraged|deprecated|(?:is|are) never (?!to|allowed|ok))"
_ASKING = r"\b(?:ask|approv|permission|confirm|go-ahead|tell|told|say|sign-off|checking with|ok\b)"
GIT_VERB = r"^(?:when (?:you )?)?(?:commit|push|pull|rebas|merg)\w*(?: with |$)"  # it says whose an option is
_REFERS_BACK = r"\b(?:it|them|that|this|those|these|there|either|one)\b"
_NEVER = r"never|don'?t|do\ not"
_NEEDS = r"(?:needs?|requires?|wants|must|should|has\ to|have\ to|gotta)\ (?!not|never)"
_HENCEFORTH = regex(r"\b(?:from now on|going forward|in (?:the )?future)\b ?")
# What leads up to an order, and says nothing of where it holds.
_PREAMBLE = regex(
    rf"""(?<!\S)(?:(?:hey|hi|yo|oh|ugh|btw|fyi|ffs|dude|bro|man|ok|okay|yeah|please|kindly|seriously|again
        |claude|codex|gemini|remember(?:\ to)?|(?:make|be)\ sure(?:\ to|\ that)?(?:\ you)?
        |i\ (?:said|told\ you)(?:\ to)?
        |for\ (?:the\ love\ of\ god|the\ last\ time|god's\ sake))\ ){{1,6}}(?=(?:{_NEVER})\b)""",
    re.VERBOSE,
)
# An end that the user will announce, or a date. Until then the ban holds at every call.
_END = r"^(?:until (?!(?:all |the )*(?:tests?|ci|checks?|build|lint\w*|you)\b)|before i\b)"
_LEAD = r"(?:(?:and|or|but|so|then|please|pls|just|also|you|we|i|let's|really|always|only)\ )*"
_SENTENCE_END = regex(r" (?:[.!?;\n]|[-—–]{1,2}|->|=>|→|=)(?= |$)")
_LIST_COMMA = regex(
    r"""(?<=\d)\ ,(?=\ §\d+(?:\ ,|\ or\ |\ and\ |\ nor\ |$)|\ (?:or|and)\ §)  # between mentions
    | \ ,(?=\ \w+\ (?:,|or|and)\ \w+)(?!\ (?:it|so))  # between single words""",
    re.VERBOSE,
)
_CLAUSE_START = regex(
    rf"""\ [,:()](?=\ |$)
    | \ (?=(?:so|because|since|but|otherwise|which|instead\ of|rather\ than|unless|without|w/o|other\ than|outside
        |before|after|when|whenever|any\ time|if|while|until|means)\ )
    | \ (?=(?:and|or)\ (?:{_NEVER}|no|it|we|you|the|must\ not)\ )
    | \ (?=not\ (?:the\ )?(?:\w+\ )?§|{_NEEDS})
    | \ (?=(?:do\ not|don'?t)\ (?:run|use|edit|touch)\ (?:it|them))
    | (?<!bare)\ (?=except\ )
    | (?<=\d)\ (?=(?:over\ §|run|rerun|you|pass|use|add)\b)  # after a mention, where a comma is often left out""",
    re.VERBOSE,
)
# The first wording that a clause has gives it its role.
_ROLES = [
    (role, regex(wording, re.VERBOSE))
    for role, wording in [
        (Role.EXCEPTION, r"^(?:unless|except|without|w/o|other\ than|outside|but\ (?:the|§\d+$))"),
        (Role.CONDITION, rf"^{_LEAD}(?:if|when|whenever|before|after|while|until|once|every\ time|any\ time)\b"),
        (Role.REASON, r"^(?:because|since|bc|otherwise|which|means|(?:or|and)\ (?:it|we|you|the)(?!\ never|\ don))\b"),
        (Role.REMEDY, rf"^{_LEAD}(?:{_NEVER})\ (?:forget|omit|leave\ out|(?:skip|drop)\ (?:running\ |the\ )?§)"),
        (Role.STATEMENT, rf"^{_LEAD}(?:{_NEVER}|no)\ (?:worry|need|panic|trust|be|assume|rely|expect|bother|space)\b"),
        (Role.STATEMENT, r"^only\ (?:run|use)\ §"),
        (Role.BAN, rf"^{_LEAD}(?:{_NEVER}|no|not|stop\ \w+ing|instead\ of|rather\ than|under\ no)\b"),
        (Role.BAN, rf"^{_LEAD}(?:hands\ off|(?:stay|keep)\ away)\b"),
        (Role.BAN, rf"^{_LEAD}(?:avoid|try\ not|over\ §|leave\ .*\ alone) | \bnever\ (?:be|to|run|use|edit)\b"),
        (
            Role.BAN,
            r"""\b(?:(?:must|should|may|shall)\ ?(?:not|never|n'?t)|(?:is|are)\ (?:never|not\ to\ be)|forbidden|banned
            |prohibited|disallowed|off[-\ ]limits|no-go|read-only|immutable|frozen|discouraged|deprecated
            |(?:not|n't)\ (?:allowed|permitted|ok|okay))\b""",
        ),
        (
            Role.REMEDY,
            r"\b(?:(?:is|are)(?:\ \w+)?\ (?:fine|ok|okay|acceptable|enough|safe)|instead$|uses(?=\ §\d+$))\b",
        ),
        (
            Role.REMEDY,
            rf"""^{_LEAD}(?:{_NEEDS}|(?:use|prefer|run|rerun|re-run|pass|add|set|try|call|put|go(?!\ tests)|switch|make
            |give|check|regenerate|bump|update|write|take|remember|see|look|ask|keep(?!\ \w+ing)|wrap|prefix|always
            |submit)\b)""",
        ),
        (Role.REMEDY, r"^(?:test|build|install|format|lint|start|stop|deploy)\ (?:\w+\ ){0,2}with\ §"),
        (Role.REMEDY, r"\b(?:belongs?|lives?)\ in\ §"),
        (Role.REASON, r"^(?:it|its|they|that|thats|this|those|there|theres|we\ have)\b"),
    ]
]
_ONLY_MENTIONS = regex(r"(?:(?:§\d+|or|and|etc) ?)+")
_MARK = regex(r"§(\d+)")
_WORD = regex(r"(?<![§\w'-])[^\W_][\w-]*")
_KEYWORD = regex(rf"(?=\w{{3}}){NON_ASCII_WORD}|" r"(?<![§\d])(?:[A-Z]?[a-z]{2,}\d*|[A-Z]{2,}|\d{3,})")


class Clause(NamedTuple):
    role: Role
    text: str  # in lower case, with a numbered mark for each mention
    mentions: tuple[Mention, ...]
    sentence: int

    @property
    def is_firm(self) -> bool:
        """As "never" is and "avoid" is not."""
        return not self.says(_MILD)

    def says(self, wording: str) -> bool:
        return re.search(wording, self.text) is not None

    def named(self, *kinds: Kind) -> list[str]:
        return [mention.text for mention in self.mentions if mention.kind in kinds]

    def implied(self, table: str) -> list[str]:
        """What its phrases mean, by a table of meanings.toml. An earlier phrase takes its words from later ones."""
        text = self.text
        found: list[str] = []
        for phrase, meanings in PHRASES[table]:
            text, count = phrase.subn("", text)
            found += meanings if count else []
        return found

    def after(self, wording: str) -> "Clause":
        """What follows a wording; nothing if the clause lacks it."""
        found = re.search(wording, self.text)
        text = self.text[found.end() :] if found else ""
        count = text.count("§")
        return self._replace(text=text, mentions=self.mentions[-count:] if count else ())

    def up_to(self, wording: str) -> "Clause":
        """What comes before a wording; all of it if the clause lacks that."""
        text = re.split(wording, self.text, maxsplit=1)[0]
        return self._replace(text=text, mentions=self.mentions[: text.count("§")])

    def limits(self) -> list[str]:
        """The words that narrow what it says of its mentions."""
        words = _WORD.findall(self.text)
        return [word for word in words if not any(stem(word) in table for table in (FILLER, ANYWHERE, FORMULA))]


class Lesson(NamedTuple):
    clauses: list[Clause]

    def having(self, *roles: Role) -> list[Clause]:
        return [clause for clause in self.clauses if clause.role in roles]

    def named(self, role: Role, *kinds: Kind) -> list[str]:
        return [text for clause in self.having(role) for text in clause.named(*kinds)]

    def around(self, clause: Clause) -> "Lesson":
        """The other clauses of its sentence."""
        return Lesson([other for other in self.clauses if other.sentence == clause.sentence and other is not clause])

    def is_conditional(self, ban: Clause) -> bool:
        """Whether a ban hangs on something that no call shows. "Unless I ask" is no such thing: a stop is for that."""
        for other in self.around(ban).clauses:
            is_setting = other.says(r"^(?:in|on|for|during|inside) ") and (other.limits() or other.mentions)
            is_shown = any(mention.kind != "command" or " " in mention.text for mention in other.mentions)
            is_condition = other.role is Role.CONDITION or (other.role is Role.EXCEPTION and not is_shown)
            if is_setting or (is_condition and not any(map(other.says, (_ASKING, _END, GIT_VERB)))):
                return True
        return False


def parse(text: str) -> Lesson:
    marked, mentions = find_mentions(in_english(text))
    marked = _PREAMBLE.sub("", _HENCEFORTH.sub("", marked))
    marked = re.sub(rf"\b({_NEVER}) :", r"\1", marked)  # an item of a list that is headed "Do not:"
    clauses: list[Clause] = []
    for number, sentence in enumerate(_SENTENCE_END.split(marked)):
        for part in _CLAUSE_START.split(_LIST_COMMA.sub(" or", sentence)):
            if part := part.strip(" ."):
                role = next((role for role, wording in _ROLES if wording.search(part)), Role.STATEMENT)
                if clauses and clauses[-1].sentence == number and _ONLY_MENTIONS.fullmatch(part):
                    role = clauses[-1].role  # examples, or the rest of a list
                clause = Clause(role, part, tuple(mentions[int(index)] for index in _MARK.findall(part)), number)
                clauses.append(_with_antecedent(clause, clauses))
    return Lesson(clauses)


def keywords(clauses: Iterable[Clause]) -> list[str]:
    texts = (" ".join([clause.text, *(mention.text for mention in clause.mentions)]) for clause in clauses)
    words = (word.lower() for text in texts for word in _KEYWORD.findall(text))
    return list({stem(word): word for word in words if stem(word) not in FILLER}.values())[:16]


def _with_antecedent(clause: Clause, earlier: list[Clause]) -> Clause:
    """In "`make clean` takes an hour. Never run it", the ban takes over the subject of the statement."""
    is_bare = not clause.limits() and not clause.says("^not ")
    if clause.role is not Role.BAN or clause.mentions or not (is_bare or clause.says(_REFERS_BACK)):
        return clause
    statement = next((each for each in earlier if each.mentions or each.role is Role.BAN), None)
    if statement is None or statement.role not in (Role.STATEMENT, Role.CONDITION):
        return clause
    if clause.says(r"edit|modif|touch|chang|writ|delet"):
        paths = tuple(mention for mention in statement.mentions if mention.kind == "path")[:1]
        return clause._replace(text=f"{clause.text} §0", mentions=paths) if paths else clause
    # The subject ends at the verb, which is taken to be the first word that ends as one does.
    subject = re.match(r".*?§\d+(?: (?!\w+(?:s|ed)\b|(?:once|can|will|only|also)\b)\S+)*", statement.text)
    text = subject[0] if subject else ""
    return clause._replace(text=f"{clause.text} {text}", mentions=statement.mentions[: text.count("§")])
