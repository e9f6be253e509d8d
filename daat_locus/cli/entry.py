"""Where the command starts."""

import sys

from daat_locus.cli.status import show_status
from daat_locus.core.errors import Problem


def main() -> None:
    try:
        # Health checks and prompts ask for this often, and loading typer would take most of its time.
        if " ".join(sys.argv[1:]).removeprefix("daemon ") in ("status", "status --json"):
            show_status("--json" in sys.argv)
        else:
            from daat_locus.cli.main import app

            app(prog_name="daat-locus")
    except (Problem, OSError) as error:
        sys.exit(f"Error: {error}")
