"""The `daat-locus` command."""

from typing import Annotated

import typer

from daat_locus.cli import backup, config, conversations, daemon, doctor, model, talk, telegram

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
app.add_typer(daemon.app, name="daemon")
app.add_typer(config.app, name="config")
app.add_typer(model.app, name="model")
app.add_typer(telegram.app, name="telegram")
for command in (
    talk.send,
    talk.chat,
    conversations.conversations,
    conversations.approvals,
    conversations.approve,
    conversations.deny,
    daemon.status,
    doctor.doctor,
    backup.backup,
    backup.restore,
    config.config_schema,
):
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("daat-locus"))
        raise typer.Exit


@app.callback()
def root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show it.")] = False,
) -> None:
    """A self-hosted agent daemon for small local models."""
