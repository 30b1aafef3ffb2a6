"""Handing one agent's work, with its claims and leased tasks, to another agent or to the queue.

A handoff travels as a task. `operation` finds the agent and where its work stands, `move` pushes the task and moves
the claims, and `handoffs` follows that task until it ends, so that the claims stay with whoever has it.
"""
