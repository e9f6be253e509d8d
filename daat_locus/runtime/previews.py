"""What an approval shows of a call, and what binds it to that call."""

import hashlib
import os
from pathlib import Path

from daat_locus.core.plan import Step


def shown(step: Step) -> str:
    given = {name: value for name, value in step.args.items() if value not in ("", False, None)}
    return "\n".join(str(value) if len(given) == 1 else f"{name}: {value}" for name, value in given.items())


def fingerprint(step: Step, root: Path, doubt: str = "") -> str:
    """A command is bound to the files that it names, such as the script that it runs."""
    digest = hashlib.sha256(f"{step.model_dump_json()}{doubt}".encode())
    words = [word for value in step.args.values() if isinstance(value, str) for word in (value, *value.split())]
    for path in filter(os.path.isfile, (root / word.strip("'\";") for word in words[:200])):
        digest.update(os.fsencode(path.resolve()))
        if os.access(path, os.R_OK):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
