"""Lessons, and what is learned from conversations.

`engine` stores lessons and says which apply to an action, by their triggers (`agent_memory.triggers`). `fixes` learns
what mended an error, and `orders` what the user said should last.
"""
