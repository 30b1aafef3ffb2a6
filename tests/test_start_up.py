"""What keeps the service and the commands quick to start, held without a clock."""

import json
import subprocess
import sys

from cortexdb import fulltext, redact

PROBE = """
import json, re, sys
compile, patterns = re._compile, []
re._compile = lambda pattern, flags: patterns.append(str(pattern)) or compile(pattern, flags)
__import__(sys.argv[1])
ours = [module for name, module in sys.modules.items() if name.startswith(("agent_memory", "cortexdb"))]
classes = {each for module in ours for each in vars(module).values() if isinstance(each, type)}
dataclasses = [each.__name__ for each in classes if "__dataclass_fields__" in vars(each)]
print(json.dumps({"modules": [*sys.modules], "patterns": patterns, "dataclasses": dataclasses}))
"""


def importing(module):
    return json.loads(subprocess.check_output([sys.executable, "-c", PROBE, module]))


def test_the_service_leaves_what_is_costly_to_its_first_use():
    made = importing("agent_memory.service.orchestrator")
    assert not {"numpy", "yaml", "rich", "click", "tiktoken", "tree_sitter"} & {*made["modules"]}
    assert redact._SURROGATE.pattern in made["patterns"]
    assert not {fulltext._WORD, redact.shapes._TOKEN, redact.randomness._IDENTIFIER} & {*made["patterns"]}
    assert 0 < len(made["dataclasses"]) <= 60, "A NamedTuple takes a fifth of the time to define."


def test_the_context_command_loads_only_the_client():
    made = importing("agent_memory.cli.recall")
    assert not {"asyncio", "sqlite3", "subprocess", "rich", "agent_memory.cli.memory"} & {*made["modules"]}
    assert made["dataclasses"] == []
