"""Whether code being written holds a piece of code, and whether an output holds a message."""

import re
from functools import cached_property, reduce

from agent_memory.lessons.rules import WORD, ContentRule

MOST_OCCURRENCES = 200

_PROSE_FILES = (".md", ".mdx", ".rst", ".txt")
_COMMENT_OR_STRING = re.compile(r"""(?:^|(?<=\s))(?://|# |/\*|\* ).*|"[^"\n]{0,300}"|'[^'\n]{0,300}'""", re.MULTILINE)
_LIVES_IN_COMMENTS = re.compile(r"""["'#@]|//|/\*|TODO|FIXME|noqa|-disable|ignore|nolint|^[A-Z ]+\b.* |[/:-]""")
_IMPORT = re.compile(r"import|require|from")
_IMPORTED = re.compile(
    r"""^[ \t]{0,16}(?:import|from|use) ([\w-]+)(?![\w-]| from)|\b(?:from |require[( ]|import[( ])['"]([\w-]+)""",
    re.MULTILINE,
)
_NOISE = re.compile(r"\x1b\[[0-9;]{0,30}m|[\"'`‘’“”]")
_ARGUMENTS = re.compile(r"\((?:\.\.\.|…)?\)$")


class Code:
    def __init__(self, text: str, path: str) -> None:
        self._text = "" if path.endswith(_PROSE_FILES) else text
        self.words = {"", *WORD.findall(self._text.lower())} if self._text else set()

    def breaks(self, rule: ContentRule) -> bool:
        if rule.imported:
            return rule.code in self._imports
        if rule.unless:
            rest = reduce(lambda text, right: text.replace(needle(right), " "), rule.unless, self._text)
            return Code(rest, "")._has(rule.code)
        return self._has(rule.code)

    def _has(self, code: str) -> bool:
        """To mention it in a comment or a string is not to use it, unless that is where it lives."""
        sought = needle(code)
        if sought.isupper() and " " in sought:  # SQL, in any case
            return _occurs(self._text.upper(), sought)
        if sought == "any":  # the type, not the word or the function
            return bool(re.search(r"(?:[:<,|] ?|\bas )any\b(?![( ]\w|\()", self._live))
        return _occurs(self._text if _LIVES_IN_COMMENTS.search(sought) else self._live, sought)

    @cached_property
    def _imports(self) -> set[str]:
        return {(found[1] or found[2]).lower() for found in _IMPORTED.finditer(self._text)}

    @cached_property
    def _live(self) -> str:
        lines = self._text.splitlines()
        return "\n".join(
            line if _IMPORT.match(line.lstrip()) or "require(" in line else _COMMENT_OR_STRING.sub('""', line)
            for line in lines
        )


def needle(code: str) -> str:
    return _ARGUMENTS.sub("(", code)


def plain(output: str) -> str:
    return " ".join(_NOISE.sub("", output).lower().split())


def says(output: str, phrase: str) -> bool:
    return _occurs(output, plain(phrase))


def _occurs(text: str, sought: str) -> bool:
    position = -1
    for _ in range(MOST_OCCURRENCES):
        if (position := text.find(sought, position + 1)) < 0:
            break
        end = position + len(sought)
        joined_before = _is_word(sought[:1]) and _is_word(text[position - 1 : position])
        joined_after = text[end : end + 1] == "-" and text[position - 1 : position] in ("'", '"')  # another package
        if not joined_before and not joined_after and not (_is_word(sought[-1:]) and _is_word(text[end : end + 1])):
            return True
    return False


def _is_word(character: str) -> bool:
    return character.isalnum() or character == "_"
