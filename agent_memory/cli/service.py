"""Running the service, and seeing how it is."""

import os
import sys
from typing import Any

import click

from agent_memory import config
from agent_memory.cli import context, output
from agent_memory.cli.expose import expose
from agent_memory.cli.output import fields, say, table
from agent_memory.client import control
from agent_memory.client.api import MemoryAPI

commands = context.Group()


def _states(states: dict[str, str]) -> None:
    table("", daemon=lambda row: row[0], state=lambda row: row[1])(states.items())


def _status(status: dict[str, Any]) -> None:
    fired = [f"{client} {output.local(client)(status['hooks'])}" for client in status["hooks"]]
    fields({**status, "hooks": "\n".join(fired), "problems": "\n".join(status["problems"])})


expose(commands, "ping", "ping", _states, failed=lambda states: set(states.values()) != {"running"})
expose(commands, "status", "status", _status)


@commands.command()
def doctor() -> None:
    """Name what is wrong, and the command that fixes it."""
    from agent_memory.install.doctor import examine

    findings = [finding._asdict() for finding in examine()]
    output.report(findings, table("", check="check", result="level", finding="message"))
    sys.exit(any(finding["level"] == "problem" for finding in findings))


@commands.command("self-test")
def self_test() -> None:
    """Check every daemon through its socket, leaving nothing in your memory. The same as --test-mode."""
    from agent_memory.install.self_test import on_live_service, on_scratch_store, summary

    settings = config.load()
    outcomes = []
    with MemoryAPI(project="global", timeout=60, settings=settings) as api:
        for part in (on_live_service(api), on_scratch_store(settings)):
            for outcome in part:
                outcomes.append(outcome)
                if not context.wants_json():
                    say(str(outcome))
    failed = sum(outcome.error is not None for outcome in outcomes)
    result = {"passed": len(outcomes) - failed, "failed": failed, "checks": [each._asdict() for each in outcomes]}
    output.report(result, lambda _: say(summary(outcomes)))
    sys.exit(bool(failed))


@commands.command("config")
def show_config() -> None:
    """Each setting, its value and where it came from."""
    settings = config.load()
    rows = {
        variable: {"value": settings.text(variable), "origin": origin} for variable, origin in settings.origins.items()
    }
    if rows[config.SECRET]["value"]:
        rows[config.SECRET]["value"] = "(set, and hidden)"
    show = table("", setting=lambda row: row[0], origin=lambda row: row[1]["origin"], value=lambda row: row[1]["value"])
    output.report(rows, lambda _: show(rows.items()))


@commands.command()
def start() -> None:
    """Start the service: through systemd if it has the unit, and otherwise detached."""
    settings = config.load()
    _report_start(settings, control.start(settings))


@commands.command()
def stop() -> None:
    """Stop the service. The next command or API call that needs it starts it again."""
    stopped = control.stop(config.load(only_folders=True))
    output.report({"stopped": stopped}, lambda _: say("Stopped." if stopped else "The service was not running."))


@commands.command()
def restart() -> None:
    """Stop the service and start it again, with the settings as they are now."""
    settings = config.load()
    with control.exclusively(settings):
        control.stop(settings)
        _report_start(settings, control.start_unlocked(settings))


def _report_start(settings: config.Settings, started: bool) -> None:
    result: dict[str, Any] = {"started": started, "pid": control.service_pid(settings)}
    output.report(result, lambda _: say(f"{'Started' if started else 'Already running'} (pid {result['pid']})."))


@commands.command(cls=click.Command)
def serve() -> None:
    """Run the service in the foreground."""
    command = control.service_command()
    os.execve(command[0], command, config.load().for_service())
