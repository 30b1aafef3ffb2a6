"""When a lesson applies, and what can be learned from a conversation. Pure functions, with no model."""
