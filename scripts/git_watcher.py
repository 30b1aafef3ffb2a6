"""Atlas's watched repositories: git_watcher.py --status | --watch PATH | --unwatch PATH"""

import os
import sys

PYTHON = "@PYTHON@"

if __name__ == "__main__":
    os.execv(PYTHON, [PYTHON, "-P", "-m", "agent_memory", "git-watcher", *sys.argv[1:]])
