"""`daat-locus model`: the GGUF files in the cache folder."""

import json
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from daat_locus.cli.daemon import Json
from daat_locus.config.home import Home

if TYPE_CHECKING:
    from daat_locus.engine.model_files import ModelFiles

app = typer.Typer(help="List, pull and remove local models.", no_args_is_help=True)
Revision = Annotated[str, typer.Option(help="A hub branch, tag or commit.")]


def _files() -> ModelFiles:
    from daat_locus.engine.model_files import ModelFiles

    return ModelFiles(Home().create().models)


@app.command("list")
def list_models(as_json: Json = False) -> None:
    """List the pulled models."""
    models = _files().installed()
    rows = (f"{model['spec']}  {model['revision']}  {model['bytes'] / 1e9:.2f} GB" for model in models)
    print(json.dumps(models) if as_json else "\n".join(rows) or "No models. Try `daat-locus model pull OWNER/REPO`.")


@app.command()
def pull(spec: Annotated[str, typer.Argument(help="repo[:file]")], revision: Revision = "main") -> None:
    """Download a GGUF, or convert a Llama-architecture safetensors repo. Prints the file's path."""
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(file=sys.stderr), transient=True) as bar:
        task = bar.add_task(spec, total=None)
        path = _files().pull(
            spec, revision, lambda text, share: bar.update(task, description=text, total=1, completed=share)
        )
    print(path)


@app.command()
def remove(spec: str, revision: Revision = "main") -> None:
    """Delete a pulled model."""
    _files().remove(spec, revision)
