"""Opens a private SQLite database and brings it to the current format."""

import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from daat_locus.config.home import PARTIAL
from daat_locus.core.errors import DiskFull, Unavailable


def damaged(path: Path, finding: str) -> Unavailable:
    return Unavailable(
        f"{path} is damaged ({finding}), and was left as it is.",
        "Copy the home folder as it is. Then use `daat-locus restore`, or save what is left with sqlite3's .recover.",
    )


def refuse_if_emptied(path: Path) -> None:
    """SQLite would take it for a new database, and delete its write-ahead log."""
    if not path.stat().st_size:
        raise damaged(path, "it has no bytes")


def _create(path: Path) -> None:
    """It gets its name only once it has a first page, so an empty file is always damage."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=PARTIAL) as folder:
        new = Path(folder, path.name)
        new.touch(mode=0o600)
        with closing(sqlite3.connect(new)) as database:
            database.execute("PRAGMA journal_mode = WAL")
        try:
            path.hardlink_to(new)
        except OSError:  # another process was first, or the file system has no links
            if not path.exists():
                new.rename(path)


def open_database(path: Path, migrations: Sequence[str]) -> sqlite3.Connection:
    """Migration N takes the file from format N to N + 1."""
    if not path.exists():
        _create(path)
    refuse_if_emptied(path)
    database = sqlite3.connect(path, check_same_thread=False, timeout=10)
    database.row_factory = sqlite3.Row
    try:
        version = database.execute("PRAGMA user_version").fetchone()[0]
    except sqlite3.DatabaseError as error:
        database.close()
        raise damaged(path, str(error)) from error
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
