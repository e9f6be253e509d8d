"""What an approval shows, and the fingerprint that binds it to the files as they were."""

import hashlib
import os
from pathlib import Path

from daat_locus.core.plan import Step
from daat_locus.sandbox.workspace import Workspace
from daat_locus.store.diffs import diff

LISTED_EDITS = 500


def touched(workspace: Workspace) -> list[Path]:
    """Every path that the staged edits may change, new parent folders included."""
    paths = {edit.path for edit in workspace.edits} | {
        e.source for e in workspace.edits if e.source and e.action == "move"
    }
    return sorted(paths | {parent for path in paths for parent in path.parents if not parent.exists()})


def preview(step: Step, workspace: Workspace) -> str:
    if not workspace.edits:
        given = {
            name: value for name, value in step.args.items() if value != "" and (name, value) != ("network", False)
        }
        return "\n".join(str(value) if len(given) == 1 else f"{name}: {value}" for name, value in given.items())
    lines = []
    for edit in workspace.edits[:LISTED_EDITS]:
        name = workspace.name(edit.path)
        if edit.action == "write":
            lines.append(diff(name, edit.path.read_bytes() if edit.path.exists() else b"", edit.data)[0].rstrip("\n"))
        else:
            source = f"{workspace.name(edit.source)} to " if edit.source else ""
            lines.append(f"{edit.action.replace('_', ' ')} {source}{name}")
    more = len(workspace.edits) - LISTED_EDITS
    return "\n".join(lines) + (f"\nand {more} more" if more > 0 else "")


def fingerprint(step: Step, workspace: Workspace) -> str:
    digest = hashlib.sha256(step.model_dump_json().encode())
    # A command is bound to the files that it names, such as the script that it runs.
    words = [word for value in step.args.values() if isinstance(value, str) for word in (value, *value.split())]
    named = [] if workspace.edits else [workspace.root / word.strip("'\";") for word in words[:200]]
    sources = [edit.source for edit in workspace.edits if edit.source]
    for edit in workspace.edits:
        digest.update(edit.data)
    for path in [*touched(workspace), *sources, *filter(os.path.isfile, named)]:
        digest.update(os.fsencode(path.resolve()))
        if path.is_file() and os.access(path, os.R_OK):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
