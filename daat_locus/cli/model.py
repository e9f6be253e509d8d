"""`daat-locus model`: the GGUF files in the cache folder, and the test of a model."""

import json
import sys
import time
from typing import TYPE_CHECKING, Annotated, Any

import typer

from daat_locus.cli.daemon import Json
from daat_locus.config.home import Home
from daat_locus.core.errors import Problem

if TYPE_CHECKING:
    from daat_locus.engine.model_files import ModelFiles

app = typer.Typer(help="List, pull, test and remove models.", no_args_is_help=True)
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


@app.command()
def test(
    model: Annotated[str | None, typer.Argument(help="A key of the models table. Unset: the main one.")] = None,
    as_json: Json = False,
) -> None:
    """Run eight small tasks on a model, in folders of their own, and say how right and how fast it is."""
    from rich.console import Console
    from rich.progress import Progress

    from daat_locus.cli.client import Client

    client = Client(Home())
    trial = client.request("POST", "/api/trial", {"model": model})
    try:
        with Progress(console=Console(file=sys.stderr), transient=True) as bar:
            task = bar.add_task(trial["model"], total=trial["total"])
            while (trial := client.request("GET", "/api/trial"))["running"]:
                bar.update(task, description=trial["detail"], completed=len(trial["outcomes"]))
                time.sleep(0.3)
    except KeyboardInterrupt:
        client.request("DELETE", "/api/trial")
        raise
    if trial["detail"]:
        raise Problem(trial["detail"])
    print(json.dumps(trial) if as_json else _report(trial))


def _report(trial: dict[str, Any]) -> str:
    rows = [
        f"{'right' if each['right'] else 'WRONG'}  {each['seconds']:5.1f} s  {each['task']}"
        + " (yet marked as passed)" * (each["passed"] and not each["right"])
        for each in trial["outcomes"]
    ]
    score = "{model}: {right} of {total} right, {wrongly_passed} wrongly passed, a median of {median_seconds:.1f} s."
    speed = "It reads {read_per_second:.1f} tokens a second and writes {written_per_second:.1f}."
    return "\n".join([*rows, "", score.format(**trial), speed.format(**trial)])
