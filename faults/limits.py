"""Input at, just past and far past each stated limit, against a real service whose memory is capped."""

import json
import re
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain

from agent_memory import AtlasError, InvalidInput, MemoryAPI, NotFound
from agent_memory.config import Settings
from benchmarks.harness import medians, resident_megabytes
from faults import limit_cases
from faults.harness import PATIENCE, Trial, eventually, require
from faults.limit_cases import MIB, Limit
from faults.service import Service, throwaway

MEMORY_CAP = 1024 * MIB  # RLIMIT_DATA, which counts the threads' stacks too

_LONGEST_TEXT = 64_000
# Repeated, each opens something that a pattern for secrets, lessons, commands or Markdown then never sees closed.
_OPENINGS = (
    *("a", " ", "\n", "`", "'", "\\", "(", "[[", "{a,", "*a", "**/", "# a\n", "> ", "<!--", "<private>", "$(", "```\n"),
    *("a: ", "://a:", "password=", "curl -u ", "eyJaaaaaaaa.", "-----BEGIN PRIVATE KEY-----", "never run `a` ", "a | "),
)


class _Tally:
    def __init__(self, api: MemoryAPI) -> None:
        self.api = api
        self.faults: list[str] = []
        self.refusals: list[tuple[float, str]] = []  # the seconds of each that is one round trip
        self.awkward: list[tuple[float, str]] = []  # and of each awkward text, over those of prose

    def at(self, limit: Limit) -> None:
        self.accepted(f"{limit.what} at its limit", partial(limit.attempt, limit.most))

    def past(self, limit: Limit) -> None:
        for size in (limit.most + 1, limit.far):
            what, began = f"{limit.what} at {size:,}", time.perf_counter()
            try:
                limit.attempt(size)
                self.faults.append(f"{what} was accepted")
            except (AtlasError, OSError) as error:
                if not isinstance(error, InvalidInput) or not re.search(limit.named, str(error)):
                    self.faults.append(f"{what} did not name its limit: {error!r:.300}")
                elif limit.at_once:
                    self.refusals.append((time.perf_counter() - began, what))

    def awkward_texts(self, openings: list[str]) -> None:
        api = self.api
        calls: dict[str, Callable[[str], object]] = {
            "remember": api.remember,
            "lesson": api.lesson,
            "lessons_for": lambda text: api.lessons_for(command=text, content=text, error=text),
            "recall": api.recall,
            "write_knowledge": lambda text: api.write_knowledge("awkward", text),
        }
        for name, call in calls.items():
            plain = self.accepted(f"{name} of prose", partial(call, limit_cases.prose(_LONGEST_TEXT)))
            for opening in openings:
                what, text = f"{name} of {opening!r}", f"x {opening * _LONGEST_TEXT}"[: _LONGEST_TEXT - 1] + "!"
                self.awkward.append((self.accepted(what, partial(call, text)) / plain, what))

    def accepted(self, what: str, call: Callable[[], object]) -> float:
        began = time.perf_counter()
        try:
            call()
        except (AtlasError, OSError) as error:
            self.faults.append(f"{what} failed: {error!r:.300}")
        return time.perf_counter() - began


def run(trial: Trial) -> str:
    with throwaway() as service, service.api(timeout=5 * PATIENCE) as api:
        resource.prlimit(service.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        (ordinary,) = medians(lambda: api.remember("The cache is warmed after each deploy."), rounds=50)
        tally, declared = _Tally(api), list(limit_cases.every_argument(api))
        for limit in declared:
            tally.past(limit)
        tally.awkward_texts(trial.chance.sample(_OPENINGS, trial.size(short=5, full=len(_OPENINGS))))
        with _stated(api, short=trial.short) as stated:
            for limit in stated:
                tally.past(limit)
                if not trial.short or limit.most < 8 * MIB:
                    tally.at(limit)
        if not trial.short:
            tally.accepted("8 MiB of short lines", partial(api.write_knowledge, "lines", "a\n" * 4 * MIB))
            tally.accepted("reading them", partial(api.read_knowledge, "lines"))
        for size in trial.size(short=[MIB + 1], full=[MIB + 1, 64 * MIB]):
            _oversized_hook(service, size)

        require(not tally.faults, "; ".join(tally.faults))
        kept = api.remember("The service outlasted the zebra.")
        require(kept["id"] in [memory["id"] for memory in api.recall("zebra")], "a new memory is not found")
        require(api.status()["pid"] == service.pid, "another service answers")
        require(set(api.ping().values()) == {"running"}, f"the daemons are {api.ping()}")
        errors = re.findall(r".* (?:ERROR|CRITICAL) .*", service.settings.log_file.read_text())
        require(not errors, f"the log has {errors[:3]}")
        peak = resident_megabytes(service.pid, "VmHWM")

    (seconds, refusal), (ratio, text) = max(tally.refusals), max(tally.awkward)
    return (
        f"{len(stated)} stated limits, {len(declared)} declared arguments and {len(tally.awkward)} awkward texts; "
        f"slowest refusal {seconds / ordinary:,.0f} times a remember ({refusal}); "
        f"slowest text {ratio:,.0f} times prose ({text}); peak {peak:,.0f} MB under a cap of {MEMORY_CAP // MIB:,} MiB"
    )


def _oversized_hook(service: Service, size: int) -> None:
    session, settings = f"hook{size}", service.settings
    payload = {"hook_event_name": "PostToolUseFailure", "session_id": session, "cwd": str(settings.home)}
    head, tail = "Error: the first step failed", "Error: the last step failed"
    error = f"{head}\n{limit_cases.prose(size)}\n{tail}"
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "error": error}
    command = [sys.executable, "-P", "-m", "agent_memory", "hook", "claude-code"]
    given = json.dumps(payload | call).encode()
    subprocess.run(command, input=given, env=settings.environ, capture_output=True, check=True)

    def output() -> str:
        with suppress(NotFound), service.api(project="global") as api:
            return "".join(entry["output"] for entry in api.get_journal(session))
        return ""

    kept = eventually(output, f"a hook of {size:,} characters to be recorded")
    is_trimmed = kept.startswith(head) and kept.endswith(tail) and len(kept) <= _LONGEST_TEXT
    require(is_trimmed, f"a hook of {size:,} characters did not keep just their head and tail")


@contextmanager
def _stated(api: MemoryAPI, *, short: bool) -> Iterator[list[Limit]]:
    calls, home = list(limit_cases.of_calls(api)), api.settings.home
    if short:
        yield calls
        return
    with _dashboard(api.settings) as dashboard:
        others = (limit_cases.of_spool(home), limit_cases.of_commands(api, home), limit_cases.of_files(api, home))
        yield [*calls, dashboard, *chain(*others)]


@contextmanager
def _dashboard(settings: Settings) -> Iterator[Limit]:
    command = [sys.executable, "-P", "-m", "agent_memory", "dashboard", "--port", "0", "--no-browser", "--json"]
    with subprocess.Popen(command, env=settings.environ, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            assert process.stdout
            printed = b""
            for line in process.stdout:
                if (printed := printed + line).rstrip().endswith(b"}"):
                    break
            where = json.loads(printed)
            yield limit_cases.of_dashboard(where["port"], where["token"])
        finally:
            process.terminate()
