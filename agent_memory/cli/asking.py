"""Asking before something that cannot be taken back."""

import click

yes = click.option("--yes", is_flag=True, help="Do not ask.")


def ask(answered: bool, question: str) -> None:
    try:
        if answered or click.confirm(question, err=True):
            return
    except click.Abort:
        click.echo(err=True)
    raise click.ClickException("Nothing was changed. To go ahead without being asked, give --yes.")
