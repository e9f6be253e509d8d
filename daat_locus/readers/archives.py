"""Lists what a zip or tar archive holds."""

import tarfile
import zipfile
from itertools import islice

SUFFIXES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
LISTED = 2000


def members(paths: dict[str, str]) -> str:
    [path] = paths.values()
    if path.lower().endswith(".zip"):
        with zipfile.ZipFile(path) as zipped:
            found = [(each.filename, each.file_size) for each in zipped.infolist() if not each.is_dir()][: LISTED + 1]
    else:
        with tarfile.open(path) as tarred:
            found = list(islice(((each.name, each.size) for each in tarred if not each.isdir()), LISTED + 1))
    lines = [f"{name}, {size} bytes" for name, size in found[:LISTED]]
    return "\n".join(
        ["An archive, which a program can unpack. It holds:", *lines, *["and more"] * (len(found) > LISTED)]
    )
