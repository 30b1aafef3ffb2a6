"""Atlas from any Python 3.11 or later: run it as the CLI, or import `MemoryAPI` from it."""

import os
import sys

PYTHON = "@PYTHON@"
PACKAGE = "@PACKAGE@"

if __name__ == "__main__":
    os.execv(PYTHON, [PYTHON, "-P", "-m", "agent_memory", *sys.argv[1:]])

if "agent_memory" not in sys.modules:
    # Only Atlas's own packages are loaded: the rest of its environment must not shadow the importer's.
    from importlib.util import module_from_spec, spec_from_file_location

    for _name in ("cortexdb", "agent_memory"):
        if _name not in sys.modules:
            _spec = spec_from_file_location(_name, os.path.join(os.path.dirname(PACKAGE), _name, "__init__.py"))
            sys.modules[_name] = module_from_spec(_spec)
            _spec.loader.exec_module(sys.modules[_name])
    import agent_memory.client.control

    agent_memory.client.control.python = PYTHON

from agent_memory import AsyncMemoryAPI, AtlasError, Conflict, InvalidInput, MemoryAPI, NotFound, Unavailable

__all__ = ["AsyncMemoryAPI", "AtlasError", "Conflict", "InvalidInput", "MemoryAPI", "NotFound", "Unavailable"]
