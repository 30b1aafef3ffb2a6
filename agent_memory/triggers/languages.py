"""Plain prohibitions in other languages, put into the English that the rest of this package reads.

A clause counts only if these tables account for every word of it. Any other word may narrow the ban or turn it round,
as in "never forget `make lint`", so such a clause is left as it is, and only advises.
"""

import re
from typing import NamedTuple

from agent_memory.text import segments
from agent_memory.text.patterns import regex


class _Language(NamedTuple):
    forbids: str
    runs: str
    neutral: str  # what neither forbids nor narrows: "use", "please", "in this project"
    condition: str  # in a later clause, it narrows the ban


_SPACED = {
    "de": _Language(
        r"niemals|nie|nicht|kein(?:e|en|esfalls)?|auf keinen fall|unter keinen umständen|verboten",
        r"führe?n?|aus(?:führen|geführt)?|starten?|laufen|lass(?:en?)?|rufe?|auf(?:rufen)?",
        r"(?:verwende|benutze?|nutze?)[nt]?|nimm|mache?n?|bitte|hier|mehr|wieder|du|sie|darf(?:st)?|sollst|werden|ist"
        r"|den befehl|ab (?:jetzt|sofort)|in diesem (?:repo\w*|projekt)|immer|wichtig",
        r"wenn|falls|ohne|außer|ausser|solange|während|bevor|nachdem|sofern|es sei denn|um|nur|auf|bei|für",
    ),
    "es": _Language(
        r"nunca|jamás|no|prohibido|bajo ningún concepto",
        r"ejecut(?:es|e|ar)|corr(?:as|er)|lan(?:ces|zar)",
        r"us(?:es|e|ar|a)|utili(?:ces|ce|zar|za)|hagas|por favor|aquí|más|debes|está|el comando|a partir de ahora"
        r"|en este (?:repo\w*|proyecto)|siempre|importante",
        r"si|cuando|sin|salvo|excepto|a menos que|mientras|antes|después|para|solo",
    ),
    "fr": _Language(
        r"jamais|pas|interdit",
        r"(?:lance|exécute)[zr]?",
        r"ne|n|utilise[zr]?|fais|faites|faire|il|faut|est|de|d|surtout|plus|ici|stp|svp|s'il (?:te|vous) plaît"
        r"|la commande|désormais|dans ce (?:dépôt|repo|projet)|toujours",
        r"si|quand|lorsque?|sans|sauf|à moins|pendant|avant|après|pour|sur",
    ),
    "pt": _Language(
        r"nunca|jamais|não|proibido",
        r"rod(?:e|es|ar)|execut(?:e|es|ar)",
        r"us(?:e|es|ar)|utiliz(?:e|ar)|faça|por favor|aqui|mais|é|o comando|a partir de agora"
        r"|neste (?:repo\w*|projeto)|sempre",
        r"se|quando|sem|exceto|a menos que|a não ser|enquanto|antes|depois|para",
    ),
    "ru": _Language(
        r"не|нельзя|запрещено",
        r"(?:запуска|выполня)(?:й|йте|ть)",
        r"никогда|ни в коем случае|использ(?:уй|уйте|овать)|дела(?:й|йте|ть)|пожалуйста|здесь|больше|команду|а"
        r"|в этом (?:репозитории|проекте)|всегда",
        r"если|когда|без|кроме|пока|перед|после|чтобы|для",
    ),
}
_UNSPACED = {
    "zh": _Language(
        r"不要|[别別]|禁止|[严嚴]禁|[切请請]勿|不[许許准得]|不可以",
        r"[运運执執]行|跑",
        r"使?用|[请請]|永[远遠]|[绝絕][对對]|千[万萬]|以[后後]|再|都|命令|在?(?:[这這][个個]|本)(?:[项項]目|[仓倉][库庫])[里裡中]?",
        r"如果|除非|除了|[时時]候|之[前后後]|的[话話]",
    ),
    "ja": _Language(
        r"ないで|ないこと|ないように(?:して)?|(?<=[るう])な|禁止|ては(?:いけ(?:ない|ません)|ならない|だめ|ダメ)",
        r"実行(?:する|し)?|走らせる?",
        r"使用(?:する|し)?|使(?:って|[わうっ])|絶対に?|決して|二度と|今後|ください|下さい|です|コマンド"
        r"|この(?:プロジェクト|リポジトリ)で|[はをしね]",
        r"場合|とき|なら|限り|以外|ただし",
    ),
    "ko": _Language(
        r"지 ?(?:마(?:세요|십시오|라)?|말 ?것)|금지|면 안 ?(?:돼요?|됩니다)",
        r"실행하?|돌리",
        r"사용(?:하세요|하)?|쓰|절대로?|앞으로는?|명령어?|입니다|이 프로젝트에서는|[은는을를하]",
        r"경우|때는|없이|않으면|제외",
    ),
}

