"""What a command sees of the machine: programs, libraries and their public settings."""

import functools
import os
import stat
import sys
from pathlib import Path

PACKAGE = Path(__file__).parent.parent
SYSTEM = (
    "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /sys /nix /gnu /snap /opt/homebrew /run/current-system "
    "/var/lib/dpkg /var/lib/rpm /var/lib/pacman /var/lib/texmf /var/cache/fontconfig /etc/resolv.conf "
    "/System /Library /Applications /private/etc /private/var/db /private/var/select"
).split()
# Git needs to know who commits, and these hold programs that the PATH only links to.
IN_HOME = (
    ".gitconfig .config/git/config .config/git/ignore .rustup .local/pipx .local/share/pipx .local/share/uv/tools "
    ".local/share/uv/python"
).split()
BESIDE_BIN = ("lib", "lib64", "libexec", "include", "pyvenv.cfg")


def programs() -> tuple[Path, ...]:
    home = Path.home().resolve()
    found = [*map(Path, SYSTEM), *(home / name for name in IN_HOME), PACKAGE]
    found += [Path(entry) for entry in sys.path if entry.endswith("-packages")]
    for prefix in map(Path, {sys.prefix, sys.base_prefix}):
        found += [prefix / name for name in ("bin", "share/zoneinfo", *BESIDE_BIN)]
    for folder in map(Path, os.get_exec_path()):
        beside = [folder.parent / name for name in BESIDE_BIN] if folder.name == "bin" else []
        # A version manager keeps its versions beside its shims, or links to them.
        found += [folder.parent, *folder.parent.glob("versions/*")] if folder.name == "shims" else [folder, *beside]
    usable = (path for path in found if path.is_absolute() and os.path.exists(path))
    return tuple(dict.fromkeys(path for path in usable if not home.is_relative_to(path.resolve())))


@functools.cache
def private_settings() -> tuple[Path, ...]:
    """What is in /etc and not for everyone to read, where this account can read it all the same."""
    found = []
    for folder, children, files in os.walk("/etc"):
        for name in [*children, *files]:
            path = Path(folder, name)
            if os.access(path, os.R_OK) and not path.lstat().st_mode & stat.S_IROTH:
                found.append(path)
                children[:] = [child for child in children if child != name]
    return tuple(found)
