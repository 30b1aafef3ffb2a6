"""The words and the sentences of a text in any script, found without a dictionary."""

import math
import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise

from agent_memory.text.patterns import regex

_HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_HIRAGANA, _KATAKANA = "\u3041-\u309f", "\u30a1-\u30fa\u30fc-\u30ff"
_THAI = "\u0e01-\u0eff\u1000-\u1049\u1780-\u17d3"  # with Lao, Myanmar and Khmer, which have no spaces either
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"  # `\w` leaves out the vowel signs

_RUN = regex(
    rf"(?P<han>[{_HAN}]+)|(?P<thai>[{_THAI}]+)|[{_HIRAGANA}]+|[{_KATAKANA}]+"
    rf"|(?:[^\W{_HAN}{_HIRAGANA}{_KATAKANA}{_THAI}]|[{_MARKS}]|(?<=\w)['’](?=[a-z]))++"
)
_USUAL_WORD_LENGTH = {"han": 2, "thai": 4}

_CLOSERS = r"""[)\]"'”’»*_）」』]{0,4}+"""
_CODE_OR_END = regex(
    rf"""(?P<inside>`[^`\n]{{1,300}}+` | 「[^「」\n]{{1,300}}+」       # code and quotations are not cut
                  | \b(?:[^\W\d]\.[ ]?[^\W\d]|vs|cf)\. | \betc\.(?=[ ][a-z(])  # e.g., z. B.
                  | ^[ \t>#*]{{0,12}}+\d{{1,3}}\.)                     # the number of a list's item
      | [.!?…؟۔।]{_CLOSERS}(?=\s)
      | [。！？｡]++{_CLOSERS}
      | (?<=[{_HAN}{_HIRAGANA}{_KATAKANA}])[!?]++
      | (?<=[{_THAI}])[ ](?=[{_THAI}])                                # there, a space is the full stop
      | \n""",
    flags=re.VERBOSE | re.MULTILINE,
)


def words(text: str) -> list[str]:
    """In order and in lower case, to compare texts by.

    Where a script has no spaces, each stretch of a word's usual length stands for one. The stretches overlap, so two
    texts that share a word share a stretch, wherever it starts. For a text's length, see `word_count`.
    """
    found: list[str] = []
    for run, length in _runs(text):
        found += (run[start : start + length] for start in range(max(len(run) - length, 0) + 1))
    return found


def word_count(text: str) -> int:
    """About as many as its translation into English has."""
    return sum(math.ceil(len(run) / length) for run, length in _runs(text))


def sentences(text: str) -> list[str]:
    """Each as it is written, without the space around it. A line's end is a sentence's end too."""
    ends = [found.end() for found in _CODE_OR_END.finditer(text) if not found["inside"]]
    parts = (text[start:end].strip() for start, end in pairwise([0, *ends, len(text)]))
    return [part for part in parts if part]


def is_question(sentence: str) -> bool:
    return sentence.rstrip(" *_)\"'”").endswith(("?", "？", "؟", "吗", "嗎"))


def _runs(text: str) -> Iterator[tuple[str, int]]:
    """Each run of one script's letters, and the length of a word in it."""
    for run in _RUN.finditer(unicodedata.normalize("NFKC", text).casefold()):
        yield run[0], _USUAL_WORD_LENGTH.get(run.lastgroup or "", len(run[0]))
