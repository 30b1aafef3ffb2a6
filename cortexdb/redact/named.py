"""Secrets that follow a credential's name, as in `DB_PASSWORD=…`, `--token …` or "my password is …".

The same names fill ordinary code and prose. So the more a form can mean something else, the more its value must look
like a secret.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from cortexdb.redact import names, values
from cortexdb.redact.names import Kind
from cortexdb.redact.values import Span


class Form(Enum):
    ASSIGNED = auto()  # name=value, name: value, --name value, <name>value</name>
    STATED = auto()  # the name is value
    ADJACENT = auto()  # name value, name("value"), ("name", "value"), | name | value |


class Candidate(NamedTuple):
    name: str
    kind: Kind
    link: str  # what stands between the name and the value
    value: str
    is_quoted: bool
    after: str  # what follows the value, to the end of its line


_KEYWORD = re.compile(names.KEYWORD)  # in lowered text, which is many times quicker than ignoring case
_NAME_START = re.compile(r"[\w-]{0,48}", re.ASCII)  # matched against the text in reverse
_NAME_END = re.compile(r"[\w-]{0,48}+", re.ASCII)

_CLOSE = r"""(?:\\?["'`]\]?|\*\*)?"""  # of a name that is quoted or bold
_GAP = r"[ \t]{0,60}+"
_WHOSE = (
    r"(?:[ ](?:for|of|to|on|in|from|at|I|we|you|they|he|she|that|für|de|du|do|da|para)(?:[ ][^\s=:,;]{1,60}+){1,4}?)"
)
_IS = r"is|was|are|be|ist|lautet|es|est|é|è"
_LINKS = {
    Form.ASSIGNED: rf"""(?xi)
        :[ ]{{1,8}}+[|>][-+]?\r?\n[ ]{{1,60}}+                                              # a block of YAML
      | {_CLOSE},?(?:\s|\\n){{0,60}}+{_CLOSE}(?:Parameter|--)?(?:value|default){_CLOSE}[ ]?[:=][ ]{{0,8}}+   # a pair
      | {_CLOSE}[ ](?:--value|--body|-b|--secret-string)[ ]
      | :?[-=](?=[^\s}}]{{1,200}}\}})                                                       # a shell's default
      | {_CLOSE}\)?[ ](?:\|\||\?\?|or)[ ](?=["'])                                           # a default in code
      | {_CLOSE}{_GAP}(?::[ ]?&?(?:str|string)[ ]?=|=>|[:?]=|=(?!=)|:(?!:)|：)(?:\*\*(?=[ ]))?{_GAP}(?=\S)
      | >(?=[^<\n]{{1,1024}}</)""",
    Form.STATED: rf"""(?xi)
        {_CLOSE}{_WHOSE}?(?:(?:[ ](?:should|will|must))?[ ](?:{_IS})|['’]s)                 # … for staging is …
            (?:[ ](?:now|still|just|set[ ]to))?:?\s{{1,4}}+
      | {_CLOSE}{_WHOSE}?(?:[ ](?:was[ ]|has[ ]been[ ])?(?:set|changed|reset))?[ ](?:to|->|[→–—-])[ ]
      | {_CLOSE}(?:{_WHOSE}|[ ][a-z]{{2,12}}ed|[ ]\([^()\n]{{1,40}}\))?[ ]?[:=]\s{{1,60}}+   # … (staging): …
      | [ ]?[はをが是为為는은][ :：、「]{{0,3}}+""",
    Form.ADJACENT: rf"""(?xi){_CLOSE}(?:
        {_GAP}\|{_GAP}                                                                      # a table's next cell
      | (?:,[ ]?|\)?(?:\.\w{{1,12}})?\()(?=["'])                                            # an argument
      | [ \t]{{1,60}}+ )""",
}
_CJK = r"\u3000-\u9fff\uac00-\ud7af\uff00-\uffef"  # scripts that put no space after a value
_QUOTED = r"""(?x) (?P<quote>"{3}|\\"|["'`]|\*\*) (?P<value>(?:(?!(?P=quote))(?:\\.|[^\n])){1,1024}+) (?P=quote)
    | [“‘「] ([^\n”’」]{1,200})"""
_LONGEST_JUDGED = 160  # of a bare value
_BARE_END = r"""\\n | ["'][,>)] | [;&][\w ]{1,30}= | && | </"""
_BARE = rf"""(?x) (?!""|''|[}})]) ["'`]? (?:(?!{_BARE_END})[^\s{_CJK}]){{1,{_LONGEST_JUDGED}}}+"""
_CLOSERS = ",;)]}\"'`\\"
_CLAUSE_END = r"[.,;!)]*(?:[ ]*$|(?<=[.,;!)])[ ]|[ ](?:(?:and|but|so|if|for|on|btw|please)\b|[-–—(])|です|[。，、])"
_PHRASE = r"[a-z]{3,12}(?:[ ][a-z]{3,12}){3,23}(?![\w-])"


def spans(text: str) -> Iterator[Span]:
    hidden_to = 0
    for start, end in _names(text):
        if end < hidden_to or not (kind := _kind_at(text, start, end)):
            continue
        if span := _secret_after(text, start, end, kind):
            hidden_to = span[1]
            yield span


def assigned_spans(text: str) -> Iterator[Span]:
    """Only the values of `NAME=value`."""
    return (span for span in spans(text) if text[span[0] - 1] == "=") if "=" in text else iter(())


def is_secret_under(key: str, value: str) -> bool:
    """For a value of parsed JSON."""
    kind = names.kind_of(key)
    return kind is not None and _is_secret(Form.ASSIGNED, Candidate(key, kind, ":", value, True, ""))


def _names(text: str) -> Iterator[Span]:
    """Each word that holds a keyword."""
    lowered = text.replace("İ", "I").lower()  # the one letter whose lowercase is longer
    position = 0
    while keyword := _KEYWORD.search(lowered, position):
        start, position = keyword.span()
        before = _NAME_START.match(text[max(0, start - 48) : start][::-1])
        after = _NAME_END.match(text, position)
        position = after.end() if after else position
        start -= before.end() if before else 0
        if text[start - 1 : start + 1] == "\\n":  # a line break in JSON
            start += 1
        yield start, position


def _kind_at(text: str, start: int, end: int) -> Kind | None:
    name = text[start:end]
    if name.lower() in ("key", "phrase") and text.endswith(" ", 0, start):  # "API key" is a name of two words
        return names.kind_of(f"{text[max(0, start - 20) : start - 1].rpartition(' ')[2]} {name}")
    return names.kind_of(name)


def _secret_after(text: str, start: int, end: int, kind: Kind) -> Span | None:
    """The secret that follows the name at `start:end`, by the first form of link that leads to one."""
    name = text[start:end]
    if text.endswith("${", 0, start) and not text.startswith((":-", ":=", "-", "="), end):
        return None
    for form, pattern in _LINKS.items():
        if not (link := re.compile(pattern).match(text, end)):
            continue
        assigns = form is Form.ADJACENT and link[0] == " " and _is_option(text, start)
        if span := _linked_secret(text, name, kind, Form.ASSIGNED if assigns else form, link):
            return span
    return None


def _is_option(text: str, start: int) -> bool:
    """After `--password` or `ENV PASSWORD`, a space assigns."""
    return text.startswith("-", start) or text.endswith(("ENV ", "setenv ", "setx "), 0, start)


def _linked_secret(text: str, name: str, kind: Kind, form: Form, link: re.Match[str]) -> Span | None:
    if kind is Kind.PASSWORD and form is not Form.ADJACENT and (phrase := _passphrase(text, link.end(), name)):
        return phrase
    if not (found := _value_at(text, link.end(), form, link[0])):
        return None
    (first, last), is_quoted = found
    after = text[last + is_quoted : last + 60].partition("\n")[0].rstrip("\r")
    if not _is_secret(form, Candidate(name, kind, link[0], text[first:last], is_quoted, after)):
        return None
    is_whole = is_quoted or last - first < _LONGEST_JUDGED - 5
    return first, last if is_whole else _end_of_word(text, last)


def _end_of_word(text: str, start: int) -> int:
    space = re.compile(r"""[\s"']""").search(text, start)
    return space.start() if space else len(text)


def _passphrase(text: str, start: int, name: str) -> Span | None:
    """Several words, too few of which are ordinary for them to be a sentence."""
    if not (words := re.compile(_PHRASE).match(text, start)):
        return None
    ordinary = [values.is_ordinary_word(word) for word in words[0].split()]
    if re.search("(?i)phrase|mnemonic", name):
        return words.span() if not ordinary[1] and sum(ordinary) <= len(ordinary) / 3 else None
    is_plain = not any(ordinary) and not re.search(r"s\b", words[0])
    return words.span() if is_plain and re.match(_CLAUSE_END, text[words.end() : words.end() + 20]) else None


def _value_at(text: str, start: int, form: Form, link: str) -> tuple[Span, bool] | None:
    """Where the value is, and whether it is quoted."""
    if link == ">":
        return (start, text.index("</", start)), True
    if quoted := re.compile(_QUOTED).match(text, start):
        return quoted.span("value" if quoted["quote"] else 3), True
    if not (bare := re.compile(_BARE).match(text, start)):
        return None
    value = bare[0].partition("}")[0] if link in (":-", "-") else bare[0]
    value = value.rstrip(_CLOSERS if form is Form.ASSIGNED else f"{_CLOSERS}.?:")
    return ((start, start + len(value)), False) if value else None


def _is_secret(form: Form, candidate: Candidate) -> bool:
    kind, value = candidate.kind, candidate.value
    if values.is_stand_in(value) or _is_everyday_word(candidate) or _is_next_setting(form, candidate):
        return False
    if kind is Kind.PASS:
        return _is_secret_pass(form, candidate)
    if kind is Kind.RELATED:
        return form is Form.ASSIGNED and not names.is_identifier(candidate.name) and _is_password_beyond_doubt(value)
    if kind is Kind.KEY:
        return _is_random_key(form, candidate)
    if _is_shell_variable(candidate):
        return _is_variables_secret(kind, value)
    if kind is Kind.TOKEN:
        return _is_secret_token(form, value)
    return _is_password_or_secret(form, candidate)


def _is_next_setting(form: Form, candidate: Candidate) -> bool:
    """What follows the name is not its value, but the next option or setting."""
    if form is not Form.ADJACENT or candidate.is_quoted:
        return False
    return re.match(r"--|[\w-]+=[^=]", candidate.value) is not None


def _is_secret_pass(form: Form, candidate: Candidate) -> bool:
    is_setting = candidate.is_quoted and form is Form.ASSIGNED and candidate.name.lower() == "pass"
    return form is not Form.ADJACENT and (is_setting or values.looks_like_password(candidate.value))


def _is_shell_variable(candidate: Candidate) -> bool:
    if candidate.kind is Kind.TOKEN and "TOKEN" not in candidate.name:
        return False
    return candidate.name.isupper() and candidate.link in ("=", ":-", "-")


def _is_secret_token(form: Form, value: str) -> bool:
    return values.looks_generated(value) and (form is Form.ASSIGNED or len(value) >= 10)


def _is_password_or_secret(form: Form, candidate: Candidate) -> bool:
    if form is Form.ASSIGNED:
        return _is_assigned_secret(candidate)
    if form is Form.STATED:
        return _is_stated_secret(candidate)
    return _is_adjacent_secret(candidate)


def _is_everyday_word(candidate: Candidate) -> bool:
    """Tests PASS, and one pins a version."""
    if names.words_of(candidate.name)[-1:] == ["pin"]:
        return not re.fullmatch(r"\d{4,12}", candidate.value)
    is_count = candidate.name.lower() == "pass" and re.fullmatch(r"\d{1,3}", candidate.value) is not None
    return is_count or (candidate.name == "PASS" and candidate.link != "=")


def _is_variables_secret(kind: Kind, value: str) -> bool:
    """In a shell, whatever follows the `=` is the value, so even a plain word counts."""
    if kind is Kind.TOKEN and (re.fullmatch(r"\d{1,5}", value) or values.is_ordinary_word(value)):
        return False
    return not values.is_location(value)


def _is_password_beyond_doubt(value: str) -> bool:
    # Such as Argon2PasswordHasher.
    is_name = re.fullmatch(r"(?:[A-Z]+\d?[A-Z]?[a-z]{2,}+\d?){2,}+(?:[A-Z]+\d*)?|.*[./:].*", value)
    return not is_name and values.looks_like_strong_password(value)


def _is_random_key(form: Form, candidate: Candidate) -> bool:
    """Hashes and UUIDs are common as the keys of maps, so those need a variable's name, or a sentence, to count."""
    if len(candidate.value) < 12 or not values.looks_generated(candidate.value):
        return False
    if re.fullmatch(r"[0-9a-fA-F-]+", candidate.value):
        return form is Form.STATED or len(names.words_of(candidate.name)) > 1 or candidate.link == "="
    return values.looks_random(candidate.value) or candidate.link == "="


def _is_assigned_secret(candidate: Candidate) -> bool:
    value = candidate.value
    if values.is_location(value) or _repeats_name(value):
        return False
    if not candidate.is_quoted:
        return _is_bare_secret(candidate)
    return not values.is_ordinary_word(value) or value in ("secret", "password") or values.looks_like_password(value)


def _is_bare_secret(candidate: Candidate) -> bool:
    """For an assigned value without quotes, which may as well be code, an option or the start of a sentence."""
    link, value, after = candidate.link, candidate.value, candidate.after
    if values.is_code(value) or value.startswith("--") or (link == " " and value.startswith("-")):
        return False
    word = value.rstrip(f"{_CLOSERS}.!?:>")
    if link == " = " and re.fullmatch(r"[a-z]+(?:_[a-z]+|[A-Z][a-z]+)+|pw|pwd", word):  # a variable
        return False
    if not re.fullmatch(r"[^\W\d]+(?:[-'/][^\W\d]+)*", word):
        return values.looks_like_password(value) or not re.match(r"[ ][a-z]", after) or link in ("=", " ")
    return values.looks_random(word) or _is_secret_word(candidate, word)


def _is_secret_word(candidate: Candidate, word: str) -> bool:
    """For a bare value that has only letters."""
    name, link, after = candidate.name, candidate.link, candidate.after
    is_argument = after.startswith((",", ")"))  # as in `connect(password=password)`
    if word in ("secret", "password") and not is_argument and link != " ":
        return link == "=" or not after.strip()
    if values.is_ordinary_word(word) or (is_argument and (link != "=" or word.lower() == name.lower())):
        return False
    # A plain word is a value only where no sentence goes on.
    return link in ("=", " ", ":-") or re.match(r"""["'`]?[ \t]*(?:$|#|\\n)""", after) is not None


def _repeats_name(value: str) -> bool:
    """A label, a message or another variable: "Enter your password", `userPassword`, `OPENAI_API_KEY`."""
    words = names.words_of(value[:200])
    has_keyword = not {"password", "secret", "key", "token", "pwd", "passwords"}.isdisjoint(words)
    is_slug = re.fullmatch(r"[a-z]+(?:-[a-z]+)+", value)
    return has_keyword and len(words) > 1 and not is_slug and (" " in value or not re.search(r"[\d!@#]", value))


def _is_stated_secret(candidate: Candidate) -> bool:
    _, kind, link, value, is_quoted, _ = candidate
    if values.looks_like_password(value) or values.looks_generated(value):
        return kind is Kind.PASSWORD or values.looks_generated(value) or values.looks_like_strong_password(value)
    if kind is not Kind.PASSWORD or values.is_location(value) or values.is_code(value) or _repeats_name(value):
        return False
    if is_quoted:
        return not values.is_ordinary_word(value) and "\n" not in link
    return _is_stated_number_or_word(candidate)


def _is_stated_number_or_word(candidate: Candidate) -> bool:
    """As in "the password is 4711" or "my password is swordfish"."""
    link, value, after = candidate.link, candidate.value, candidate.after
    if re.fullmatch(r"\d{4,}", value):
        return True
    if not re.fullmatch(r"[A-Za-z]{4,}(?:[-_][A-Za-z]+)*!?", value) or values.is_ordinary_word(value.rstrip("!")):
        return False
    says_is = re.search(rf"(?i)\b(?:{_IS})\b|['’]s|[は是]", link) and "\n" not in link
    return bool(says_is and re.match(_CLAUSE_END, after))


def _is_adjacent_secret(candidate: Candidate) -> bool:
    _, kind, link, value, is_quoted, _ = candidate
    if kind is not Kind.PASSWORD:
        return values.looks_generated(value) and len(value) >= 8
    if is_quoted and link == " " and candidate.name == "PASSWORD":  # SQL
        return True
    if is_quoted and link == " " and re.fullmatch("[A-Za-z]{6,}", value):
        return not (values.is_ordinary_word(value) or _repeats_name(value) or re.search("[a-z][A-Z]", value))
    return values.looks_like_password(value) or re.fullmatch(r"\d{6,}", value) is not None
