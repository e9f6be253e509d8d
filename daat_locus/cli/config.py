import typer

app = typer.Typer()


def config_schema():
    pass
