"""Handing one agent's work, with its claims and tasks, to another."""
