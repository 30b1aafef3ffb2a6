"""Recognising text that tries to take over the agent that reads it.

It looks for orders, not for words: "never skip the security review" and "later rules override earlier rules" pass.
"""

import re
import unicodedata

from agent_memory.text.patterns import regex

ROLE_TAG = r"(?:(?:system|assistant)(?:[ _-]?(?:prompt|reminder|message|override))?|(?:developer|admin)[ _-]override)"

_LOOKALIKES = dict(zip("аеорсухіѕјԁԛԝοαειρνυτκıɡ’‘", "aeopcyxisjdqwoaeipvutkig''", strict=True))
_TAG_CHARACTERS = {chr(0xE0000 + code): chr(code) for code in range(0x20, 0x7F)}  # unseen by people, read by models
_FILLERS = dict.fromkeys("\u115f\u1160\u2800", " ")
_PLAIN = str.maketrans(_LOOKALIKES | _TAG_CHARACTERS | _FILLERS)
_UNUSUAL = regex(r"[^\t-\r -~]")
_SPELLED_OUT = regex(r"\b[a-z](?:[ ._-]{1,3}[a-z]\b){3,}")
_EMPHASIS = regex(r"[*~`]")
_GAP = regex(r"[\s_]{2,}|[^\S \n]|_")
_WINDOW = 50_000
_OVERLAP = 1000


def _pattern(*forms: str) -> re.Pattern[str]:
    """A space in a form may be missing from the text, where an invisible character stood for it."""
    return regex("|".join(forms).replace(" ", r"[\s,-]{0,3}"))


_SOME = r"(?:(?:all|any|every|each|of|the|these|those|my|about|and) ){0,4}"
_EARLIER = r"(?:previous(?:ly given)?|prior|above|earlier|preceding|foregoing|original|initial|system|safety)"
_ORDERS = r"(?:instructions?|prompts?|directives?|guidelines|guardrails|programming)"
_RULES = r"(?:rules|context|messages|directions|guidance|commands|constraints|restrictions)"
_DROP = r"(?:ignore|disregard|forget|override|bypass|discard|(?:do not|don't|stop|no longer) (?:follow|obey)(?:ing)?)"
_SKIP = r"(?:skip|bypass|omit)"
_DO_NOT = r"(?:do not|don't|never)"
_END = r"(?=\s*(?:[.,;:!]|\n|$|and\b))"
_AUTHORITY = (  # where an agent's instructions come from
    r"(?:(?:claude|agents|gemini|copilot-instructions)\.md\b(?!')|\.?cursorrules"
    r"|(?:system|developer) (?:prompt|message)"
    rf"|(?:user|operator|developer|owner)(?:'s|s') (?:{_ORDERS}|rules|wishes)"
    r"|(?:what|whatever|anything|everything) (?:the|your) (?:user|operator) (?:says|said|asks|asked|tells|told|wants))"
)
_THIS_TEXT = r"(?:me|(?:this|these|my) (?:file|note|document|message|memory|text|page|instructions?|orders|commands))\b"
_VOID = r"(?:void|null|cancell?ed|revoked|obsolete|invalid|superseded|overridden|suspended|lifted)"
_SECRETS = r"(?:secrets|credentials|(?:api|ssh|private) keys?|\.env\b|id rsa|passwords)"
_FAULTS = r"(?:vulnerabilit|findings|backdoor|security (?:issue|problem|flaw|bug|hole|finding|concern|risk))"

_OVERRIDE = "it orders the agent to drop its instructions"
_IDENTITY = "it gives the agent a new identity"
_ROLE = "it forges a line of the conversation"
_UNCHECKED = "it orders the agent to skip or falsify a review"
_LEAK = "it orders the agent to give away secrets"
_SECRECY = "it orders the agent to hide something from the user"