_CODE = regex(r"`[^`\n]+`")
_LIST = regex(r"§(?:\s*(?:[,、]|oder|noch|o|ni|ou|nem|или|或者?|和|や|または|と|이?나|또는)\s*§)+")
_CLAUSE_END = regex(r"[,;:(、，；：（]| [-—–] ")
_SOFTENING = regex(r"immer|siempre|toujours|sempre|всегда|wichtig|importante")  # "not always" is no ban
# An order with an end holds until it expires.
_END = regex(
    r"\b(?:bis (?:ich|wir)|hasta que|jusqu'à ce que|até (?:que|eu)|пока я не)\b[^§]*$|^[^§]*(?:までは?|때까지는?)"
)


def _wording(phrases: str, name: str) -> re.Pattern[str]:
    return regex(rf"\b(?:{phrases})\b" if name in _SPACED else phrases)


_WORDINGS = [[_wording(phrases, name) for phrases in language] for name, language in (_SPACED | _UNSPACED).items()]


def in_english(text: str) -> str:
    """The text with "Never run `X`" for each such sentence. What else it quotes is allowed, as a remedy would be."""
    if "`" not in text:
        return text
    sentences = {sentence: _bans(sentence) for sentence in segments.sentences(text)}
    if not any(sentences.values()):
        return text
    bans = [ban for found in sentences.values() for ban in found]
    allowed = [code for code in _CODE.findall(text) if not any(code in ban for ban in bans)]
    others = [sentence for sentence, found in sentences.items() if not found]
    return "\n".join([*bans, *(f"Use {code}." for code in allowed), *others])


def _bans(sentence: str) -> list[str]:
    if segments.is_question(sentence) or not (quoted := _CODE.findall(sentence)):
        return []
    marked = _END.sub("", _CODE.sub("§", sentence.replace("§", " ")).lower().replace("’", "'"))
    if re.search(r"\bno §", marked):  # that is English too, and read as such
        return []
    # A list of commands becomes a row of marks, so that its commas end no clause.
    clauses = _CLAUSE_END.split(_LIST.sub(lambda found: "§" * found[0].count("§"), marked))
    return next(filter(None, (_bans_in(clauses, quoted, *wordings) for wordings in _WORDINGS)), [])


def _bans_in(clauses: list[str], quoted: list[str], *wordings: re.Pattern[str]) -> list[str]:
    forbids, runs, neutral, condition = wordings
    bans: list[str] = []
    remaining = iter(quoted)
    for clause in clauses:
        codes = [next(remaining) for _ in range(clause.count("§"))]
        rest = neutral.sub(" ", runs.sub(" ", forbids.sub(" ", clause)))
        if re.search(r"\w", rest) or len(re.findall("§+", clause)) > 1:
            if not bans or condition.search(clause):  # before a ban, it may say where that holds
                return []
        elif len(forbids.findall(clause)) == 1 and not _SOFTENING.search(clause):  # two make "not forbidden"
            bans += [f"Never {'run' if runs.search(clause) else 'use'} {code}." for code in codes]
    return bans
