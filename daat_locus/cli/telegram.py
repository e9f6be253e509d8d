"""`daat-locus telegram`: who may use the bot."""

import json
from typing import Any

import typer

from daat_locus.cli.daemon import Json
from daat_locus.config.home import Home

app = typer.Typer(help="List, approve and revoke Telegram users.", no_args_is_help=True)


def _request(method: str, path: str = "", body: object = None) -> Any:
    from daat_locus.cli.client import Client

    return Client(Home()).request(method, f"/api/telegram/people{path}", body)


@app.command("list")
def list_people(as_json: Json = False) -> None:
    """List the approved people, and those who wait with a pairing code."""
    people = _request("GET")["people"]
    rows = (f"{p['id']:<12} {'approved' if p['approved'] else p['code']:9} {p['name']!r}" for p in people)
    print(json.dumps(people) if as_json else "\n".join(rows) or "Nobody yet. Send the bot a message.")


@app.command()
def approve(code: str) -> None:
    """Let the person with this pairing code command the daemon."""
    print(f"Approved {_request('POST', body={'code': code})['name']!r}.")


@app.command()
def revoke(user_id: int) -> None:
    """Make a person a stranger again."""
    _request("DELETE", f"/{user_id}")
