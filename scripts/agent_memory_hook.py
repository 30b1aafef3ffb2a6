"""What agent clients run for each hook: python3 -I -S agent_memory_hook.py CLIENT"""

import sys

PYTHON = "@PYTHON@"
PACKAGE = "@PACKAGE@"

if __name__ == "__main__":
    sys.path.append(PACKAGE.rpartition("/")[0])
    from agent_memory.hook import main

    main(sys.argv[1:], PYTHON)
