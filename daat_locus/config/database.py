"""Opens a private SQLite database and brings it to the current format."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from daat_locus.core.errors import DiskFull, Unavailable


def open_database(path: Path, migrations: Sequence[str]) -> sqlite3.Connection:
    """Migration N takes the file from format N to N + 1."""
    if not path.exists():
        path.touch(mode=0o600)
    database = sqlite3.connect(path, check_same_thread=False, timeout=10)
    database.row_factory = sqlite3.Row
    try:
        version = database.execute("PRAGMA user_version").fetchone()[0]
    except sqlite3.DatabaseError as error:
        database.close()
        raise Unavailable(f"{path} cannot be read ({error}).", "Restore it with `daat-locus restore`.") from error
    if version > len(migrations):
        database.close()
        raise Unavailable(f"{path} has format {version}, from a newer daat-locus. It was left as it is.", "Upgrade.")
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
        database.execute(f"PRAGMA {pragma}")
    for number, script in enumerate(migrations[version:], version + 1):
        database.executescript(f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {number}; COMMIT")
    return database


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[sqlite3.Connection]:
    try:
        with database:
            yield database
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            raise DiskFull(f"The database could not be written ({error}).", "Free some disk space.") from error
        raise
