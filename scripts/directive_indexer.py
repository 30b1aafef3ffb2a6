"""Indexes the directive files again: directive_indexer.py --reindex"""

import os
import sys

PYTHON = "@PYTHON@"

if __name__ == "__main__":
    os.execv(PYTHON, [PYTHON, "-P", "-m", "agent_memory", "directive-indexer", *sys.argv[1:]])
