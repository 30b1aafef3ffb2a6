"""Whether code being written holds a piece of code, and whether an output holds a message."""

import re
from functools import cached_property, reduce

from agent_memory.lessons.language.words import occurs, rarity, stem
from agent_memory.lessons.rules import WORD, ContentRule
from agent_memory.text.patterns import regex
from agent_memory.text.words import wordlist

_PROSE_FILES = (".md", ".mdx", ".rst", ".txt")
_COMMENT_OR_STRING = regex(r"""(?:^|(?<=\s))(?://|# |/\*|\* ).*|"[^"\n]{0,300}"|'[^'\n]{0,300}'""", re.MULTILINE)
_LIVES_IN_COMMENTS = regex(r"""["'#@%]|//|/\*|TODO|FIXME|noqa|-disable|ignore|nolint|^[A-Z ]+\b.* |[/:-]""")
_IMPORT = regex(r'import|require|from|"[\w.-]{1,60}/[\w./-]{1,200}"$')  # the last, a line of Go's import block
_IMPORTED = regex(
    r"""^[ \t]{0,16}(?:import|from|use) ([\w-]+)(?![\w-]| from)|\b(?:from |require[( ]|import[( ])['"]([\w-]+)""",
    re.MULTILINE,
)
_NOISE = regex(r"\x1b\[[0-9;]{0,30}m|[\"'`‘’“”]")
_ENDING = regex(r"(?:ing|ion|ed|es|s|e)$")
_SETTING = regex(r"([\w.-]+) ?([=:]) ?(\w+)")
_BUILT_IN = wordlist("print eval exec open input panic enum exit wait")
_LOGS = regex(r"\b(?:log|print|puts\b|console\.)|\.(?:log|info|debug|warn|error)\b", re.IGNORECASE)
_COUNT = regex(
    r"(?<!port )(?<![\w:.])\d{1,6} (?=passed|passing|tests?\b|examples|files|ms\b)|\bline \d+|(?<=\.[a-z]{2}):\d{1,3}:"
)
_LETTERS = regex(r"[A-Za-z]{6,}")
_HUMP = regex(r"(?<=[a-z])(?=[A-Z])")
_ARGUMENTS = regex(r"\((?:\.\.\.|…)?\)$")


class Code:
    def __init__(self, text: str, path: str) -> None:
        self.text = "" if is_prose(path) else text
        self.words = {"", *WORD.findall(self.text.lower())} if self.text else set()

    def breaks(self, rule: ContentRule) -> bool:
        if rule.imported:
            return rule.code in self._imports or (rarity(stem(rule.code)) == 1 and self._has(f"{rule.code}("))
        if rule.keyed:
            return occurs(self.text.lower(), rule.code.lower())
        if rule.logged:
            return any(rule.code in line and _LOGS.search(line) for line in self.text.splitlines())
        if any(occurs(self.text.lower(), needle(code).lower()) for code in rule.lacking):
            return False
        if rule.unless:
            rest = reduce(lambda text, right: text.replace(needle(right), " "), rule.unless, self.text)
            return Code(rest, "")._has(rule.code)
        return self._has(rule.code)

    def _has(self, code: str) -> bool:
        """To mention it in a comment or a string is not to use it, unless that is where it lives."""
        sought = needle(code)
        if sought.isupper() and " " in sought:  # SQL, in any case
            return occurs(self.text.upper(), sought)
        if sought in (".only", ".skip"):  # of a test, not of any object
            return bool(re.search(rf"\b(?:it|test|describe|context|suite)\{sought}\b", self._live))
        if sought == "any":  # the type, not the word or the function
            return bool(re.search(r"(?:[:<,|] ?|\bas )any\b(?![( ]\w|\()", self._live))
        text = self.text if _LIVES_IN_COMMENTS.search(sought) else self._live
        if setting := _SETTING.fullmatch(sought):  # however it is spaced
            name, sign, value = setting.groups()
            return any(occurs(text, f"{name}{gap}{value}") for gap in (sign, f"{sign} ", f" {sign} "))
        if (name := sought.removesuffix("(")) in _BUILT_IN:  # `model.eval()` is another function
            text = text.replace(f"window.{name}", name).replace(f".{name}(", " ")
        return occurs(text, sought)

    @cached_property
    def _imports(self) -> set[str]:
        return {(found[1] or found[2]).lower() for found in _IMPORTED.finditer(self.text)}

    @cached_property
    def _live(self) -> str:
        lines = self.text.splitlines()
        return "\n".join(
            line if _IMPORT.match(line.strip()) or "require(" in line else _COMMENT_OR_STRING.sub('""', line)
            for line in lines
        )


def is_prose(path: str) -> bool:
    return path.endswith(_PROSE_FILES) and not path.endswith("CMakeLists.txt")


def needle(code: str) -> str:
    return _ARGUMENTS.sub("(", code)


def plain(output: str) -> str:
    return " ".join(_NOISE.sub("", output).lower().split())


def searchable(output: str) -> str:
    """With the words of names such as ExpiredToken apart as well, for lessons that tell an error in their own words."""
    output = _COUNT.sub("", output)
    names = dict.fromkeys(word for word in _LETTERS.findall(output[:8_000]) if not word[1:].islower())
    return plain(f"{output} | {_HUMP.sub(' ', ' | '.join(name for name in names if not name.isupper()))}")


def says(output: str, phrase: str) -> bool:
    return occurs(output, plain(phrase))


def _root(word: str) -> str:
    short = _ENDING.sub("", word)
    return short if len(short) >= 4 and word.isalpha() else word


def tells(output: str, word: str) -> bool:
    return occurs(output, _root(word), whole=len(word) < 4 or not word.isalpha())
