import json

from tests.e2e.clients.base import Client
from tests.e2e.steps import Create, Delegate, Look, Run, Say, Use


class ClaudeCode(Client):
    name = "claude-code"
    program = "claude"

    def set_up(self):
        self.write_json(".claude/settings.json", {"permissions": {"allow": ["Bash", "Write", "Agent", "mcp__atlas"]}})

    def invocation(self, prompt, url, resume):
        variables = {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        return ["--print", prompt, "--permission-mode", "default", *["--continue"] * resume], variables

    def interactive_invocation(self, url):
        state = json.loads((self.home / ".claude.json").read_text())
        state |= {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": ["dummy"], "rejected": []}}
        self.write_json(".claude.json", state | {"projects": {str(self.project): {"hasTrustDialogAccepted": True}}})
        return ["--permission-mode", "default"], self.invocation("", url, False)[1]

    def told(self, request):
        return [request.get("system"), [turn["content"] for turn in request["messages"] if turn["role"] != "assistant"]]

    def offers_tools(self, request):
        return bool(request.get("tools"))

    def wants_summary(self, request):
        return "create a detailed summary" in json.dumps(request["messages"][-2:])

    def reply(self, path, request, step, serial, tokens):
        if isinstance(step, Say):
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step.text}
        else:
            tool, arguments = self._call(step)
            block = {"type": "tool_use", "id": f"toolu_{serial}", "name": tool, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        message = {
            "type": "message",
            "id": f"msg_{serial}",
            "role": "assistant",
            "model": request["model"],
            "content": [],
            "usage": {"input_tokens": tokens, "output_tokens": 0},
        }
        ending = {"stop_reason": "end_turn" if isinstance(step, Say) else "tool_use"}
        return [
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": ending, "usage": {"output_tokens": 10}},
            {"type": "message_stop"},
        ]

    def _call(self, step):
        match step:
            case Run(command):
                return "Bash", {"command": command}
            case Create(path, line):
                return "Write", {"file_path": str(self.project / path), "content": f"{line}\n"}
            case Look(path):
                return "Read", {"file_path": str(self.project / path)}
            case Use(tool, arguments):
                return f"mcp__atlas__{tool}", arguments
            case Delegate(task):
                options = {"description": "Side task", "subagent_type": "general-purpose", "run_in_background": False}
                return "Agent", {"prompt": task, **options}
