"""Inboxes and outboxes."""
