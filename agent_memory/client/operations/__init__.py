"""Every operation, declared once.

From each declaration come the method of `MemoryAPI` and of `AsyncMemoryAPI`, the service's checks, the CLI's command
and the reference. To add one:

1. Declare it with `@served_by`, beside its result, in the file for its feature.
2. Write its handler in that feature's package.
3. Add `serve(Operations.name, handler)` to the routes in `daemons/DAEMON.py`.
"""

from agent_memory.client.operations.consolidation import ConsolidationOperations
from agent_memory.client.operations.conversations import ConversationOperations
from agent_memory.client.operations.coordination import CoordinationOperations
from agent_memory.client.operations.declaration import OPERATIONS, Operation
from agent_memory.client.operations.memory import MemoryOperations
from agent_memory.client.operations.notes import NoteOperations
from agent_memory.client.operations.recall import RecallOperations
from agent_memory.client.operations.repository import RepositoryOperations
from agent_memory.client.operations.service import ServiceOperations
from agent_memory.client.operations.tasks import TaskOperations
from agent_memory.client.operations.team import TeamOperations
from agent_memory.client.operations.transfer import TransferOperations

__all__ = ["OPERATIONS", "Operation", "Operations"]


class Operations(
    ServiceOperations,
    RepositoryOperations,
    MemoryOperations,
    RecallOperations,
    ConsolidationOperations,
    ConversationOperations,
    NoteOperations,
    CoordinationOperations,
    TaskOperations,
    TransferOperations,
    TeamOperations,
):
    """The reference lists them in this order."""
