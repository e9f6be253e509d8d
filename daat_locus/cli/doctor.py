"""`daat-locus doctor`."""

import typer

from daat_locus.config.home import Home


def doctor() -> None:
    """Check the config, models, providers, databases, sandbox, port and Telegram. It exits with 1 if one fails."""
    from daat_locus.cli import checkups

    failed = False
    for subject, is_fine, finding in checkups.run_all(Home()):
        print(f"{'ok  ' if is_fine else 'FAIL'} {subject}: {finding}", flush=True)
        failed |= not is_fine
    raise typer.Exit(int(failed))
