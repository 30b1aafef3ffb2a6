"""`python -m agent_memory.service`: the process around the orchestrator.

With no option it runs in the foreground. With `--detach` it goes into the background, and the command ends once it is
ready. With `--child` it prints `ready`, and stops when its standard input closes. With `--reduce-hook-input` it starts
no service, and only does the work of `control.reduce_hook_input`.
"""

import gc
import importlib.util
import os
import resource
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from agent_memory import config
from agent_memory.errors import AtlasError, Conflict, InvalidInput
from agent_memory.platform import heap

BAD_SETTING = 78  # the unit does not restart on this status


def main(options: list[str]) -> int:
    os.umask(0o077)
    try:
        settings = config.load()
    except InvalidInput as error:
        print(error, file=sys.stderr)
        return BAD_SETTING
    if "--reduce-hook-input" in options:
        return _reduce_hook_input(settings)
    os.chdir("/")
    with suppress(ValueError, OSError):  # so that clients that stall cannot use up the descriptors
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65_536), most))
    heap.use_one_arena()
    if settings.cortex_root:
        _load_cortexdb(settings.cortex_root)
    if "--detach" in options:
        return _serve(settings, _detach(), foreground=False, child=False)
    if "--child" in options:
        return _serve(settings, _announce, foreground=False, child=True)
    return _serve(settings, lambda: None, foreground=True, child=False)


def _serve(settings: config.Settings, ready: Callable[[], None], *, foreground: bool, child: bool) -> int:
    gc.disable()  # what is imported stays for good, so no collection need ever look at it
    import asyncio
    import logging

    from agent_memory.client import control

    # Only now, since AGENT_CORTEX_ROOT decides which cortexdb these import.
    from agent_memory.service import logs
    from agent_memory.service.orchestrator import Orchestrator
    from agent_memory.service.store_guard import holding_store
    from cortexdb import CortexError

    gc.freeze()
    gc.enable()

    async def run() -> None:
        orchestrator = Orchestrator(settings)
        loop = asyncio.get_running_loop()
        for ending in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            loop.add_signal_handler(ending, orchestrator.stopping.set)

        def on_stdin_closed() -> None:
            loop.remove_reader(0)
            orchestrator.stopping.set()

        if child:
            loop.add_reader(0, on_stdin_closed)
        await orchestrator.run(ready)

    try:
        with holding_store(settings):
            logs.start(settings.log_file, to_stderr=foreground)
            try:
                asyncio.run(run())
            except Exception as error:
                explained = isinstance(error, AtlasError | CortexError | OSError)
                logging.getLogger("orchestrator").critical("cannot run: %s", error, exc_info=not explained)
                if not foreground:
                    print(error, file=sys.stderr)
                return 1
    except Conflict as error:
        print(error, file=sys.stderr)
        return 1 if foreground else control.ALREADY_RUNNING
    except OSError as error:
        print(
            f"{error}. Check the free space and permissions of AGENT_CORTEX_DIR and AGENT_MEMORY_DIR.", file=sys.stderr
        )
        return 1
    return 0


def _reduce_hook_input(settings: config.Settings) -> int:
    import json

    from agent_memory.hooks.hook_input import for_spool
    from agent_memory.hooks.offline import last_withheld

    kept = for_spool(json.load(sys.stdin), settings.exclude, withheld_before=lambda id: last_withheld(settings, id))
    json.dump(kept, sys.stdout)
    return 0


def _load_cortexdb(package: Path) -> None:
    spec = importlib.util.spec_from_file_location("cortexdb", package / "__init__.py")
    assert spec is not None
    assert spec.loader is not None
    sys.modules["cortexdb"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["cortexdb"])


def _detach() -> Callable[[], None]:
    """Fork. The parent waits for the child to be ready or to fail, so that whoever started it hears which."""
    reading, writing = os.pipe()
    if pid := os.fork():
        os.close(writing)
        os._exit(0 if os.read(reading, 1) else os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) or 1)
    os.close(reading)
    os.setsid()

    def ready() -> None:
        _detach_output()
        with suppress(BrokenPipeError):  # it gave up waiting
            os.write(writing, b".")
        os.close(writing)

    return ready


def _announce() -> None:
    print("ready", flush=True)
    _detach_output()


def _detach_output() -> None:
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 1)
        os.dup2(nowhere.fileno(), 2)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
