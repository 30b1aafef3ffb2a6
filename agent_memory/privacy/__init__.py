"""Keeping things out of memory, and taking them out again."""
