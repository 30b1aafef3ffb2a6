"""A lesson's text as patterns.

A command or path that it names gives an exact pattern. Code, messages and the phrases of meanings.toml give inferred
ones. Only a lesson that has none of these falls back on its keywords.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from agent_memory.text.patterns import regex
from agent_memory.triggers import command_patterns
from agent_memory.triggers.clauses import EDITING, Clause, Lesson, Role, keywords, parse
from agent_memory.triggers.mentions import MESSAGE
from agent_memory.triggers.patterns import Occasion, Pattern
from agent_memory.triggers.vocabulary import COMMON, EVERYDAY, FORMULA, LANGUAGES, is_english, stem

MOST_PATTERNS = 40

_TROUBLE = (
    r"\b(?:errors?|err|fail\w*|exceptions?|means?|meant|you (?:see|get|hit)|say(?:s|ing)|complain\w*|reports?|flak\w+"
    r"|crash\w*|warnings?|dies|refused|rejected|can't (?:get|find|acquire)|denied"
    r"|not found|undefined|unable|mismatch\w*|harmless|timeouts|exit code|[45]\d\d)\b"
)
_REGULATED_FILES = r"\b(?:dockerfiles|github actions|protobuf)\b"
_DELETING = r"\b(?:delet|remov)"
_PLACE = r"\b(?:in|under|inside|into|to) "
_ERROR_NAME = regex(r"\w(?:Error|Exception|Warning)\b|^(?:E|SIG)[A-Z]{3,}$|^[A-Z]+\d{4,}$|ERR_|FAILED|OOM|BackOff")
# "No malloc in handlers", "never import moment", "strcpy and gets are banned"
_THINGS = r"(\w+(?: (?:or|and) \w+)*)"
_BANNED_THINGS = regex(
    rf"\b(?:no|not|of|than|use|import|call|with|run) {_THINGS}(?=$| in| anywhere)|^{_THINGS} (?:is|are|must) "
)
_KIND_OF_ERROR = regex(r"\b([45]\d\d\b|[a-z]\w+(?= (?:errors|failures|mismatches)))")
_SCRIPT = regex(r"\.(?:sh|ps1)$|^(?:bin|scripts?|tools)/.*\w$")


def read(text: str) -> list[Pattern]:
    lesson = parse(text)
    subjects = _subjects(lesson)
    errors = list(_of_errors(lesson))
    if errors or any(map(_is_symptom, lesson.clauses[:2])):
        subjects = lesson.having(Role.BAN)  # what else it names is where the error comes from, or its remedy
    patterns = [pattern for clause in subjects for pattern in _of_clause(clause, lesson)]
    if not errors and not _names_something(patterns, text):
        patterns += [pattern for clause in lesson.having(Role.REMEDY) for pattern in _of_remedy(clause, lesson)]
    if not errors and not _names_something(patterns, text):
        taken = {pattern.on for pattern in patterns}
        patterns += [pattern for pattern in _of_keywords(subjects, lesson) if pattern.on not in taken]
    return list(dict.fromkeys([*patterns, *(errors or _of_symptoms(lesson))]))[:MOST_PATTERNS]


def _is_symptom(clause: Clause) -> bool:
    return clause.says(r"^means\b") or (clause.role is Role.CONDITION and clause.says(_TROUBLE))


def _names_something(patterns: Sequence[Pattern], text: str) -> bool:
    names = (name for pattern in patterns for name in (pattern.command, *pattern.files) if name)
    return any(pattern.exact or pattern.text for pattern in patterns) or any(name in text for name in names)


def _subjects(lesson: Lesson) -> list[Clause]:
    """The clauses that say when the lesson applies."""
    bans = lesson.having(Role.BAN)
    conditions = [each for each in lesson.having(Role.CONDITION) if not lesson.around(each).having(Role.BAN)]
    if not any(ban.mentions for ban in bans):
        conditions += [each for each in lesson.having(Role.CONDITION) if each.named("path") and each not in conditions]
    if any(clause.mentions for clause in (*bans, *conditions)) and not lesson.clauses[0].says("^running §"):
        return [*bans, *conditions]
    opening = takewhile(lambda clause: clause.role is not Role.REMEDY, lesson.clauses)
    statements = [each for each in opening if each.role is Role.STATEMENT and (each.sentence == 0 or not bans)]
    return [*bans, *conditions, *statements[:2]]


def _of_clause(clause: Clause, lesson: Lesson) -> Iterator[Pattern]:
    is_ban = clause.role is Role.BAN
    paths = clause.named("path")
    code = clause.named("code", "message")
    if paths and not is_ban and (clause.mentions[0].kind == "path" or clause.says(r"\bedit|\btouch")):
        yield from _of_paths(paths, clause, lesson)  # it is about the file, whatever else it names
        return
    if is_ban and clause.named("command") and _is_script(clause.after(_PLACE)):  # "no sudo in the Dockerfile"
        yield from _of_code(clause.up_to(_PLACE).named("command"), clause, lesson)
        return
    commands = list(command_patterns.of_clause(clause, lesson))
    yield from commands
    if any(pattern.forbidden or (pattern.exact and " " in pattern.command) for pattern in commands):
        return
    if paths and clause.says(r"\bimport (?:from )?§"):
        code, paths = paths[-1:], []
    code = code or clause.implied("code")
    if code and (is_ban or not paths):
        yield from _of_code(code, clause, lesson)
    elif paths and (not commands or not is_ban or clause.says(EDITING)):
        yield from _of_paths(paths, clause, lesson)
    elif not commands and (kinds := clause.implied("files")):
        is_too_wide = clause.says(r"\b(?:test|spec)") and not is_ban  # half of all edits are of tests
        if not is_too_wide and (clause.says(EDITING) or clause.says(_REGULATED_FILES)):
            yield Pattern("edit", files=tuple(kinds))


def _is_script(place: Clause) -> bool:
    return place.says(r"\bdockerfiles\b") or any(path.endswith(("file", ".sh")) for path in place.named("path"))


def _of_remedy(clause: Clause, lesson: Lesson) -> Iterator[Pattern]:
    yield from command_patterns.of_remedy(clause, lesson)
    if clause.named("path") and not lesson.having(Role.BAN) and not clause.says(r"\b(?:to|from|update|use|see) "):
        yield Pattern("edit", files=tuple(clause.named("path")))
    code = clause.named("code")
    if len(code) == 2 and clause.says(r"§\d+ (?:to|with|on) §"):  # "pass X to Y", "call X with Y"
        lacking, subject = code[::-1] if clause.says(" with ") else code
        yield Pattern("edit", text=_searchable(subject) or subject, unless=(lacking,))


def _of_paths(paths: list[str], clause: Clause, lesson: Lesson) -> Iterator[Pattern]:
    is_ban = clause.role is Role.BAN
    is_exact = not _limits_of_path(clause) if is_ban else not lesson.having(Role.BAN)
    forbidden = is_ban and is_exact and clause.is_firm and not lesson.is_conditional(clause)
    if not clause.says(EDITING) and (not is_ban or clause.says(r"\b(?:run|execute)\b")):
        options = (*lesson.named(Role.REMEDY, "option"), *lesson.named(Role.EXCEPTION, "option"))
        for script in filter(_SCRIPT.search, paths):
            yield Pattern("command", script, unless=options, exact=is_exact, forbidden=forbidden)
    if clause.says(r"§\d+ (?:files )?(?:in|under) §") and len(paths) == 2 and paths[0].startswith("*"):
        paths = [f"{paths[1].rstrip('/')}/**/{paths[0]}"]
    elif not is_ban or clause.says(r"§\d+ (?:must|should|may)"):  # the later ones are not what it is about
        paths = clause.up_to(r" (?:from|with) ").named("path") or paths
    pattern = Pattern("edit", files=tuple(paths), unless=_as_paths(lesson.named(Role.EXCEPTION, "path")))
    if not is_ban:
        yield pattern._replace(exact=is_exact)
        return
    if clause.says(r"\b(?:read|cat|print|open)\b(?!-)"):
        yield from (Pattern("command", program, tuple(paths)) for program in ("cat", "head", "less"))
    if clause.says(EDITING):
        yield pattern._replace(exact=is_exact, forbidden=forbidden)
    elif clause.says(_DELETING):
        yield Pattern("command", "rm", tuple(paths), exact=is_exact, forbidden=forbidden)
    else:
        yield pattern


def _limits_of_path(ban: Clause) -> list[str]:
    """ "The golden files in X" are all of X, but "the base image in X" is only a part."""
    describes_files = ban.says(r"\bfiles (?:in|under) §|§\d+ files\b")
    return (ban.after(r"§\d+") if describes_files else ban).limits()


def _as_paths(paths: Sequence[str]) -> tuple[str, ...]:
    """An excuse is known for a path by its slash."""
    return tuple(path if "/" in path else f"**/{path}" for path in paths)


def _of_code(code: list[str], clause: Clause, lesson: Lesson) -> Iterator[Pattern]:
    """Code only advises: no pattern can tell whether it is the use that the lesson means."""
    settings = [other for other in lesson.around(clause).having(Role.STATEMENT) if other.says(f"^{_PLACE}")]
    place = (settings[0] if settings else clause).after(_PLACE)
    unless = [*lesson.named(Role.EXCEPTION, "code")]
    excepted = [*lesson.named(Role.EXCEPTION, "path")]
    for other in lesson.having(Role.EXCEPTION):
        excepted += other.implied("files")
        unless += keywords([other])[:1] if other.says("^w") else []
    remedies = lesson.named(Role.REMEDY, "code")
    if clause.role is Role.BAN:
        excepted += [path for path in lesson.named(Role.REMEDY, "path") if path not in place.named("path")]
        unless += [remedy for remedy in remedies if any(text in remedy and text != remedy for text in code)]
    else:
        unless += remedies
    if len(code) == 2 and clause.says(r"§\d+ (?:with|on|in|inside) (?:\w+ )?§"):
        code = code[1:] if clause.says(" with ") else code[:1]
    excuses = (*filter(None, map(_searchable, unless)), *_as_paths(excepted))
    for text in filter(None, map(_searchable, code)):
        yield Pattern("edit", files=_files_of(place), text=text, unless=excuses)
        if re.search(r"^[A-Z]{4}|[=_-]|^\d", text):  # SQL, settings and names are given to commands too
            yield Pattern("command", text=text)
        elif text.isalpha() and text.islower() and not is_english(text):  # it may be a tool that is not listed
            yield Pattern("command", text)


def _files_of(place: Clause) -> tuple[str, ...]:
    languages = [LANGUAGES[word] for word in place.text.split() if word in LANGUAGES]
    return tuple(place.named("path") or place.implied("files") or languages)


def _searchable(code: str) -> str:
    """`print(...)` is found as `print(`, and `os.Getwd()` as `os.Getwd(`."""
    return re.sub(r"\((?:\.\.\.|…)?\)$", "(", code).partition("...")[0].strip()[:200]


def _of_errors(lesson: Lesson) -> Iterator[Pattern]:
    """The messages and the names of errors that it quotes."""
    for index, clause in enumerate(lesson.clauses):
        is_told = clause.role in (Role.STATEMENT, Role.CONDITION)
        is_followed = any(later.says(r"^means?\b") for later in lesson.clauses[index + 1 : index + 2])
        is_symptom = clause.role is not Role.BAN and (clause.says(_TROUBLE) or is_followed)
        for message in clause.named("message"):
            if is_symptom or (is_told and (clause.says(r"^(?:\S+ ){0,2}§") or MESSAGE.search(message))):
                yield Pattern("error", text=message[:200])
        if not clause.named("message") and (is_told or is_symptom):
            names = [name for name in clause.named("code") if _ERROR_NAME.search(name)]
            names = names or (clause.named("code") if is_symptom and clause.role is not Role.REMEDY else [])
            yield from (Pattern("error", text=name[:200]) for name in names)


def _of_symptoms(lesson: Lesson) -> Iterator[Pattern]:
    """An error that it tells of in its own words."""
    told = lesson.having(Role.STATEMENT, Role.CONDITION)[:2]
    for clause in told:
        yield from (Pattern("error", text=text) for text in clause.implied("errors"))
    if any(clause.says(_TROUBLE) for clause in lesson.clauses):
        words = [word for word in keywords(told or lesson.clauses[:1]) if not word.startswith(("err", "fail"))]
        if numbers := tuple(filter(str.isdigit, words)):  # the port or the code tells it from its like
            yield Pattern("error", words=(numbers, tuple(words)))
        else:
            yield from _some_of("error", words, 3 if len(words) > 7 else 2)
        names = [name for clause in told for name in _KIND_OF_ERROR.findall(clause.text)]
        yield from _some_of("error", [name for name in names if stem(name) not in COMMON], 1)
    elif told and not lesson.having(Role.BAN):
        yield from _some_of("error", keywords(told[:1]), 3)


def _of_keywords(subjects: Sequence[Clause], lesson: Lesson) -> Iterator[Pattern]:
    bans = lesson.having(Role.BAN)
    if not bans and any(clause.named("command", "code", "path") for clause in lesson.having(Role.REMEDY)):
        return  # its words would find the very actions that follow it
    if not subjects and any(map(_is_symptom, lesson.clauses)):
        return
    words = keywords(subjects[:2])
    if len(words) < 2:
        words = keywords(lesson.clauses[:2])
    is_technical = any(stem(word) not in COMMON for word in words)
    if bans or is_technical:
        remedies = tuple(lesson.named(Role.REMEDY, "option"))
        yield from (pattern._replace(unless=remedies) for pattern in _some_of("command", words, 2))
    if not bans and is_technical and len(words) < 7:
        yield Pattern("edit", words=(tuple(word for word in words if stem(word) not in COMMON), tuple(words)))
    for ban in bans:
        deed = keywords([ban.up_to(" in ")])
        yield from _some_of("edit", deed if len(deed) > 1 else keywords([ban]), 2)
        things = " ".join(part for found in _BANNED_THINGS.findall(ban.text) for part in found)
        if names := tuple(word for word in things.split() if not is_english(word)):
            yield Pattern("edit", files=_files_of(ban.after(_PLACE)), words=(names,))
            yield Pattern("command", words=(names,))


def _some_of(on: Occasion, words: Sequence[str], count: int) -> Iterator[Pattern]:
    """That many of the words, and not only everyday ones."""
    telling = tuple(word for word in words if stem(word) not in EVERYDAY and stem(word) not in FORMULA)
    if telling and len(words) >= count:
        yield Pattern(on, words=(telling, *[tuple(words)] * (count - 1)))
