"""What a user's prompt comes to: the work that it asks for, and the limits that it sets."""

from collections.abc import Iterable

from agent_memory.conversations.entries import Entry
from agent_memory.conversations.live import Conversation
from agent_memory.conversations.wording import says_only
from agent_memory.lessons.orders.pastes import unpasted_lines
from agent_memory.lessons.orders.sentences import normalised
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
_CLAUSE_END = regex(r"[,;，、]| [-–—] |\b(?:and|but)\b")
_STEERS = regex(
    r"^(?:(?:ok|okay|also|oh|please|just|for now|you must|you should) )*"
    r"(?:don't|do not|never|always|hold off|from now on|you (?:can|may)|feel free|let's not|can you not"
    r"|(?:i|we) don't want you"
    # These begin a task or a report too, which is longer or has a verb of its own.
    r"|(?:not|no(?= \w)|stop(?= \w+ing)|avoid|skip|leave|keep|only|without|wait|stay|stick|use|be careful)"
    r"(?!.* (?:is|are|was|were|can)\b)(?=(?: \S+){0,5}$))\b"
    r"|^(?:bitte |noch )*(?:nicht|nichts|nie|niemals|keine?n?|nur|du (?:kannst|darfst))\b|^\w+ (?:bitte |noch )+nicht"
    r"|^(?:todavía no|aún no|nunca|não|ne|не|пока не)\b"
    r"|ないで(?:ください|ね)?\W*$|^[先请請暂时]*(?:不要|[别別])|지 ?마\S*$"
)
_GIVES_REASON = regex(r"(?:i|we|it|they|that)(?:'\w+)? (?!need|want (?:an?|you)\b)|because |ich ")
_OF_THE_PROCESS = regex(
    r"\b(?:commit|push|merg|deploy|rebas|amend)\w*(?: (?:it|this|that|anything|yet|now|for|to|main|please))*(?:[,.!]|$)"
    r"|コミット|プッシュ|提交|推送|커밋"
)


def request_in(prompt: str) -> str:
    """The work that it asks for. It is empty for "yes please", "commit this" or a slash command with no more said."""
    if plan := _APPROVED_PLAN.match(prompt):
        return plan[1]
    if command := _SLASH_COMMAND.match(prompt):
        arguments = _ADDRESS.sub("", prompt[command.end() :])
        return prompt[command.end() :] if word_count(arguments) > SHORT_PROMPT else ""
    is_about_process = only_steers(prompt) and _OF_THE_PROCESS.search(prompt.lower())
    return "" if is_about_process or says_only(prompt[:500], _OF_ANY_REQUEST) else prompt


def only_steers(prompt: str) -> bool:
    """Whether it sets or lifts a limit, as "leave the schema alone" does, and asks for no work of its own."""
    if len(prompt) > 2 * _LONGEST_CONSTRAINT:
        return False
    clauses = [part.strip() for each in sentences(prompt) for part in _CLAUSE_END.split(normalised(each))]
    others = [clause for clause in clauses if not _STEERS.search(clause)]
    return others != clauses and all(_GIVES_REASON.match(each) or says_only(each, _OF_ANY_REQUEST) for each in others)


def question_in(closing: str) -> str:
    """The message's last line, if that asks something."""
    last = closing.rstrip().rpartition("\n")[2]
    return last if is_question(last) else ""


def follows_up(request: str, topic: str, closing: str) -> bool:
    """Whether it takes up the topic or what the agent has just said, as opposed to bringing a topic of its own."""
    if only_steers(request) or _is_answer(request, closing):
        return True
    words = _subject(request)
    return bool(closing) and len(_unsaid(words, f"{topic} {closing}")) <= 2 / 3 * len(words)


def take_up_if_new(conversation: Conversation, prompt: Entry, closing: str) -> None:
    """Its work stays what it was through small talk, a limit, and the answer to its own question."""
    request = request_in(prompt.text)
    if request and not (conversation.work and (only_steers(request) or _is_answer(request, closing))):
        conversation.take_up("" if prompt.elsewhere else request, prompt.at)


def _is_answer(request: str, closing: str) -> bool:
    """A request may follow "Anything else?" too, but it brings a subject of its own."""
    question = question_in(closing)
    return bool(question) and len(_unsaid(_subject(request), question)) <= _MOST_NEW_WORDS


def _says_more(sentence: str) -> bool:
    """Than thanks or assent."""
    return bool(request_in(sentence)) or only_steers(sentence)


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
            if (marked := bool(_LIMITS.search(line) or _POLITE_LIMIT.search(line))) or (is_remark and _says_more(line)):
                is_marked.pop(line, None)
                is_marked[line] = marked
    limits = [line for line, marked in is_marked.items() if marked][-_MOST_MARKED:]
    remarks = [line for line, marked in is_marked.items() if not marked][-_MOST_UNMARKED:]
    return [line for line in is_marked if line in limits or line in remarks]
