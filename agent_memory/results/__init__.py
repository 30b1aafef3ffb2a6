"""What operations return: plain dicts. Times are ISO 8601 in UTC, and a `project` is a name, or `None` for global."""

from agent_memory.results.backups import *
from agent_memory.results.browsing import *
from agent_memory.results.consolidation import *
from agent_memory.results.conversations import *
from agent_memory.results.coordination import *
from agent_memory.results.memory import *
from agent_memory.results.notes import *
from agent_memory.results.recall import *
from agent_memory.results.repositories import *
from agent_memory.results.service import *
from agent_memory.results.steering import *
from agent_memory.results.team import *
from agent_memory.results.transfer import *
from agent_memory.results.working import *
