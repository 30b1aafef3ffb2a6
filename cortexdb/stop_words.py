"""The words that say nothing of a text's subject, which a query leaves out. The index holds them all the same."""

import re
from collections.abc import Iterable


def _listed(words: str) -> frozenset[str]:
    return frozenset(words.casefold().split())


ENGLISH = _listed(
    """a about after all also am an and any are as at be been before being but by can could d did didn do does doesn
    don for from had has have he her here him his how i if in into is isn it its just ll m me my no not of on or our
    re s she should so some t than that the their them then there these they this those to us ve was wasn we were what
    when where which while who whom why will with would you your"""
)

_OTHERS = {
    "Arabic": _listed(
        """أن أو أي أين إذا إلى إن التي الذي ثم ذلك على عن عند في قد كان كل كيف لا لقد لم لماذا ما ماذا متى مع من هذا
        هذه هل هو هي و يمكن"""
    ),
    "French": _listed(
        """à au aux avec c ce ces cette comment dans de des du elle en est et il j je l la le les mais n ne nous où ou
        par pas peux pour pourquoi qu que quel quelle qui quoi sont sur tu un une vous y ça"""
    ),
    "German": _listed(
        """aber als auch auf aus bei bitte das dass dem den der des die diese diesen dieser dieses du ein eine einem
        einen einer es für gibt haben hat ich im ist kann kannst man mit nach nicht noch oder sich sie sind soll sollen
        um und von war warum welche welcher wenn wer werden weshalb wie wieso wir wird wo wurde zu zum zur"""
    ),
    "Portuguese": _listed(
        """ao com como da das de dos e é em essa esse esta está este eu foi isso mas na não nos o onde os ou para por
        porque qual quando que se são um uma você"""
    ),
    "Russian": _listed(
        """а бы был была было в во вы где да для до если есть ещё еще же за зачем и из или к как какая какие какой когда
        кто ли мне можно можешь мы на нам не нет но о он она они от по пожалуйста почему при с так то ты у что чтобы это
        эти этот я"""
    ),
    "Spanish": _listed(
        """al como cómo con cuál cuando cuándo de del dónde el en es esa ese eso esta está este esto fue hay la las lo
        los más para pero por porque puedes puedo qué que se si son su un una y yo"""
    ),
}

# Where words are not set apart, grammar is cut out of the text.
_GRAMMAR = "|".join(
    [
        "[\u3041-\u309f]+",  # Japanese writes it in hiragana
        "为什么|什么|怎么样?|如何|是否|可以|有没有|一[下个]|[这那哪][个些里样]?|[我你]们?|[的了是吗呢吧]",
        "ครับ|ค่ะ|หน่อย|อะไร|อย่างไร|ทำไม|ไหม|และ|ของ|เป็น|แล้ว|ที่|ไม่|ได้|ให้|นี้",
        # Korean ends a word with it. Many nouns of two syllables end like the last few, and are left whole.
        "(?:[합됩입습]니[다까]|[하되인]?[나가]요|주?세요|[하되][는고게면지]|에[서는]?|으로|[은는을를줘])$",
        "(?<=..)[이가의와과로해]$",
    ]
)


def of_other_languages(words: Iterable[str]) -> frozenset[str]:
    """Those of the languages that a text with these words seems to be in, casefolded. An English text has none.

    It takes several to show a language: in English, "MIT" and "du" have a meaning.
    """
    present = frozenset(map(str.casefold, words))
    if len(present) < 2:
        return frozenset()
    to_beat = max(len(present & ENGLISH), 1)
    return frozenset().union(*(listed for listed in _OTHERS.values() if len(present & listed) > to_beat))


def without_grammar(run: str) -> list[str]:
    """The parts that are left of a run of an unspaced script."""
    return [part for part in re.split(_GRAMMAR, run) if part]
