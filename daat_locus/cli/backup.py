"""`daat-locus backup` and `restore`."""

from pathlib import Path

from daat_locus.config.home import Home


def backup(archive: Path) -> None:
    """Write the whole home to a private .tar.gz. The daemon may be running."""
    from daat_locus.store import archives

    archives.back_up(Home(), archive)
    print(f"Wrote {archive}. It holds your secrets, so keep it private.")


def restore(archive: Path) -> None:
    """Replace the home with a backup. The daemon must be stopped."""
    from daat_locus.store import archives

    displaced = archives.restore(Home(), archive)
    print("Restored." + (f" What was there is kept in {displaced}." if displaced else ""))
