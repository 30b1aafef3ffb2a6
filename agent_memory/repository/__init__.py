"""A repository's commits as memories, and what they make stale."""
