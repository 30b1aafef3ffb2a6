"""Recorded conversations, played through the hooks: what Atlas then knows, and how much it said on the way."""
