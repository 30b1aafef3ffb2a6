"""The agent clients that Atlas knows, by the name that their hooks give. To add one, list its `Dialect` here."""

from agent_memory.agents import claude_code, codex, cursor, gemini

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
