from agent_memory.lessons.language.spelling import _spelled_out as spelled_out  # noqa: F401
