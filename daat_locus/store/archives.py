"""Backs up and restores a whole home."""

import os
import sqlite3
import tarfile
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

from daat_locus.config.database import open_database
from daat_locus.config.home import Home
from daat_locus.core.errors import Conflict, Invalid, NotFound
from daat_locus.store.schema import MIGRATIONS

DISPLACED = "before-restore-"


def back_up(home: Home, archive: Path) -> None:
    if not home.root.is_dir():
        raise NotFound(f"There is no home at {home.root}.", "Check DAAT_LOCUS_HOME.")
    if archive.exists():
        raise Conflict(f"{archive} exists.", "Give a new name.")
    databases = [path for path in (home.database, home.tokens) if path.exists()]
    skipped = {
        home.lock,
        home.address,
        home.cache,
        *(Path(f"{db}{end}") for db in databases for end in ("", "-wal", "-shm")),
    }
    with tempfile.TemporaryDirectory(dir=archive.parent) as folder:
        scratch = Path(folder).resolve()
        with tarfile.open(scratch / "archive", "w:gz", compresslevel=1) as tar:
            # Databases first, so that each checkpoint that they mention is already on disk.
            for path in databases:
                with closing(sqlite3.connect(path)) as source, closing(sqlite3.connect(scratch / path.name)) as copy:
                    source.backup(copy)
                (scratch / path.name).chmod(0o600)
                tar.add(scratch / path.name, path.name)
            _add(tar, home.root, home.root, skipped | {scratch})
        (scratch / "archive").chmod(0o600)
        os.replace(scratch / "archive", archive)


def _add(tar: tarfile.TarFile, root: Path, folder: Path, skipped: set[Path]) -> None:
    for path in sorted(folder.iterdir()):
        if path not in skipped and not path.name.startswith(DISPLACED):
            with suppress(FileNotFoundError):  # a running daemon's temporary files come and go
                tar.add(path, str(path.relative_to(root)), recursive=False)
                if path.is_dir() and not path.is_symlink():
                    _add(tar, root, path, skipped)


def restore(home: Home, archive: Path) -> Path | None:
    """Return the folder that now holds what was in the home."""
    if home.is_in_use():
        raise Conflict("The daemon is running.", "Stop it with `daat-locus daemon stop`.")
    home.create()
    with tempfile.TemporaryDirectory(dir=home.root) as folder:
        unpacked = Path(folder)
        try:
            with tarfile.open(archive) as tar:
                tar.extractall(unpacked, filter="tar")
        except (tarfile.TarError, EOFError) as error:
            raise Invalid(f"{archive} is not a whole backup ({error}).", "The home was left as it is.") from None
        if not any((unpacked / path.name).exists() for path in (home.database, home.tokens, home.config)):
            raise Invalid(f"{archive} is not a backup of a daat-locus home.", "The home was left as it is.")
        open_database(unpacked / home.database.name, MIGRATIONS).close()
        old = [
            path
            for path in home.root.iterdir()
            if path not in (unpacked, home.cache) and not path.name.startswith(DISPLACED)
        ]
        displaced = Path(tempfile.mkdtemp(prefix=DISPLACED + time.strftime("%Y%m%d-"), dir=home.root)) if old else None
        for path in old:
            path.rename(f"{displaced}/{path.name}")
        for path in list(unpacked.iterdir()):
            path.rename(home.root / path.name)
    return displaced
