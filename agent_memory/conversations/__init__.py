"""Conversations: which agent each one is, its journal and summary, and its loops and context pressure."""
