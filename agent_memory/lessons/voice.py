from agent_memory.lessons.language.voice import as_orders  # noqa: F401
