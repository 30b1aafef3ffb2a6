"""The dashboard's command. Its server is imported on use, since every `--help` loads this module."""

import threading
from urllib.parse import urlencode

import click

from agent_memory.cli import context, output

commands = context.Group()


@commands.command()
@click.option("--port", type=click.IntRange(0, 65_535), default=7411, show_default=True, help="0 picks a free one.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.pass_context
def dashboard(ctx: click.Context, port: int, no_browser: bool) -> None:
    """See and steer agents, memories, tasks and messages in a browser.

    It listens on this machine only, until Ctrl-C. The address that it prints holds the token: keep it to yourself.
    """
    import webbrowser

    from agent_memory.dashboard.backend import Backend
    from agent_memory.dashboard.guards import Access
    from agent_memory.dashboard.server import Server, listen

    with listen(port) as listener:
        api = context.api()
        project = api.whoami()["project"]  # which also starts the service
        view = f"&{urlencode({'project': project})}" if project and context.named_project() else ""
        access = Access(listener.getsockname()[1])
        server = Server(Backend(api.agent or api.login, api.settings), access)
        where = {"url": access.url() + view, "port": access.port, "token": access.token}
        click.echo("The Atlas dashboard runs until Ctrl-C, at:", err=True)
        output.report(where, lambda _: output.say(access.url() + view))
        if not no_browser:  # in a thread, since a browser in the terminal returns only when it is closed
            threading.Thread(target=webbrowser.open, args=[access.single_use_url() + view], daemon=True).start()
        server.run([listener])
