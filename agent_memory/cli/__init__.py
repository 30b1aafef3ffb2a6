"""The command line, thin over `MemoryAPI`."""

import gc
import io
import os
import sys


def main() -> None:
    if sys.argv[1:2] == ["hook"] and "--help" not in sys.argv:  # it runs on every tool call, and cannot wait for click
        from agent_memory import hook

        hook.main(sys.argv[2:])
    if sys.argv[1:] == ["mcp"]:  # every conversation keeps one running, so it must stay small
        from agent_memory.mcp import relay

        relay.main()
        return
    os.umask(0o077)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    # Imports make no garbage, yet collecting during them, and again at exit, is a tenth of a short command's time.
    gc.disable()
    from agent_memory.cli.root import cli

    gc.freeze()
    gc.enable()
    try:
        cli(prog_name="agent-memory")
    finally:
        gc.freeze()
