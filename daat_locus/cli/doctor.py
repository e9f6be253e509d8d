"""`daat-locus doctor`."""

import typer

from daat_locus.config.home import Home


def doctor() -> None:
    """Check the config, models, providers, search, MCP, databases, sandbox, port and Telegram. Exits 1 on a fault."""
    from daat_locus.cli import checkups

    failed = False
    for subject, is_fine, finding in checkups.run_all(Home()):
        print(f"{'ok  ' if is_fine else 'FAIL'} {subject}: {finding}", flush=True)
        failed |= not is_fine
    raise typer.Exit(int(failed))
