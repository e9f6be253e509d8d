"""Unified diffs for people and the judge."""

import difflib
import io
import os
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from daat_locus.core.changes import is_in_git, moves
from daat_locus.core.errors import Conflict
from daat_locus.core.events import Change, FileState

LARGEST_DIFFED = 32 << 20
LONGEST_DIFF = 20_000
# difflib is quadratic at worst, so a longer changed region is shown as removed and added.
LONGEST_ALIGNED = 3000
CONTEXT = 2
DIFFED_FILES = 50
CHUNK = 1 << 16
WORD = re.compile(rb"[\w\x80-\xff]+")


def with_diffs(changes: list[Change], locate: Callable[[FileState], Path]) -> list[Change]:
    def opened(state: FileState | None) -> BinaryIO:
        return locate(state).open("rb") if state and state.kind == "file" else io.BytesIO()

    moved, described, room = moves(changes), [], DIFFED_FILES
    unchanged = {*moved, *moved.values()}
    for original in changes:
        described.append(change := original.model_copy(update={"diff": "", "lines_added": 0, "lines_removed": 0}))
        files = [state.content for state in (change.before, change.after) if state and state.kind == "file"]
        is_rewritten = len(set(files)) == 2
        if (is_rewritten or len(files) == 1) and change.path not in unchanged and not is_in_git(change):
            change.share_lost, room = float(is_rewritten), room - 1
            if is_rewritten or room >= 0:
                with suppress(OSError, Conflict), opened(change.before) as before, opened(change.after) as after:
                    _compare(change, before, after, is_rewritten, room >= 0)
    return described


def _compare(change: Change, before: BinaryIO, after: BinaryIO, is_rewritten: bool, is_shown: bool) -> None:
    """Of a large file, only the part between the first and the last difference is held."""
    sizes = [file.seek(0, os.SEEK_END) for file in (before, after)]
    head = tail = skipped_lines = 0
    while (chunk := _read(before, head)) == _read(after, head) and len(chunk) == CHUNK:
        head, skipped_lines = head + CHUNK, skipped_lines + chunk.count(b"\n")
    while head + tail + 2 * CHUNK <= min(sizes):
        if _read(before, sizes[0] - tail - CHUNK) != _read(after, sizes[1] - tail - CHUNK):
            break
        tail += CHUNK
    # One chunk is given back at each end, for context and so that no line which is shown has been cut.
    if head:
        head -= CHUNK
        skipped_lines -= _read(before, head).count(b"\n")
    tail = max(tail - CHUNK, 0)
    if max(sizes) - head - tail > LARGEST_DIFFED:
        change.diff = f"--- {change.path}\n+++ {change.path}\n(too large to show: {sizes[0]} to {sizes[1]} bytes)\n"
        return
    old, new = (_read(file, head, size - head - tail) for file, size in zip((before, after), sizes, strict=True))
    if is_rewritten:
        change.share_lost = _share_lost(old, new) * len(old) / (sizes[0] or 1)
    if is_shown:
        change.diff, change.lines_added, change.lines_removed = diff(change.path, old, new, skipped_lines)


def _read(file: BinaryIO, start: int, length: int = CHUNK) -> bytes:
    file.seek(start)
    return file.read(length)


def _share_lost(before: bytes, after: bytes) -> float:
    """By words, so that sorting, reformatting or changing the case loses nothing."""
    if b"\0" in before:
        return 1
    old, new = Counter[bytes](), Counter[bytes]()
    for counts, data in ((old, before), (new, after)):
        for lines in iter(partial(io.BytesIO(data).readlines, CHUNK), []):
            counts.update(WORD.findall(b"".join(lines).lower()))
    return (old - new).total() / (old.total() or 1)


def _lines(data: bytes) -> list[str] | None:
    return None if b"\0" in data else data.decode(errors="replace").splitlines(keepends=True)


def _common(first: list[str], second: list[str]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (left, right) in pairs if left != right), min(len(first), len(second)))


def diff(path: str, before: bytes, after: bytes, skipped_lines: int = 0) -> tuple[str, int, int]:
    """Return the diff's text, which is cut if long, and the numbers of lines added and removed."""
    old, new = _lines(before), _lines(after)
    if old is None or new is None:
        return f"--- {path}\n+++ {path}\n(binary: {len(before)} to {len(after)} bytes)\n", 0, 0
    start = max(_common(old, new) - CONTEXT, 0)
    tail = max(_common(old[start:][::-1], new[start:][::-1]) - CONTEXT, 0)
    old, new = old[start : len(old) - tail], new[start : len(new) - tail]
    if len(old) != len(new) and max(len(old), len(new)) > LONGEST_ALIGNED and old and new:
        groups = [[("replace", 0, len(old), 0, len(new))]]
    elif len(old) == len(new) > LONGEST_ALIGNED:
        groups = [[("replace", i, i + 1, i, i + 1)] for i in range(len(old)) if old[i] != new[i]]
    else:
        groups = list(difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(CONTEXT))
    lines = []
    for group in groups:
        lines.append(f"@@ line {skipped_lines + start + group[0][1] + 1} @@")
        for kind, old_from, old_to, new_from, new_to in group:
            lines += [(" " if kind == "equal" else "-") + line for line in old[old_from:old_to]]
            lines += ["+" + line for line in new[new_from:new_to] if kind != "equal"]
    text = "\n".join(line.rstrip("\r\n") for line in [f"--- {path}", f"+++ {path}", *lines]) + "\n"
    if len(text) > LONGEST_DIFF:
        text = text[:LONGEST_DIFF] + "\n(the rest of this diff is not shown)\n"
    return text, sum(line[0] == "+" for line in lines), sum(line[0] == "-" for line in lines)
