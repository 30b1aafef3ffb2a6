"""Where a task runs."""

import os
import subprocess

from agent_memory.client.operations.service import Project
from agent_memory.client.operations.tasks import HANDOFF_FROM, WORK_TREE, Task
from agent_memory.errors import NotFound
from agent_memory.platform.paths import as_text, on_disk


def folder_for(task: Task, project: Project | None, start: str) -> str:
    """`start` is where the worker was started, which may be another clone or worktree than the project's first."""
    if project is None:
        return _checkout(start)[0] or start
    last_line = task["body"].rpartition("\n")[2]
    is_handoff = task["title"].startswith(HANDOFF_FROM) and last_line.startswith(WORK_TREE) and not task["member"]
    for folder in [on_disk(last_line.removeprefix(WORK_TREE)), start] if is_handoff else [start]:
        top, git_dir = _checkout(folder)
        if top and as_text(f"git:{git_dir}") in project["aliases"]:
            return top
    if project["root"] and os.path.isdir(root := on_disk(project["root"])):
        return root
    gone = f" ({project['root']} is gone)" if project["root"] else ""
    raise NotFound(
        f"The project {project['name']} has no folder on this machine{gone}. Start the worker in a clone of it, "
        f"and run `agent-memory task retry {task['id']}`."
    )


def _checkout(folder: str) -> tuple[str, str]:
    """The top of the work tree around a folder, and the git folder that it shares; both empty outside one."""
    command = ["git", "rev-parse", "--show-toplevel", "--git-common-dir"]
    environ = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        answer = subprocess.run(command, cwd=folder, env=environ, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return "", ""
    top, _, git_dir = os.fsdecode(answer).removesuffix("\n").partition("\n")
    return top, os.path.realpath(os.path.join(folder, git_dir))
