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
    from daat_locus.config import editing

    editing.update(Home().create(), values)
    print(f"Saved {Home().config}.")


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

    _save({editing.split_key(_ask(key, "Key")): editing.from_text(_ask(value, "Value"))})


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
    from urllib.parse import quote

    from daat_locus.config.loading import PROVIDER_TYPES
    from daat_locus.config.settings import CodexProvider
    from daat_locus.providers import codex, copilot

    name, kind = _ask(name, "Provider name"), _ask(kind, "Type", PROVIDER_TYPES)
    table: dict[str, str | None] = {"type": kind}
    if kind == "openai":
        table |= {"api_key": _ask(api_key, "API key, or $NAME", secret=True), "base_url": base_url}
    elif kind == "openai-compatible":
        table |= {"base_url": _ask(base_url, "Base URL"), "api_key": api_key}
        if base_url is None:
            table["api_key"] = typer.prompt("API key, if any", "", hide_input=True, show_default=False) or None
    elif kind == "github-copilot":
        table |= {
            "github_token": api_key or copilot.log_in(login_url or "https://github.com", typer.echo),
            "api_url": base_url,
        }
    elif kind == "openai-codex-oauth":
        auth_file = Home().create().root / "config" / f"openai-codex-oauth-{quote(name, safe='')}.json"
        table |= {"auth_file": str(auth_file), "base_url": base_url, "issuer": login_url}
        codex.log_in(CodexProvider.model_validate({k: v for k, v in table.items() if v}), typer.echo, device_code)
    _save({("providers", name): {key: value for key, value in table.items() if value is not None}})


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
