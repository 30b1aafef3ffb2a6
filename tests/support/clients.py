"""Conversations that send each client's own payloads through the real hook process."""

import copy
import json
import os
import subprocess
import sys
import uuid
from pathlib import Path

import agent_memory


def hook_command(timeout=None):
    root = str(Path(agent_memory.__file__).parent.parent)
    code = f"import sys; sys.path.append({root!r}); from agent_memory import hook\n"
    if timeout:
        code += f"hook._TIMEOUT = hook._TIMEOUT_AT_START = hook._TIMEOUT_IF_OVERSIZED = {timeout}\n"
        code += f"hook._TIMEOUT_IF_NO_SPOOL = {timeout}\n"
    return [sys.executable, "-I", "-S", "-c", f"{code}hook.main(sys.argv[1:], {sys.executable!r})"]


# A busy machine must not make an answer late, so only the tests of a slow service use the hook's real timeouts.
HOOK = hook_command(timeout=20)
HOOK_WITH_REAL_TIMEOUTS = hook_command()

# Stands where the client's process would: it runs each command that it is given as its child.
_HOST = """
import json, subprocess, sys
for line in sys.stdin:
    command, text = json.loads(line)
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    print(json.dumps([done.returncode, done.stdout, done.stderr]), flush=True)
"""


def told(answer):
    """Whatever of an answer reaches the model as context."""
    if answer.get("decision") == "deny":
        return answer["reason"]
    return answer.get("additional_context") or answer.get("hookSpecificOutput", {}).get("additionalContext", "")


def stopped(answer):
    if answer.get("permission") == "deny":
        return answer["agent_message"]
    return answer["reason"] if answer.get("decision") == "block" else ""


class Conversation:
    client = "claude-code"
    hook = HOOK
    names = {}  # noqa: RUF012
    shell, writer, asker = "Bash", "Write", "AskUserQuestion"

    def __init__(self, folder, arguments=(), **environ):
        self.folder, self.id, self.calls = folder, str(uuid.uuid4()), 0
        self.transcript = Path(os.environ["TMPDIR"], f"{self.id}.jsonl")
        self.extra = {}
        self.process = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _HOST, *arguments],
            cwd=folder,
            env={**os.environ, **environ},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def beside(self, id=None):
        """Another conversation in the same process."""
        other = copy.copy(self)
        other.id, other.extra = id or str(uuid.uuid4()), {}
        other.transcript = self.transcript.with_stem(other.id)
        return other

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def child(self, command, text=""):
        print(json.dumps([command, text]), file=self.process.stdin, flush=True)
        status, output, errors = json.loads(self.process.stdout.readline())
        assert (status, errors) == (0, "")
        return json.loads(output)

    def cli(self, *arguments):
        return self.child([sys.executable, "-P", "-m", "agent_memory", *arguments, "--json"])

    def send(self, event, **fields):
        common = {"session_id": self.id, "transcript_path": str(self.transcript), "cwd": str(self.folder)}
        payload = {**common, "hook_event_name": self.names.get(event, event), **self.extra, **fields}
        return self.child([*self.hook, self.client], json.dumps(payload))

    def log(self, *rows):
        with self.transcript.open("a") as file:
            file.writelines(json.dumps(row) + "\n" for row in rows)

    def begin(self, prompt="Look into the widget", source="startup"):
        return told(self.send("SessionStart", source=source)) + self.prompt(prompt)

    def prompt(self, text):
        return told(self.send("UserPromptSubmit", prompt=text))

    def finish(self, message="Done."):
        assert self.send("Stop", last_assistant_message=message, prompt_response=message) == {}

    def run(self, command, output="", failed=False):
        """What it is told, or "STOPPED" and why."""
        return self.use(self.shell, {"command": command}, output, failed)

    def write(self, path, content="x"):
        return self.use(self.writer, {"file_path": str(self.folder / path), "content": content}, "written", False)

    def use(self, tool, arguments, output, failed):
        self.calls += 1
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"call{self.calls}"}
        before = self.send("PreToolUse", **call)
        return (
            f"STOPPED {stopped(before)}" if stopped(before) else told(before) + told(self.after(call, output, failed))
        )

    def after(self, call, output, failed):
        if failed:
            return self.send("PostToolUseFailure", **call, error=f"Exit code 1\n{output}")
        return self.send("PostToolUse", **call, tool_response={"stdout": output, "stderr": ""})

    def asks_permission(self, command):
        return self.send("PermissionRequest", tool_name=self.shell, tool_input={"command": command})

    def asks(self, question):
        return self.send("PreToolUse", tool_name=self.asker, tool_input={"questions": [{"question": question}]})

    def uses_tokens(self, tokens, window):
        self.extra["context_window"] = {"context_window_size": window}
        usage = {"input_tokens": 10, "cache_read_input_tokens": tokens - 10}
        self.log({"type": "assistant", "sessionId": self.id, "message": {"content": [], "usage": usage}})

    def compact(self):
        assert self.send("PreCompact", trigger="auto") == {}
        return told(self.send("SessionStart", source="compact"))


