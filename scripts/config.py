"""Shows each of Atlas's settings, its value and where it came from."""

import os
import sys

PYTHON = "@PYTHON@"

if __name__ == "__main__":
    os.execv(PYTHON, [PYTHON, "-P", "-m", "agent_memory", "config", *sys.argv[1:]])
