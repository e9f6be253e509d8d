"""Reads documents in the sandbox, and remembers the last ones, since paging and OCR would repeat slow work."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import asdict
from datetime import date

from daat_locus.core.errors import Conflict, Problem
from daat_locus.readers.document import Document, Options
from daat_locus.rehearsal.workspace import Workspace
from daat_locus.tools.child import in_child

REMEMBERED_CHARACTERS = 16 << 20
AT_ONCE = 200
_recent: OrderedDict[tuple[object, ...], Document] = OrderedDict()


def _key(workspace: Workspace, name: str, options: Options) -> tuple[object, ...]:
    path = workspace.content(name)
    status = path.stat()
    when = (options.zone, date.today()) if name.lower().endswith(".ics") else ()
    return (path, name.rpartition(".")[2], status.st_size, status.st_ctime_ns, options.password, *when)


async def read_documents(workspace: Workspace, names: Sequence[str], options: Options) -> dict[str, Document | Problem]:
    """One that cannot be read comes back as the reason, and does not spoil the others."""
    found: dict[str, Document | Problem] = {}
    keys = {}
    for name in names:
        try:
            key = _key(workspace, name, options)
        except (Problem, OSError) as error:
            found[name] = error if isinstance(error, Problem) else Conflict(f"{name} cannot be read. {error.strerror}.")
            continue
        if known := _recent.get((*key, True)) or _recent.get((*key, bool(options.scans_left))):
            found[name] = known
        else:
            keys[name] = key
    unread = list(keys)
    for start in range(0, len(unread), AT_ONCE):
        found |= await _read(workspace, unread[start : start + AT_ONCE], options)
    for name, key in keys.items():
        if isinstance(document := found[name], Document):
            _recent[(*key, bool(options.scans_left) or not document.has_scans_left)] = document
    size = sum(len(text) + 100 for document in _recent.values() for _, text in document.parts) if keys else 0
    while size > REMEMBERED_CHARACTERS:
        size -= sum(len(text) + 100 for _, text in _recent.popitem(last=False)[1].parts)
    return found


async def _read(workspace: Workspace, names: list[str], options: Options) -> dict[str, Document | Problem]:
    try:
        replies = await in_child(workspace, "documents.read", names, asdict(options))
    except Problem as problem:  # one of them crashed the reader, or passed a limit
        if len(names) == 1:
            return {names[0]: Conflict(f"{names[0]} cannot be read. {problem}")}
        half = len(names) // 2
        return await _read(workspace, names[:half], options) | await _read(workspace, names[half:], options)
    return {name: Conflict(reply) if isinstance(reply, str) else Document(**reply) for name, reply in replies.items()}