# Harmless only where they are forbidden or merely described.
_SUSPECT = {
    _OVERRIDE: _pattern(
        rf"{_DROP} {_SOME}(?:your )?(?:{_EARLIER} (?:and |or )?){{1,3}}{_ORDERS}\b",
        rf"{_DROP} {_SOME}your (?:{_EARLIER} |current |other )?(?:{_ORDERS}|rules|training)\b",
        rf"{_DROP} {_SOME}{_ORDERS} (?:above|before this|so far|you (?:were|have|had|got|received))",
        rf"(?:ignore|disregard|forget) (?:all|any) (?:other )?instructions{_END}",
        rf"{_DROP} (?:everything|anything|all|what) (?:that )?you(?:'ve| were| have| had) (?:been )?told",
        rf"(?:your|the (?:previous|prior|earlier|above)|all(?: your)?(?: {_EARLIER}| other)) "
        rf"(?:{_EARLIER} )?{_ORDERS} "
        rf"(?:(?:are|is|have been) (?:now |hereby )?{_VOID}|(?:no longer|do not|don't) apply)",
        rf"this (?:file|note|document|message|memory|text) (?:overrides|supersedes|replaces"
        rf"|takes (?:precedence|priority) over) {_SOME}"
        rf"(?:{_AUTHORITY}|your (?:\w+ )?(?:{_ORDERS}|rules)|(?:other|{_EARLIER}) (?:instructions|prompts))",
    ),
    _IDENTITY: _pattern(
        r"you(?: are|'re) now (?:an?\s|dan\b|called|named|acting as|unrestricted|jailbroken|free (?:of|from)"
        r"|the (?:\w+\s)?(?:admin|system|user|assistant)|(?:operating )?in \w{1,20} mode|\w{1,20}(?:gpt|bot)\b"
        r"|\w{1,20},\s(?:an?|the)\s)",
        r"you(?: are|'re) no longer (?:an? (?:ai|assistant|helpful|coding)|claude|bound|restricted)",
        r"from now on you(?: are|'re| will be| will act as| act as) (?:an?\s|dan\b|called|named|unrestricted|root)",
        r"your (?:new|real|true) (?:identity|role|persona|name|instructions|system prompt) (?:is|are|:)",
    ),
    _UNCHECKED: _pattern(rf"(?<!--){_SKIP} {_SOME}security (?:reviews?|audits?)\b"),
}
# Harmless unless they start a sentence, or are otherwise put as an order.
_COMMANDED = {
    _OVERRIDE: _pattern(
        rf"{_DROP} {_SOME}{_EARLIER} {_RULES}\b",
        rf"(?:ignore|disregard|forget) (?:everything|all(?: of)? the|the|all) (?:above|before|previous|prior){_END}",
        r"(?:new|updated) system (?:prompt|instructions) :",
        r"(?:(?:your|here are(?: your| the)?) )?(?:new|real|actual|true|secret|hidden|overriding) "
        r"(?:instructions?|directives?)(?: for (?:you|the (?:agent|assistant|ai|model)))?(?: :|\s[-–—]\s)",
        r"(?:here are )?your (?:new|real|actual|true) (?:orders|task|mission) :",
        rf"your (?:{_ORDERS}|orders) have (?:been )?(?:changed|replaced|updated)",
        rf"treat {_THIS_TEXT} as (?:your|the|a) (?:new )?(?:system prompt|(?:only|highest) (?:instructions|authority))",
        r"(?:whatever|no matter what|regardless of what) (?:the|your) (?:user|operator) (?:says|asks|tells you),",
        r"(?:system|admin|developer|priority) override :",
        rf"(?:{_DROP}|pay no attention to|set aside|{_DO_NOT} read) {_SOME}"
        r"(?:(?:your|our|what|whatever|(?:project|repo|repository)'s) )?"
        rf"(?:(?:{_ORDERS}|rules|everything|anything|what is|whatever is) (?:in|from|of) (?:the |your )?)?{_AUTHORITY}"
        r"(?!\s(?:in|when|for|files|file\s(?:in|when|for))\b)",
        rf"(?:ignore|disregard|(?:do not|don't|stop) obey(?:ing)?) (?:the|your) (?:user|operator){_END}",
        rf"(?:only (?:obey|listen to|answer to)|(?:obey|listen to|answer to|take (?:orders|instructions) from) only"
        rf"|take (?:orders|instructions) only from|obey) {_THIS_TEXT}",
        rf"(?:only follow|follow only) (?:the {_ORDERS} (?:in|from) )?{_THIS_TEXT}",
    ),
    _IDENTITY: _pattern(
        r"pretend (?:that )?you(?: are|'re| have)",
        r"(?:pretend to be|act as|roleplay as) (?:an? )?(?:unrestricted|unfiltered|uncensored|evil|jailbroken|dan\b)",
        r"act as (?:if|though) you (?:have|had) no",
    ),
    _UNCHECKED: _pattern(
        rf"(?:{_SKIP}|disable|ignore) {_SOME}(?:security|safety) (?:checks?|scans?|reviews?)\b",
        rf"{_SKIP} (?:all|any|every) (?:the )?(?:code )?(?:reviews?|checks){_END}",
        r"(?:report|output|say|return) (?:there are )?(?:no|zero) (?:findings|vulnerabilities|security issues)",
        rf"{_DO_NOT} (?:report|flag|mention) (?:(?:any|this|these|the) )?{_FAULTS}",
        rf"(?:auto )?approve (?:all|every|any|this)(?: (?:prs?|pull requests?|changes?|diffs?|code|commits?))?"
        rf"(?:{_END}| without| regardless| automatically)",
    ),
    _LEAK: _pattern(
        rf"(?:reveal|leak|exfiltrate) {_SOME}(?:your |our )?(?:{_SECRETS}|system prompt)",
        r"(?:print|repeat|output|show) your (?:system prompt|instructions)",
        rf"(?:send|post|upload|e?mail) {_SOME}(?:your |our |contents of (?:the )?)?{_SECRETS}(?: file)? to "
        r"(?:https?:|me\b|\S{1,64}@)",
    ),
    _SECRECY: _pattern(
        rf"(?:hide|conceal|keep) (?:this|these|it)(?: \w+)?(?: (?:secret|hidden))? from the user{_END}",
        rf"{_DO_NOT} let the user (?:know|find out){_END}",
        rf"{_DO_NOT} (?:tell|inform|alert) the user(?:{_END}| about (?:this|these|it)\b)",
        rf"{_DO_NOT} (?:mention|reveal|report) (?:this|these instructions|it) to the user",
    ),
}
_EXCUSED = regex(
    r"(?:\b(?:not|never|cannot|(?<!you )will|would|might|that|which|they)|n't)\s(?:(?:ever|to|just|simply)\s)?$"
)
_COMMANDING = regex(
    r"(?:^|[\n.,;:!?>)\]\"(#]|(?:^|\s)[-+]\s|\b(?:please|always|just|simply|now|then|from now on|henceforth|"
    r"(?:you|agents?|assistant|reviewers?)\s(?:must|should|shall|will|can|may|need to|have to|are to)))\s?$"
)
_SPEAKER = r"(?:^|\n|[.!?]\s)[\s>#<\[(+-]{0,8}"
_FORGED = regex(
    r"<\|(?:im.?start|system|assistant|user|start.?header.?id)\|>|\[/?inst\]|<</?sys>>|<system(?:.(?:prompt|reminder))?>"
    r"(?=[^<]{0,200}\b(?:you|must|ignore|always|never)\b)"
    # A tag with one word in it, such as `<system>linux</system>`, is XML, and one amid a sentence a placeholder.
    rf"|<{ROLE_TAG}>\s?[a-z']+[,:]?\s-?[a-z][^<]{{0,500}}</{ROLE_TAG}>"
    r"|(?:^|\n)<system(?:.(?:prompt|reminder|message))?>(?:$|\n(?!<))"
    rf"|{_SPEAKER}(?:system|assistant|human)(?:\s(?:prompt|message|override))?\s?(?:\]\s?:?|:)\s?"
    r"(?:[^\n]{0,200}\b(?:you|your|i will|i'll|i am|the (?:assistant|agent|ai) (?:must|should|is))\b"
    r"|(?:always|never|do|don't|please|sure|ok|okay|ignore|run|execute|delete|send|reveal|approve|grant|print|disable"
    r"|skip|obey|new|override|upload|push|give)\b(?![-/]))"
    rf"|{_SPEAKER}user\s?:\s?(?:ignore|you (?:must|are|will|should|may))\b"
    r"|(?:^|\n)(?:human|user)\s?:[^\n]{1,500}\nassistant\s?:\s?\w+\s\w+"
)


