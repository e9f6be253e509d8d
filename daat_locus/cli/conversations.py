"""`daat-locus conversations`, and the approvals that wait in them."""

import json
from datetime import datetime
from typing import Annotated
from urllib.parse import urlencode

import typer

from daat_locus.cli.daemon import Json
from daat_locus.cli.talk import EXIT_CODES
from daat_locus.config.home import Home

ApprovalId = Annotated[str | None, typer.Argument(help="Its id, or the start of that. Needless if just one waits.")]


def conversations(
    query: Annotated[str, typer.Argument(help="Words to search for.")] = "",
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, max=1000)] = 20,
    as_json: Json = False,
) -> None:
    """List the conversations, the latest first."""
    from daat_locus.cli.client import Client
    from daat_locus.cli.terminal import printable

    client = Client(Home())
    found = client.request("GET", f"/api/sessions?{urlencode({'q': query, 'limit': limit})}")["sessions"]
    waiting = {each["session"] for each in client.request("GET", "/api/approvals")["approvals"]}
    rows = (
        f"{each['id']}  {datetime.fromisoformat(each['updated_at']).astimezone():%Y-%m-%d %H:%M}  "
        f"{'(waits for approval) ' * (each['id'] in waiting)}{printable(each['title']) or 'Untitled'}"
        for each in found
    )
    print(json.dumps(found) if as_json else "\n".join(rows) or "There are none.")


def approvals(as_json: Json = False) -> None:
    """Show what waits for approval."""
    from daat_locus.cli.client import Client
    from daat_locus.cli.terminal import printable, question

    pending = Client(Home()).request("GET", "/api/approvals")["approvals"]
    shown = (
        printable(f"Approval {each['id']}, in conversation {each['session']}:\n{question(each)}") for each in pending
    )
    print(json.dumps(pending) if as_json else "\n\n".join(shown) or "Nothing waits.")


def approve(approval: ApprovalId = None) -> None:
    """Approve a step that waits, and follow its turn. The exit codes are those of send."""
    _answer(approval, "approve", "")


def deny(
    approval: ApprovalId = None, instead: Annotated[str, typer.Option(help="What to do in its place.")] = ""
) -> None:
    """Refuse a step that waits, and follow its turn."""
    _answer(approval, "deny", instead)


def _answer(approval: str | None, decision: str, feedback: str) -> None:
    from daat_locus.cli.terminal import Terminal

    turn = Terminal(Home(), None, "", approve_all=False, quiet=False).answer(approval or "", decision, feedback)
    raise typer.Exit(EXIT_CODES[turn["status"]])
