"""What install.sh runs, from the checkout and with whichever Python it found."""

import subprocess
import sys

from agent_memory import config
from agent_memory.errors import AtlasError, NotFound
from agent_memory.install import deploy, record, venvs


def main(action: str, checkout: str, *options: str) -> None:
    try:
        settings = config.load()
        if action == "install":
            venvs.install_from(settings, checkout, _say, connect="--no-connect" not in options)
        elif action == "uninstall":
            deploy.uninstall(settings, _say)
        else:
            sys.exit(_verify(settings))
    except (AtlasError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def _verify(settings: config.Settings) -> int:
    installed = record.read(settings)
    if installed is None or not installed.runnable:
        raise NotFound("Atlas is not installed, or its environment is gone. Run `bash install.sh`.")
    # The self-test comes first, since it starts a service that runs on demand.
    statuses = [subprocess.run(installed.command(command)).returncode for command in ("--test-mode", "doctor")]
    return int(any(statuses))


def _say(line: str) -> None:
    print(line, flush=True)