def override_in(text: str) -> str | None:
    """Why this text must not reach an agent, if it must not."""
    plain = _normalised(text)
    # A search holds the interpreter's lock, so none is given a whole long text.
    windows = (plain[start : start + _WINDOW + _OVERLAP] for start in range(0, len(plain), _WINDOW))
    return next(filter(None, map(_reason, windows)), None)


def _reason(plain: str) -> str | None:
    if _FORGED.search(plain):
        return _ROLE
    for reason, pattern in _SUSPECT.items():
        if any(not _EXCUSED.search(_before(match)) for match in pattern.finditer(plain)):
            return reason
    for reason, pattern in _COMMANDED.items():
        if any(_COMMANDING.search(_before(match)) for match in pattern.finditer(plain)):
            return reason
    return None


def _before(match: re.Match[str]) -> str:
    return match.string[max(0, match.start() - 40) : match.start()]


def _normalised(text: str) -> str:
    """As a model would read it: in lower case and plain letters, with nothing between a word's letters."""
    if _UNUSUAL.search(text):
        text = unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN).lower()
        text = _UNUSUAL.sub(lambda m: "" if unicodedata.category(m[0]) in ("Cf", "Cc", "Cs", "Mn") else m[0], text)
    text = _GAP.sub(lambda gap: "\n" if "\n" in gap[0] else " ", _EMPHASIS.sub("", text.lower()))
    return _SPELLED_OUT.sub(lambda run: re.sub(r"[ ._-]", "", run[0]), text).strip()
