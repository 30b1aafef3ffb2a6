"""Deferred and recurring tasks."""
