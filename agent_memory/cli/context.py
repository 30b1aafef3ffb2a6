"""What every command shares: its options, wherever on the line they were given, its API, and asking first."""

import os
from typing import Any

import click

from agent_memory.cli import suggestions
from agent_memory.client.api import MemoryAPI
from agent_memory.errors import AtlasError

_TIMEOUT = 60.0  # longer than a program's, since a person can press Ctrl-C
_HINT_TIMEOUT = 1.0


class Command(click.Command):
    """A command that reports. Its callback does not get the shared options; it calls `api` and `wants_json`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for option in (["--agent"], ["--project"], ["--new-project"]):
            self.params.append(click.Option(option, hidden=True, expose_value=False, callback=_keep))
        json = click.Option(["--json", "as_json"], is_flag=True, expose_value=False, callback=_keep, help="Print JSON.")
        self.params.append(json)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # "--force is never safe" is a sentence, not an option.
        ctx.ignore_unknown_options = any(arg.startswith("-") and " " in arg.partition("=")[0] for arg in args)
        try:
            if "--" not in args and not ctx.resilient_parsing:
                suggestions.refuse_subcommand_as_text(_path(ctx), self._words(ctx, args))
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            raise click.UsageError(
                f"{error.format_message()} If it is part of your text, put -- before the text.", ctx
            ) from None

    def _words(self, ctx: click.Context, args: list[str]) -> list[str]:
        """The arguments without the options, even if some are missing."""
        values, extra, _ = self.make_parser(ctx).parse_args(list(args))
        given = (values.get(str(param.name)) for param in self.params if isinstance(param, click.Argument))
        words = (word for value in given for word in (value if isinstance(value, tuple) else [value]))
        return [*(word for word in words if isinstance(word, str)), *extra]


class Group(click.Group):
    command_class = Command
    group_class = type

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        is_unknown = not args[0].startswith("-") and not self.get_command(ctx, args[0])
        if is_unknown and not ctx.resilient_parsing:
            raise suggestions.no_such_command(ctx, self, args[0])
        return super().resolve_command(ctx, args)


def api() -> MemoryAPI:
    ctx = click.get_current_context()
    project = named_project()
    # Nobody would hear that a spooled write was refused.
    is_checked = not (_shared("new_project") or ctx.params.get("spool"))
    made = ctx.with_resource(MemoryAPI(_shared("agent"), project, timeout=_TIMEOUT, refuse_typos=is_checked))
    if project and _is_name(project) and is_checked and not ctx.meta.get("project_checked"):
        ctx.meta["project_checked"] = True
        _point_out_typo(project)
    return made


def named_project() -> str | None:
    project: str | None = _shared("new_project") or _shared("project")
    return project


def wants_json() -> bool:
    return bool(_shared("as_json"))


def _is_name(project: str) -> bool:
    return project != "global" and "/" not in project and not os.path.isdir(project)


def _path(ctx: click.Context) -> str:
    """Such as "task push"."""
    return f"{_path(ctx.parent)} {ctx.info_name}".strip() if ctx.parent else ""


def _point_out_typo(project: str) -> None:
    """Only a hint, since the command may need no service. The service refuses a write whose name is very close."""
    from agent_memory.text import names

    try:
        with MemoryAPI(project="global", timeout=_HINT_TIMEOUT, autostart=False) as everywhere:
            projects = everywhere.list_projects()
    except AtlasError:
        return
    known = ["global", *(each["name"] for each in projects)]
    former = [alias.removeprefix("name:") for each in projects for alias in each["aliases"]]
    if not names.find(project, known + former) and (hint := names.did_you_mean(project, known)):
        click.echo(f"No project is called {project} yet.{hint}", err=True)


def _keep(ctx: click.Context, option: click.Parameter, value: object) -> None:
    if value:
        ctx.find_root().params[str(option.name)] = value


def _shared(name: str) -> Any:
    return click.get_current_context().find_root().params.get(name)


yes_option = click.option("--yes", is_flag=True, help="Do not ask.")


def confirm(answered: bool, question: str) -> None:
    """Ask before something that cannot be taken back, unless --yes has answered."""
    try:
        if answered or click.confirm(question, err=True):
            return
    except click.Abort:
        click.echo(err=True)
    raise click.ClickException("Nothing was changed. To go ahead without being asked, give --yes.")
