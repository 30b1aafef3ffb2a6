"""Sharing projects with a team, through its Postgres.

Other features use `Team` (what is shared), `TeamServer` (queries), `ChangeFeed` (what has changed) and `Shareable`.
The `team` commands begin in `manager.py`, and the connection is kept by `link.py` and `member_link.py`.
"""
