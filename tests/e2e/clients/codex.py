import json
from subprocess import DEVNULL, PIPE

from tests.e2e.clients.base import Client
from tests.e2e.steps import Create, Delegate, Look, Run, Say, Use

_SETTINGS = """\
model_provider = "scripted"
mcp_optional_startup_grace_ms = 60000  # the script reaches its first tool sooner than any real model

[model_providers.scripted]
name = "scripted"
base_url = "http://127.0.0.1/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"

[analytics]
enabled = false

[features]
apps = false
plugins = false
"""


class Codex(Client):
    """With its default model, which calls tools from JavaScript."""

    name = "codex"
    program = "codex"

    def set_up(self):
        (self.home / ".codex").mkdir()
        (self.home / ".codex/config.toml").write_text(_SETTINGS)

    def approve(self):
        """As `/hooks` does. The MCP tools get no approval: their annotations must be enough."""
        hooks = self._hooks()
        with (self.home / ".codex/config.toml").open("a") as settings:
            for hook in hooks:
                assert hook["trustStatus"] == "untrusted", "only the user may approve a hook"
                settings.write(f'\n[hooks.state.{json.dumps(hook["key"])}]\ntrusted_hash = "{hook["currentHash"]}"\n')

    def use_interactively(self, url):
        """In the settings, since a terminal that is given options does not use the shared daemon."""
        settings = self.home / ".codex/config.toml"
        own = settings.read_text().replace("http://127.0.0.1/v1", f"{url}/v1")
        trust = f'[projects.{json.dumps(str(self.project))}]\ntrust_level = "trusted"\n'
        settings.write_text(f'sandbox_mode = "danger-full-access"\napproval_policy = "never"\n{own}\n{trust}')

    def invocation(self, prompt, url, resume):
        address = f'model_providers.scripted.base_url="{url}/v1"'
        options = ["--sandbox", "danger-full-access", "--config", address]
        return ["exec", *options, *["resume", "--last"] * resume, prompt], {"SCRIPTED_KEY": "dummy"}

    def interactive_invocation(self, url):
        self.use_interactively(url)
        return [], {"SCRIPTED_KEY": "dummy"}

    def told(self, request):
        own = ("additional_tools", "custom_tool_call", "function_call")
        return [item for item in request["input"] if item.get("role") != "assistant" and item.get("type") not in own]

    def offers_tools(self, request):
        wants_title = "Do not answer the request" in json.dumps(request["input"][-1])
        return not wants_title and any(item.get("type") == "additional_tools" for item in request["input"])

    def wants_summary(self, request):
        return "CONTEXT CHECKPOINT" in json.dumps(request["input"][-1])

    def reply(self, path, request, step, serial, tokens):
        usage = {"input_tokens": tokens, "output_tokens": 10, "total_tokens": tokens + 10}
        return [
            {"type": "response.created", "response": {"id": f"resp_{serial}"}},
            {"type": "response.output_item.done", "item": self._item(step, serial)},
            {"type": "response.completed", "response": {"id": f"resp_{serial}", "usage": usage}},
        ]

    def _item(self, step, serial):
        match step:
            case Say(text):
                content = [{"type": "output_text", "text": text}]
                return {"type": "message", "id": f"msg_{serial}", "role": "assistant", "content": content}
            case Delegate(task):
                arguments = json.dumps({"task_name": "side", "message": task, "fork_turns": "none"})
                call = {"namespace": "collaboration", "name": "spawn_agent", "arguments": arguments}
                return {"type": "function_call", "call_id": f"call_{serial}", **call}
            case Run(command):
                tool, argument = "exec_command", {"cmd": command} | ({"workdir": step.folder} if step.folder else {})
            case Create(path, line):
                tool, argument = "apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch\n"
            case Look(path):  # it reads text through the shell
                tool, argument = "view_image", {"path": str(self.project / path)}
            case Use(name, argument):
                tool = f"mcp__atlas__{name}"
        program = f"text(await tools.{tool}({json.dumps(argument)}))"
        return {"type": "custom_tool_call", "call_id": f"call_{serial}", "name": "exec", "input": program}

    def _hooks(self):
        with self.running(["app-server"], {}, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, text=True) as server:

            def ask(method, **params):
                print(json.dumps({"id": method, "method": method, "params": params}), file=server.stdin, flush=True)
                return next(line["result"] for line in map(json.loads, server.stdout) if line.get("id") == method)

            ask("initialize", clientInfo={"name": "atlas-tests", "version": "0"})
            [folder] = ask("hooks/list", cwds=[str(self.project)])["data"]
        return folder["hooks"]
