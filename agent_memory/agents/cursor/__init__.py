"""Cursor, as its documentation describes it."""
