"""Each client's dialect, by the name that its hooks give."""

from agent_memory.agents.claude_code.hooks import CLAUDE_CODE
from agent_memory.agents.codex.hooks import CODEX
from agent_memory.agents.cursor.hooks import CURSOR
from agent_memory.agents.gemini.hooks import GEMINI

DIALECTS = {dialect.name: dialect for dialect in (CLAUDE_CODE, CODEX, GEMINI, CURSOR)}
TRANSCRIPTS = {name: dialect.transcripts for name, dialect in DIALECTS.items() if dialect.transcripts}
