"""mypy holds each handler to its operation's declaration."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parent.parent.parent
HANDLERS = """
from agent_memory.client.operations import Operations
from agent_memory.hub.caller import Caller
from agent_memory.hub.daemon import serve

async def right(caller: Caller, slug: str) -> str: return slug
async def other_name(caller: Caller, name: str) -> str: return name
async def other_type(caller: Caller, slug: int) -> str: return ""
async def one_too_few(caller: Caller) -> str: return ""
async def one_too_many(caller: Caller, slug: str, limit: int) -> str: return slug
async def other_result(caller: Caller, slug: str) -> int: return 1
def not_async(caller: Caller, slug: str) -> str: return slug
"""


def test_a_handler_that_does_not_fit_its_declaration_is_a_type_error(home):
    pytest.importorskip("mypy")
    names = re.findall(r"def (\w+)", HANDLERS)
    lines = [*HANDLERS.splitlines(), *(f"serve(Operations.get_warm, {name})" for name in names)]
    (home / "wiring.py").write_text("\n".join(lines))
    done = subprocess.run([sys.executable, "-m", "mypy", home / "wiring.py"], cwd=ROOT, capture_output=True, text=True)
    refused = [lines[int(number) - 1] for number in re.findall(r"wiring.py:(\d+): error", done.stdout)]
    assert refused == [f"serve(Operations.get_warm, {name})" for name in names if name != "right"]
