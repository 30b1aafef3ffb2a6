"""Passages: what the agent concluded and what the user said, kept as memories that outlast the journal."""
