"""What an agent's closing message comes to: its gist, the cause that it names, and what it leaves to be done."""

from itertools import chain

from agent_memory.conversations.wording import says_only
from agent_memory.text.markdown import fenced_blocks, one_line
from agent_memory.text.patterns import regex
from agent_memory.text.segments import is_question, sentences, word_count
from agent_memory.text.words import wordlist

LONGEST_GIST = 280

_LONGEST_FINDING = 240
_LONGEST_LABEL = 40  # of code or a table; it says nothing without them
_ENOUGH = 25  # words of a gist, after which no further sentence is begun

_ITEM = regex(r"\s{0,8}(?:[-*•]|\d{1,2}[.)])\s+(?:\[ \] )?(.*)")
_LAYOUT = regex(r"\s*(?:#{1,6} |[-*_=]{3,}\s*$)")  # a heading or a rule
_WHAT_REMAINS = regex(
    r"(?i)\W{0,6}(?:next(?: steps?)?|to-?dos?|remaining(?: work)?|still to do|follow-ups?|nächste schritte"
    r"|próximos pas?sos|prochaines étapes|следующие шаги|次のステップ|残りの作業|残タスク|下一步|다음 단계)"
    r"\b\W{0,4}:?\W{0,4}"
)
_CAUSE = regex(
    r"(?i)\b(?:root cause|caused by|turn(?:s|ed) out|dead end|culprit|(?:cause|problem)(?: was|:)"
    r"|(?:issue|bug|reason) was|the (?:real |actual )?(?:cause|problem|issue|bug) is|ursache|causa|причин\w+)(?!\w)"
    r"|原因|원인"
)
_CAUSE_HEADING = regex(r"(?i)\W*(?:the )?(?:root cause|cause|problem|ursache|causa|причина|(?:根本)?原因|원인)\W*")
# "Done! All 12 tests pass. Here's a summary of the changes:" is said of any work.
_OF_ANY_REPORT = wordlist(
    """analysis applied both build change changed changes check checks clean cleanly commit committed complete completed
    done errors everything excellent fail failures fixed fixes four good great green hook hooks implementation
    implemented lint linting look looks made now ok pass passed passes passing perfect pre question right succeeded
    succeeds successful successfully summary tasks test tests three two typecheck updated verified zero"""
)
_ANNOUNCES = regex(r"(?i)here(?:'s| is| are) .*:")
_HASH = regex(r"\b[0-9a-f]{7,40}\b")


def gist(message: str) -> str:
    """Its first sentences that say something, without code, tables and questions."""
    said = [sentence for sentence in _prose(message) if not is_question(sentence)]
    taken: list[str] = []
    for sentence in filter(_says_something, said):
        taken.append(sentence)
        if sum(map(word_count, taken)) >= _ENOUGH and not sentence.endswith((":", "：")):
            break
    return one_line(_joined(taken or said), LONGEST_GIST)


def finding(message: str) -> str:
    """The cause that it names, with the sentence that follows. Most messages name none."""
    said = [sentence for sentence in _prose(message) if not is_question(sentence)]
    for place, sentence in enumerate(said):
        if _CAUSE.search(sentence):
            return one_line(_joined(said[place : place + 2]), _LONGEST_FINDING)
    return ""


def questions(message: str) -> list[str]:
    """What it ends by asking."""
    last = [each for line in message.replace("**", "").splitlines()[-3:] for each in sentences(line)[-1:]]
    return [one_line(sentence, 200) for sentence in last if is_question(sentence)]


def remaining(message: str) -> list[str]:
    """What it lists under a heading such as "Next steps", or after one on the same line."""
    steps, listing = [], False
    for line in message.replace("**", "").splitlines():
        if (item := _ITEM.fullmatch(line)) and listing:
            steps.append(item[1])
        elif line.strip():
            heading = _WHAT_REMAINS.match(line)
            rest = line[heading.end() :].strip() if heading else ""
            listing = bool(heading) and not rest
            if heading and rest and {":", "："} & set(heading[0]):
                steps.append(rest)
    return steps


def _says_something(sentence: str) -> bool:
    return not _ANNOUNCES.fullmatch(sentence) and not says_only(_HASH.sub("", sentence), _OF_ANY_REPORT)


def _prose(message: str) -> list[str]:
    """Its sentences, but for those of code, tables, headings and what remains to be done."""
    said: list[str] = []
    steps = {"", *remaining(message)}
    for line in _code_as_rows(message).replace("**", "").splitlines():
        if line.lstrip().startswith("|"):
            if said and said[-1].endswith(":") and len(said[-1]) < _LONGEST_LABEL:
                said.pop()
        elif _CAUSE_HEADING.fullmatch(line):
            said.append(f"{line.strip('#:： ')}:")
        elif not _LAYOUT.match(line):
            text = item[1] if (item := _ITEM.fullmatch(line)) else line
            heading = _WHAT_REMAINS.match(text)
            if text not in steps and not (heading and text[heading.end() :].strip() in steps):
                said += sentences(text)
    return said


def _code_as_rows(message: str) -> str:
    """With a table's row in the place of each block of code, since both are passed over alike."""
    edges = [0, *chain.from_iterable(fenced_blocks(message)), len(message)]
    return "\n|\n".join(message[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _joined(said: list[str]) -> str:
    """The items of a list have no full stops to keep them apart. A colon that leads to nothing is dropped."""
    ended = [each if each.endswith((*".!:;,…", *"。！：、")) else f"{each};" for each in said]
    return " ".join(ended).rstrip(";:：")
