"""Prompts that look like a lasting correction, though they give no plain order."""

from agent_memory.lessons.orders import cues
from agent_memory.lessons.orders.pastes import own_sentences
from agent_memory.lessons.orders.sentences import FOR_NOW, LONGEST_ORDER, ORDER, asks, normalised, without_opener
from agent_memory.text.patterns import regex

_CONTRADICTS = regex(r"^(?:no|nope|wrong)\b|\b(?:is|that's|it's) (?:not (?:correct|right|how)|wrong|incorrect)\b")
_OUR_WAY = regex(r"(?<!\bif )\bwe (?:use|don't|do not|keep|put|run|write)\b(?! (?:need|have|want|know|care))")


def looks_lasting(prompt: str) -> bool:
    """Whether the prompt may state a rule. It is a cheap guess, and the agent has the last word."""
    sentences = own_sentences(prompt)
    if any(cues.DICTATION.search(normalised(sentence)) for sentence in sentences):
        return False
    return any(map(_hints_at_a_rule, sentences))


def complaint(prompt: str) -> str:
    """Its words about a mistake that the agent keeps making, with the next sentence, which often says what is right."""
    sentences = own_sentences(prompt)
    for index, sentence in enumerate(sentences):
        said = " ".join(sentences[index : index + 2]).replace("。 ", "。")
        if cues.COMPLAINT.search(normalised(sentence)) and not FOR_NOW.search(normalised(said)):
            return without_opener(said) if len(said) <= LONGEST_ORDER else ""
    return ""


def _hints_at_a_rule(sentence: str) -> bool:
    words = normalised(without_opener(sentence))
    if cues.COMPLAINT.search(words) or cues.REMEMBER.search(words):
        return True
    if asks(words) or FOR_NOW.search(words) or cues.UNTIL.search(words):
        return False
    corrects = _CONTRADICTS.search(normalised(sentence)) and _OUR_WAY.search(words)
    return bool(corrects or ORDER.match(words) or cues.CONVENTION.search(words) or cues.ALWAYS.search(words))
