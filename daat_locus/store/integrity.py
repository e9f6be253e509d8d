"""Finds damage in a home's databases, without writing to them."""

import sqlite3
from contextlib import closing
from pathlib import Path

from daat_locus.config.database import damaged, refuse_if_emptied
from daat_locus.config.home import Home


def check_databases(root: Path) -> None:
    home = Home(root)
    for path in filter(Path.exists, (home.database, home.tokens)):
        refuse_if_emptied(path)
        try:
            with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=10)) as database:
                if (finding := database.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
                    raise damaged(path, finding.splitlines()[-1])
                # SQLite checks how pages link up, and not the text in them.
                has_events = database.execute("SELECT 1 FROM sqlite_master WHERE name = 'events'").fetchone()
                if has_events and database.execute("SELECT 1 FROM events WHERE NOT json_valid(body)").fetchone():
                    raise damaged(path, "an event cannot be read")
        except sqlite3.DatabaseError as error:
            raise damaged(path, str(error)) from None
