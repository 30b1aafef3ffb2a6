"""Agents working together: presence, claims, tasks, messages, events and handoff."""