class Codex(Conversation):
    client = "codex"
    asker = "request_user_input"

    def write(self, path, content="x"):
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n+{content}\n*** End Patch\n"
        return self.use("apply_patch", {"command": patch}, "Success.", False)

    def after(self, call, output, failed):
        item = {"type": "CommandExecution", "id": call["tool_use_id"], "exit_code": int(failed)}
        item |= {"command": ["/bin/bash", "-lc", call["tool_input"]["command"]], "aggregated_output": output}
        self.log({"type": "event_msg", "payload": {"type": "item_completed", "item": item}})
        return self.send("PostToolUse", **call, tool_response=output)

    def uses_tokens(self, tokens, window):
        info = {"last_token_usage": {"total_tokens": tokens}, "model_context_window": window}
        self.log({"type": "event_msg", "payload": {"type": "token_count", "info": info}})


class Gemini(Conversation):
    client = "gemini"
    shell, writer, asker = "run_shell_command", "write_file", "ask_user"
    names = {  # noqa: RUF012
        "UserPromptSubmit": "BeforeAgent",
        "PreToolUse": "BeforeTool",
        "PostToolUse": "AfterTool",
        "Stop": "AfterAgent",
        "PreCompact": "PreCompress",
    }

    def asks_permission(self, command):
        details = {"type": "exec", "command": command}
        return self.send("Notification", notification_type="ToolPermission", message="Allow?", details=details)

    def after(self, call, output, failed):
        status = "Exit Code: 1\n" * failed
        content = (
            f"<untrusted_context>\nOutput: {output}\n{status}Process Group PGID: {self.calls}\n</untrusted_context>"
        )
        return self.send("PostToolUse", **call, tool_response={"llmContent": content})

    def uses_tokens(self, tokens, window):
        self.log({"id": "m", "type": "gemini", "content": "", "tokens": {"input": tokens}, "model": "gemini-2.5-pro"})

    def compact(self):
        assert self.send("PreCompact", trigger="auto") == {}
        summary = {"id": "s", "type": "user", "content": [{"text": "<summary/>"}]}
        self.log(
            summary, {"id": "c", "type": "gemini", "content": [{"text": "Got it."}]}, {"$patch": {"removeIds": ["m"]}}
        )
        return self.run("ls")


class Cursor(Conversation):
    client = "cursor"
    shell = "Shell"

    def send(self, event, **fields):
        name = {"UserPromptSubmit": "beforeSubmitPrompt"}.get(event, event[0].lower() + event[1:])
        common = {"conversation_id": self.id, "workspace_roots": [str(self.folder)], "cursor_version": "2"}
        return self.child([*self.hook, self.client], json.dumps({**common, "hook_event_name": name, **fields}))

    def after(self, call, output, failed):
        if failed:
            return self.send("PostToolUseFailure", **call, error_message=output)
        return self.send("PostToolUse", **call, tool_output=output)

    def finish(self, message="Done."):
        self.send("AfterAgentResponse", text=message)
        self.send("Stop")

    def compact(self):
        assert self.send("PreCompact", context_tokens=1) == {}
        return self.run("ls")


CLIENTS = {kind.client: kind for kind in (Conversation, Codex, Gemini, Cursor)}
