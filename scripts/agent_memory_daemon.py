"""Runs the Atlas service in the foreground."""

import os
import sys

PYTHON = "@PYTHON@"

if __name__ == "__main__":
    os.execv(PYTHON, [PYTHON, "-P", "-m", "agent_memory", "serve", *sys.argv[1:]])
