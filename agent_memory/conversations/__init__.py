"""Conversations: which words their users typed, and which agent each one is."""
