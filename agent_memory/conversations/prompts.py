"""What a user's prompt comes to: the work that it asks for, and the limits that it sets."""

from collections.abc import Iterable

from agent_memory.conversations.entries import Entry
from agent_memory.conversations.live import Conversation
from agent_memory.conversations.wording import says_only
from agent_memory.lessons.orders.pastes import unpasted_lines
from agent_memory.text.markdown import one_line
from agent_memory.text.patterns import regex
from agent_memory.text.segments import is_question, sentences, word_count
from agent_memory.text.words import wordlist
from cortexdb.fulltext import query_phrases

SHORT_PROMPT = 3  # words: enough for thanks or assent in any language

_LONGEST_CONSTRAINT = 200
_MOST_NEW_WORDS = 2  # in an answer, beyond those of its question
_MOST_MARKED = 8
_MOST_UNMARKED = 3
_LONGEST_REMARK = 40  # words; a longer prompt describes a task

_SLASH_COMMAND = regex(r"/[\w:.-]+(?:\s+|$)")
_ADDRESS = regex(r"https?://\S+")
_APPROVED_PLAN = regex(r'Implement the plan "(.+)"\.')  # as `agents/typed.py` words it
# Of assent, thanks and the chores that follow any work.
_OF_ANY_REQUEST = wordlist(
    """add again ahead alright amend awesome branch bye carry change changelog changes clear code commit continue cool
    create current done draft everything fine finish fix give go good great hello hey hi implement keep let lgtm looks
    make md merge message much next nice now ok okay open perfect plan please pls pr proceed pull push recent request
    rest right sorry sounds start sure thank thanks thx try ty update very work works yeah yep yes"""
)
_OPENER = r"(?:^|[,;:–—] ?|\b(?:and|but|so|ok|okay|also|just|please|pls|let['’]?s|for now) )"
_POLITE_LIMIT = regex(r"(?i)\b(?:can|could|would) you (?:please )?(?:not|avoid|stop)\b")
_LIMITS = regex(
    rf"(?i){_OPENER}(?:don['’]?t|do not|never|no need|no more|not yet|stop|avoid|skip|leave|keep|only|always|without"
    r"|make sure|focus|stick|use)\b(?! (?:we|i|you|know|think)\b)"
    r"|\b(?:must|mustn['’]?t|should(?:n['’]?t| not| never| only)|(?:i|we) (?:don['’]?t|do not) (?:want|need))\b"
    r"|\b(?:you (?:can|may)|feel free|go ahead and)\b"  # which may lift an earlier limit
    r"|\b(?:nicht|niemals|keine?n?|nunca|não|jamais|pas|sans|nur|solo|sólo|не|нельзя|никогда|только)\b|^no \w"
    r"|ないで|なくて[いよ良]|禁止|不要|必ず|だけ|のみ|不能|不准|别|必须|只|지 ?마|금지|반드시"
)


def request_in(prompt: str) -> str:
    """The work that it asks for. It is empty for "yes please", "commit this" or a slash command with no more said."""
    if plan := _APPROVED_PLAN.match(prompt):
        return plan[1]
    if command := _SLASH_COMMAND.match(prompt):
        arguments = _ADDRESS.sub("", prompt[command.end() :])
        return prompt[command.end() :] if word_count(arguments) > SHORT_PROMPT else ""
    return "" if says_only(prompt[:500], _OF_ANY_REQUEST) else prompt


def question_in(closing: str) -> str:
    """The message's last line, if that asks something."""
    last = closing.rstrip().rpartition("\n")[2]
    return last if is_question(last) else ""


def follows_up(request: str, topic: str, closing: str) -> bool:
    """Whether it takes up the topic or what the agent has just said, as opposed to bringing a topic of its own."""
    if _is_answer(request, closing):
        return True
    words = _subject(request)
    return bool(closing) and len(_unsaid(words, f"{topic} {closing}")) <= 2 / 3 * len(words)


def take_up_if_new(conversation: Conversation, prompt: Entry, closing: str) -> None:
    """Its work stays what it was through small talk, and through the answer to its own question."""
    if (request := request_in(prompt.text)) and not (conversation.work and _is_answer(request, closing)):
        conversation.take_up("" if prompt.elsewhere else request, prompt.at)


def _is_answer(request: str, closing: str) -> bool:
    """A request may follow "Anything else?" too, but it brings a subject of its own."""
    question = question_in(closing)
    return bool(question) and len(_unsaid(_subject(request), question)) <= _MOST_NEW_WORDS


def _subject(request: str) -> set[str]:
    return {phrase.strip('"*') for phrase in query_phrases(request[:1000], or_stop_words=False)} - _OF_ANY_REQUEST


def _unsaid(words: Iterable[str], text: str) -> list[str]:
    said = text.casefold()
    return [word for word in words if word not in said]


def constraints(prompts: Iterable[str]) -> list[str]:
    """The user's own sentences that an agent should still have after its context is compacted, the oldest first.

    Those that are worded as a limit stay longest. No list knows every wording or language, so the latest short remarks
    are kept too.
    """
    is_marked: dict[str, bool] = {}
    for prompt in prompts:
        is_remark = SHORT_PROMPT < word_count(prompt) <= _LONGEST_REMARK
        for sentence in sentences("\n".join(unpasted_lines(prompt))):
            if (is_question(sentence) and not _POLITE_LIMIT.search(sentence)) or _APPROVED_PLAN.match(sentence):
                continue
            line = one_line(sentence.lstrip("-*• "), _LONGEST_CONSTRAINT)
            if (marked := bool(_LIMITS.search(line) or _POLITE_LIMIT.search(line))) or (is_remark and request_in(line)):
                is_marked.pop(line, None)
                is_marked[line] = marked
    limits = [line for line, marked in is_marked.items() if marked][-_MOST_MARKED:]
    remarks = [line for line, marked in is_marked.items() if not marked][-_MOST_UNMARKED:]
    return [line for line in is_marked if line in limits or line in remarks]
