from agent_memory.lessons.evidence.clues import Clues  # noqa: F401
