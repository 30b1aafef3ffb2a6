"""Tasks and messages."""

from collections import defaultdict
from typing import cast, get_args

from agent_memory.client.api import AsyncMemoryAPI
from agent_memory.client.arguments import TaskStatus
from agent_memory.dashboard.views import PAGE_SIZE, Address, View
from agent_memory.errors import NotFound

_IN_A_COLUMN = 8
_MESSAGES = 100  # that one page of threads is made from


async def tasks(api: AsyncMemoryAPI, here: Address) -> View:
    chosen = cast(TaskStatus | None, here.query.get("status"))
    size, offset = (PAGE_SIZE, here.offset) if chosen else (_IN_A_COLUMN, 0)
    columns = {
        status: await api.task_list(status, limit=size + 1, offset=offset)
        for status in ([chosen] if chosen else get_args(TaskStatus))
    }
    pager = here.pager(len(columns[chosen]) > size) if chosen else None
    return View("tasks.html", {"columns": columns, "size": size, "chosen": chosen, "pager": pager})


async def task(api: AsyncMemoryAPI, here: Address, id: str) -> View:
    return View("task.html", {"task": await api.task_get(id)})


async def threads(api: AsyncMemoryAPI, here: Address) -> View:
    messages = await api.msg_list(_MESSAGES + 1, here.offset)
    by_thread = defaultdict(list)
    for message in messages[:_MESSAGES]:
        by_thread[message["thread"]].append(message)
    pager = here.pager(len(messages) > _MESSAGES, _MESSAGES)
    return View("threads.html", {"threads": by_thread, "agents": await api.coord_who(), "pager": pager})


async def thread(api: AsyncMemoryAPI, here: Address, id: str) -> View:
    messages = await api.msg_list(PAGE_SIZE + 1, here.offset, id)
    if not messages:
        raise NotFound("This thread has no messages; they may have expired.")
    return View("thread.html", {"messages": messages[:PAGE_SIZE][::-1], "pager": here.pager(len(messages) > PAGE_SIZE)})
