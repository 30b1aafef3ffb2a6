"""Encrypted backups of a store, and the ways to get a store back.

The user's commands are `backup`, `restore` and `purge`. The service runs `recovery` as it starts, and `rescue` when
files vanish under it. Only `scheduler` needs a running service: the rest works on files.
"""
