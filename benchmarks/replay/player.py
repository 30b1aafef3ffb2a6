"""Stands in for Claude Code: sends a recording's events to a scratch service. No recorded command is run."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agent_memory import MemoryAPI
from benchmarks.figures import BadData
from benchmarks.generated import repository
from benchmarks.harness import api_of, caught_up, service
from benchmarks.replay.recordings import Event, Recording, git

_MAIN = "/repo"
_CHECKOUT = re.compile(r"(?<![-./\w])/repo\d*\b")
_HOOK_TIMEOUT = 60.0  # so long that a busy machine changes no answer
_INVALID_CALL, _REJECTED_CALL, _INTERRUPTED = "<tool_use_error>", "The user doesn't want", "[Request interrupted"


@dataclass(frozen=True, slots=True)
class Answer:
    hook: str
    text: str  # for the agent
    notice: str  # for the user
    stops: bool


@contextmanager
def playing(recording: Recording, model: str) -> Iterator["Player"]:
    with service(model) as first:
        home = first.settings.home
        main = repository(home / _MAIN[1:], 1)
        objects = git(recording.git_folder, "rev-parse", "--path-format=absolute", "--git-path", "objects")
        (main / ".git/objects/info/alternates").write_text(objects)  # its history, without a copy
        with api_of(first.settings, main) as api:
            yield Player(recording, api, home)


class Player:
    def __init__(self, recording: Recording, api: MemoryAPI, home: Path) -> None:
        self.api = api
        self._recording = recording
        self._home = home
        self._checkouts: dict[str, str] = {}  # by session
        for event in recording.events:
            if checkout := _CHECKOUT.match(event.cwd):
                self._checkouts.setdefault(event.session, checkout[0])
        for worktree in sorted(set(self._checkouts.values()) - {_MAIN}):
            git(self._folder(_MAIN), "worktree", "add", "--detach", str(self._folder(worktree)))

    def check_out(self, event: Event) -> None:
        """Give the event's conversation the code of its time, and let Atlas read the commits up to there."""
        history = ("rev-list", "--max-count=1", "--first-parent", f"--until={event.time}", self._recording.commit)
        if commit := git(self._recording.git_folder, *history).strip():
            for checkout in {_MAIN, self._checkouts.get(event.session, _MAIN)}:
                try:
                    git(self._folder(checkout), "reset", "--hard", commit)
                except BadData:  # a clone may lack large files. Git has written the others, but has not moved HEAD.
                    git(self._folder(checkout), "reset", commit)
        self.api.git_watch(str(self._folder(_MAIN)))
        caught_up(self.api)

    def start(self, session: str) -> Answer:
        return self._hook(session, "SessionStart", source="startup")

    def end(self, session: str) -> Answer:
        return self._hook(session, "SessionEnd", reason="other")

    def prompt(self, session: str, text: str) -> Answer:
        return self._hook(session, "UserPromptSubmit", prompt=text)

    def close_turn(self, session: str, text: str) -> Answer:
        return self._hook(session, "Stop", last_assistant_message=text)

    def before_call(self, event: Event, number: int) -> Answer:
        return self._hook(event.session, "PreToolUse", event.cwd, **_call(event, number))

    def play(self, event: Event, number: int) -> list[Answer]:
        """A recording cannot react, so a call that Atlas stops has its recorded outcome all the same."""
        match event.kind:
            case "prompt":
                return [self.prompt(event.session, event.text)]
            case "closing":
                return [self.close_turn(event.session, event.text)]
            case "compact":
                before = self._hook(event.session, "PreCompact", trigger="auto")
                return [before, self._hook(event.session, "SessionStart", source="compact")]
        if event.output.startswith(_INVALID_CALL):  # the client refuses it before any hook runs
            return [self._after_call(event, number)]
        return [self.before_call(event, number), self._after_call(event, number)]

    def _after_call(self, event: Event, number: int) -> Answer:
        call, output = _call(event, number), event.output
        if output.startswith((_INVALID_CALL, _REJECTED_CALL)):
            return self._hook(event.session, "PostToolBatch", event.cwd, tool_calls=[call | {"tool_response": output}])
        if event.ok:
            return self._hook(event.session, "PostToolUse", event.cwd, tool_response={"stdout": output}, **call)
        failure = {"error": output, "is_interrupt": _INTERRUPTED in output}
        return self._hook(event.session, "PostToolUseFailure", event.cwd, **failure, **call)

    def _hook(self, session: str, hook: str, cwd: str = "", /, **fields: Any) -> Answer:
        checkout = self._checkouts.get(session, _MAIN)
        sent = self._moved_home({"hook_event_name": hook, "session_id": session, "cwd": cwd or checkout, **fields})
        deadline, folder = time.monotonic() + _HOOK_TIMEOUT, str(self._folder(checkout))
        printed = json.loads(self.api.answer_hook("claude-code", json.dumps(sent), deadline, folder=folder))
        reply = printed | printed.get("hookSpecificOutput", {})
        text = reply.get("reason") or reply.get("permissionDecisionReason") or reply.get("additionalContext", "")
        stops = reply.get("permissionDecision", reply.get("decision")) in ("deny", "ask", "block")
        return Answer(hook, text, reply.get("systemMessage", ""), stops)

    def _folder(self, checkout: str) -> Path:
        return self._home / checkout[1:]

    def _moved_home(self, value: Any) -> Any:
        """With the scratch folders in place of the recording's checkouts."""
        match value:
            case str():
                return _CHECKOUT.sub(lambda checkout: str(self._folder(checkout[0])), value)
            case list():
                return [self._moved_home(item) for item in value]
            case dict():
                return {name: self._moved_home(item) for name, item in value.items()}
        return value


def _call(event: Event, number: int) -> dict[str, Any]:
    return {"tool_name": event.tool, "tool_input": event.input, "tool_use_id": f"toolu_{number}"}
