from agent_memory.lessons.evidence.weights import WEIGHTS  # noqa: F401
