"""`daat-locus config`. Each command asks for what its arguments leave out."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from daat_locus.cli.daemon import Json
from daat_locus.config.home import Home
from daat_locus.core.errors import Invalid, Problem

app = typer.Typer(help="Show and change settings. With no command, opens a menu.")
Maybe = Annotated[str | None, typer.Argument()]
Option = Annotated[str | None, typer.Option()]


def _ask(given: str | None, question: str, choices: Iterable[str] = (), secret: bool = False) -> str:
    choices = list(choices)
    while given is None or (choices and given not in choices):
        listed = f" ({', '.join(choices)})" if choices else ""
        if not sys.stdin.isatty():
            raise Invalid(f"{question}{listed} is {'missing' if given is None else 'not one of those'}.", "See --help.")
        given = typer.prompt(question + listed, hide_input=secret).strip()
    return given


def _save(values: dict[tuple[str, ...], Any]) -> None:
    from daat_locus.config import editing, loading

    editing.update(Home().create(), values)
    print(f"Saved {Home().config}.")
    for name, key in loading.VARIABLES.items():
        if key in values and loading.environment(Home()).get(name):
            print(f"The variable {name} is set, and overrides {'.'.join(key)}.", file=sys.stderr)


@app.callback(invoke_without_command=True)
def menu(context: typer.Context) -> None:
    entries = {
        "show": show,
        "add-provider": add_provider,
        "add-model": add_model,
        "set-main-model": set_main_model,
        "set-telegram": set_telegram,
        "set": set_value,
    }
    while context.invoked_subcommand is None and (choice := _ask(None, "Command", [*entries, "quit"])) != "quit":
        try:
            entries[choice]()  # type: ignore[operator]
        except Problem as problem:
            print(problem)


@app.command()
def show(as_json: Json = False) -> None:
    """Show each setting and where it came from, with secrets masked."""
    from daat_locus.config import editing, loading

    loaded = loading.load(Home())
    rows = editing.describe(loaded)
    lines = (f"{row.key} = {json.dumps(row.value, ensure_ascii=False)}  # {row.origin}" for row in rows)
    print(json.dumps([row.model_dump() for row in rows]) if as_json else "\n".join(lines))
    for warning in loaded.warnings:
        print(f"Warning: {warning}", file=sys.stderr)


@app.command("set")
def set_value(key: Maybe = None, value: Maybe = None) -> None:
    """Set one key, such as daemon.port. An empty value restores its default."""
    from daat_locus.config import editing

    parts = editing.split_key(_ask(key, "Key"))
    _save({parts: editing.typed(parts, _ask(value, "Value"))})


@app.command("get")
def get_value(key: str) -> None:
    """Print one setting's value, or those of a table. A secret is masked."""
    from daat_locus.config import editing, loading

    rows = [row for row in editing.describe(loading.load(Home())) if f"{row.key}.".startswith(f"{key}.")]
    if not rows:
        raise Invalid(f"{key} is not a setting.", "See `daat-locus config show`.")
    for row in rows:
        text = json.dumps(row.value, ensure_ascii=False)
        print(f"{row.key} = {text}" if row.key != key else row.value if isinstance(row.value, str) else text)


@app.command()
def unset(key: str) -> None:
    """Restore a setting's default, or remove a table such as models.NAME."""
    from daat_locus.config import editing, loading

    if not any(f"{row.key}.".startswith(f"{key}.") for row in editing.describe(loading.load(Home()))):
        raise Invalid(f"{key} is not a setting.", "See `daat-locus config show`.")
    _save({editing.split_key(key): None})


@app.command()
def init() -> None:
    """Create or update config.toml, saving the model settings found in the environment."""
    from daat_locus.config import loading, okso

    _save(
        okso.typed_settings({name: value for name, value in loading.environment(Home()).items() if "_MODEL_" in name})
    )


@app.command("import")
def import_file(file: Path) -> None:
    """Take the settings from an okso config.env, without running it."""
    from daat_locus.config import okso

    try:
        values, left_out = okso.read(file.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise Invalid(f"{file} is not UTF-8 text.", "Save it as UTF-8.") from None
    _save(values)
    for reason in left_out:
        print(f"Left out {reason}")


@app.command()
def add_provider(
    name: Maybe = None,
    kind: Annotated[str | None, typer.Option("--type")] = None,
    api_key: Annotated[str | None, typer.Option(help="A key or token, or a reference such as $NAME.")] = None,
    base_url: Option = None,
    login_url: Annotated[str | None, typer.Option(help="Another OAuth server, such as GitHub Enterprise.")] = None,
    device_code: Annotated[bool, typer.Option(help="Log in to Codex without a local browser.")] = False,
) -> None:
    """Add a provider, logging in if it needs that."""
    from daat_locus.config.loading import PROVIDER_TYPES
    from daat_locus.providers.adding import provider_table

    name, kind = _ask(name, "Provider name"), _ask(kind, "Type", PROVIDER_TYPES)
    if kind == "openai":
        api_key = _ask(api_key, "API key, or $NAME", secret=True)
    elif kind == "openai-compatible" and base_url is None:
        base_url = _ask(base_url, "Base URL")
        api_key = typer.prompt("API key, if any", "", hide_input=True, show_default=False)
    _save(
        {("providers", name): provider_table(Home(), name, kind, api_key, base_url, typer.echo, login_url, device_code)}
    )


@app.command()
def add_model(
    key: Maybe = None, provider: Option = None, model_id: Option = None, thinking_budget: Option = None
) -> None:
    """Add a model of a provider."""
    from daat_locus.config import loading

    key, provider = _ask(key, "Model key"), _ask(provider, "Provider", loading.load(Home()).settings.providers)
    fields = {"provider": provider, "model_id": _ask(model_id, "Model id"), "thinking_budget": thinking_budget}
    _save({("models", key, name): value for name, value in fields.items() if value})


@app.command()
def set_main_model(key: Maybe = None) -> None:
    """Choose the model that plans and answers."""
    from daat_locus.config import loading

    _save({("main_model",): _ask(key, "Model key", loading.load(Home()).settings.models)})


@app.command()
def set_telegram(
    bot_token: Annotated[str | None, typer.Argument(help="From BotFather, or a reference such as $NAME.")] = None,
    enabled: Annotated[bool, typer.Option("--enable/--disable")] = True,
) -> None:
    """Set the Telegram bot's token, or turn Telegram off."""
    values: dict[tuple[str, ...], Any] = {("telegram", "enabled"): enabled}
    if enabled or bot_token:
        values["telegram", "bot_token"] = _ask(bot_token, "Bot token", secret=True)
    _save(values)


def config_schema() -> None:
    """Print the JSON Schema of config.toml."""
    from daat_locus.config import reference

    print(reference.schema(), end="")
