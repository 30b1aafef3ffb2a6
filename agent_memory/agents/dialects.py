"""The agent clients that Atlas knows, by the name that their hooks give. To add one, list its `Dialect` here."""

from pathlib import Path

from agent_memory.agents import claude_code, codex, cursor, gemini
from agent_memory.config import Settings

DIALECTS = {
    dialect.name: dialect
    for dialect in (
        claude_code.CLAUDE_CODE,
        gemini.GEMINI,
        codex.CODEX,
        cursor.CURSOR,
    )
}
TRANSCRIPTS = {name: dialect.transcripts for name, dialect in DIALECTS.items() if dialect.transcripts}


def past_transcripts(settings: Settings) -> list[Path]:
    """The files in which the user's clients keep their conversations."""
    return [file for each in TRANSCRIPTS.values() for file in each.find(settings.home, settings.environ)]
