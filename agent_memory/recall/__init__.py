"""Storing memories, and finding them again."""
