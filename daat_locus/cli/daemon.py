"""`daat-locus daemon`: its life cycle and its tokens."""

import json
import os
import signal
import sys
import time
from collections import deque
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from daat_locus.cli.status import show_status
from daat_locus.config.home import Home
from daat_locus.core.errors import Conflict, Problem, Unavailable

if TYPE_CHECKING:
    from daat_locus.auth.tokens import Tokens

app = typer.Typer(help="Run the daemon and manage its tokens.", no_args_is_help=True)
token_app = typer.Typer(help="Create, list, revoke and rotate tokens.", no_args_is_help=True)
app.add_typer(token_app, name="token")
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
WAIT_SECONDS = 30


class Scope(StrEnum):
    full = "full"
    inference = "inference"


@app.command()
def run(first_token: Annotated[bool, typer.Option(help="Print a token if none exists yet.")] = False) -> None:
    """Run in the foreground."""
    from daat_locus.cli import serving

    serving.run(Home(), first_token)


@app.command()
def start() -> None:
    """Run in the background."""
    import subprocess
    import tempfile

    home = Home().create()
    if home.is_in_use():
        raise Conflict(f"A daemon is already running on {home.root}.", "See `daat-locus daemon status`.")
    home.address.unlink(missing_ok=True)
    with tempfile.TemporaryFile("w+") as errors:
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", "daat_locus", "daemon", "run"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            start_new_session=True,
        )
        while not home.address.exists():
            if child.poll() is not None:
                errors.seek(0)
                raise Problem(errors.read().strip().removeprefix("Error: ") or "The daemon stopped at once.")
            time.sleep(0.02)
    print(
        f"Started at {json.loads(home.address.read_bytes())['url']}. `daat-locus daemon logs` shows all its addresses."
    )
    certificate()


@app.command()
def certificate(pem: Annotated[bool, typer.Option("--pem", help="Print the certificate itself.")] = False) -> None:
    """Show the fingerprints of its TLS certificate."""
    from daat_locus.auth.certificate import fingerprints, public_part
    from daat_locus.config import loading

    home = Home()
    path = (loading.load(home).settings.daemon.tls_certificate or home.certificate).expanduser()
    if not path.exists():
        raise Unavailable("There is no certificate yet.", "Start the daemon.")
    data = path.read_bytes()
    if pem:
        print(public_part(data).decode(), end="")
    else:
        print("Certificate fingerprint: {}\nKey fingerprint: {}".format(*fingerprints(data)))


@app.command()
def stop() -> None:
    """Stop it. Unfinished turns resume at the next start."""
    home = Home()
    if not home.is_in_use():
        print("The daemon is not running.")
        return
    deadline, signalled = time.monotonic() + WAIT_SECONDS, False
    while home.is_in_use():
        if not signalled and home.address.exists():
            os.kill(json.loads(home.address.read_bytes())["pid"], signal.SIGTERM)
            signalled = True
        if time.monotonic() > deadline:
            raise Unavailable(f"The daemon did not stop in {WAIT_SECONDS} seconds.", "See `daat-locus daemon logs`.")
        time.sleep(0.02)
    print("Stopped.")


@app.command()
def restart() -> None:
    """Stop it, then start it."""
    stop()
    start()


@app.command()
def install() -> None:
    """Write a systemd user unit, or a launchd agent on macOS, that keeps it running."""
    from daat_locus.cli import service

    path, commands = service.install(Home().create())
    print(f"Wrote {path}. Stop any running daemon, then run:", *commands, sep="\n  ")


@app.command()
def status(as_json: Json = False) -> None:
    """Show whether it runs and is ready. The exit code is 1 if it does not run."""
    show_status(as_json)


@app.command()
def logs(
    lines: Annotated[int, typer.Option("--lines", "-n", min=0)] = 100,
    follow: Annotated[bool, typer.Option("--follow", "-f")] = False,
) -> None:
    """Show the end of its log."""
    path = Home().log
    if not path.exists():
        raise Unavailable("There is no log yet.", "Start the daemon.")
    if follow:
        os.execvp("tail", ["tail", "-F", "-n", str(lines), str(path)])
    with path.open(errors="replace") as file:
        sys.stdout.writelines(deque(file, lines))


def _tokens() -> Tokens:
    from daat_locus.auth.tokens import Tokens

    return Tokens(Home().create().tokens)


@token_app.command()
def create(
    name: str,
    scope: Annotated[Scope, typer.Option(help="An inference token reaches only /v1.")] = Scope.full,
    expires_in_days: Annotated[float | None, typer.Option(min=1e-6, max=36500)] = None,
) -> None:
    """Print a new token. It is shown only once."""
    print(_tokens().create(name, scope.value, expires_in_days and expires_in_days * 86400))


@token_app.command("list")
def list_tokens(as_json: Json = False) -> None:
    """List the tokens' names."""
    tokens = _tokens().all()
    if as_json:
        print(json.dumps([vars(token) for token in tokens]))
        return
    for token in tokens:
        expiry = time.strftime("expires %Y-%m-%d %H:%M", time.localtime(token.expires_at)) if token.expires_at else ""
        print(f"{token.name:24} {token.scope:10} {expiry}".rstrip())


@token_app.command()
def revoke(name: str) -> None:
    """End a token, with its cookies and open sockets."""
    _tokens().revoke(name)


@token_app.command()
def rotate(name: str) -> None:
    """Replace a token, and print the new one."""
    print(_tokens().rotate(name))
