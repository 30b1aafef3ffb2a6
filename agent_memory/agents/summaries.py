"""The summary that a client writes when it compacts a context, without the client's own words around it."""

from agent_memory.text.patterns import regex

_CLAUDE_PREFACE = "This session is being continued from a previous conversation"
_CLAUDE_ADVICE = regex(
    r"\n+(?:If you need specific details from before compaction|Please continue the conversation from where|"
    r"Continue the conversation from where|The messages after this summary|Recent messages are preserved verbatim)"
)
_CODEX_PREFACE = "Another language model started to solve this problem"
_GEMINI_TAG = regex(r"(?m)^[ \t]*+<(/?)(\w++)>[ \t]*+$")


def compaction_summary(text: str) -> str:
    """It is the same whether a hook or a transcript gave the text. The model's notes before the summary are dropped."""
    if text.startswith(_CLAUDE_PREFACE):
        text = _CLAUDE_ADVICE.split(text.partition("\nSummary:")[2], maxsplit=1)[0]
    elif text.startswith(_CODEX_PREFACE):
        text = text.partition("\n")[2]
    elif "<summary>" in text:
        text = _inside("summary", text)
    elif "<state_snapshot>" in text:
        text = _GEMINI_TAG.sub(lambda tag: "" if tag[1] else f"## {tag[2]}", _inside("state_snapshot", text))
    return text.strip()


def _inside(tag: str, text: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0]
