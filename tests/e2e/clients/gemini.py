import json

from tests.e2e.clients.base import Client
from tests.e2e.steps import Create, Look, Run, Say, Use


class Gemini(Client):
    name = "gemini"
    program = "gemini"
    ready = "Type your message"

    def set_up(self):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
        }
        self.write_json(".gemini/settings.json", settings)

    def approve(self):
        self.write_json(".gemini/trustedFolders.json", {str(self.project): "TRUST_FOLDER"})

    def invocation(self, prompt, url, resume):
        variables = {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "dummy"}
        return ["--prompt", prompt, "--yolo", "--model", "gemini-2.5-pro", *["--resume", "latest"] * resume], variables

    def interactive_invocation(self, url):
        return ["--yolo", "--model", "gemini-2.5-pro"], self.invocation("", url, False)[1]

    def told(self, request):
        return [request.get("systemInstruction"), [turn for turn in request["contents"] if turn["role"] != "model"]]

    def offers_tools(self, request):
        return bool(request.get("tools"))

    def wants_summary(self, request):
        return not self.offers_tools(request) and "state_snapshot" in json.dumps(request)

    def reply(self, path, request, step, serial, tokens):
        part = {"text": step.text} if isinstance(step, Say) else {"functionCall": self._call(step)}
        document = {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": tokens, "candidatesTokenCount": 10, "totalTokenCount": tokens + 10},
        }
        return [document] if ":streamGenerateContent" in path else document

    def _call(self, step):
        match step:
            case Run(command):
                return {"name": "run_shell_command", "args": {"command": command}}
            case Create(path, line):
                return {"name": "write_file", "args": {"file_path": path, "content": f"{line}\n"}}
            case Look(path):
                return {"name": "read_file", "args": {"file_path": path}}
            case Use(tool, arguments):
                return {"name": f"mcp_atlas_{tool}", "args": arguments}
