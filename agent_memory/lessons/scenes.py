from agent_memory.lessons.evidence.scenes import Medium  # noqa: F401
