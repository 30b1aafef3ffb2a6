import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.e2e.model import Model

PATIENCE = 90  # seconds; it only ends a test that has failed


class Client:
    """A real client in the test's HOME. A subclass knows its command line and its model's wire format."""

    name: str  # as `agent-memory connect` knows it
    program: str
    ready = "shortcuts"  # drawn when its terminal takes a prompt

    def __init__(self, home, project):
        self.home = home
        self.project = project
        self.executable = Path(os.environ["ATLAS_TEST_CLIENTS"], self.program)

    def set_up(self):
        """Write the settings that a user had before Atlas came."""

    def approve(self):
        """Record what a user would approve in the client's dialogs."""

    def environment(self):
        """Codex hands MCP servers little but HOME, so nothing else may say where Atlas is."""
        folders = [Path(sys.executable).parent, Path(shutil.which("node")).parent, os.defpath]
        return {
            "HOME": str(self.home),
            "TMPDIR": os.environ["TMPDIR"],
            "PATH": os.pathsep.join(map(str, folders)),
            "LANG": "C.UTF-8",
        }

    def converse(self, prompt, *script, resume=False):
        """Run one headless turn, in a new conversation or the last one, and give its model."""
        with Model(self, prompt, script) as model, tempfile.TemporaryFile("w+") as output:
            arguments, variables = self.invocation(prompt, model.url, resume)
            with self.running(arguments, variables, stdin=subprocess.DEVNULL, stdout=output, stderr=output) as process:
                status = process.wait(PATIENCE)
            output.seek(0)
            model.printed = output.read()
        if model.faults:
            raise model.faults[0]
        assert status == 0, model.printed
        assert not model.script, model.printed
        return model

    @contextlib.contextmanager
    def running(self, arguments, variables, **streams):
        environment = self.environment() | variables
        command = [self.executable, *arguments]
        with subprocess.Popen(command, cwd=self.project, env=environment, start_new_session=True, **streams) as process:
            try:
                yield process
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def write_json(self, name, document):
        (self.home / name).parent.mkdir(exist_ok=True)
        (self.home / name).write_text(json.dumps(document))
