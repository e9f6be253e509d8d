"""Finds the files that a request may be about, by their names and by how they begin."""

import re
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from daat_locus.core.text import clip
from daat_locus.search.index import Hit, leading, rank, weight, words

RANKED_FILES = 600
READ_BYTES = 12_000
CANDIDATES, MATCHES = 6, 3
MATCHED_LINE, SHOWN_LINE = 160, 70


class Match(NamedTuple):
    text: str
    worth: float


def named_in(request: str, names: list[str]) -> list[str]:
    """Those whose whole name, with its extension, stands in the request."""
    text = request.casefold()
    found = [name for name in names if "." in (base := name.rpartition("/")[2].casefold()) and base in text]
    by_path = [name for name in found if _stands_in(name, text)]
    taken = {Path(name).name for name in by_path if "/" in name}
    return [
        name
        for name in found
        if name in by_path or (Path(name).name not in taken and _stands_in(Path(name).name, text))
    ]


def _stands_in(name: str, text: str) -> bool:
    return bool(re.search(rf"(?<![a-z0-9_.-]){re.escape(name.casefold())}(?![a-z0-9_])", text))


def ranked(root: Path, names: list[str], request: str, most: int) -> dict[str, Hit]:
    if len(names) > RANKED_FILES:
        starts = {word[:5] for word in words(request)[:40] if weight(word) > 0.3}
        order = sorted(names, key=lambda name: (-sum(map(name.casefold().__contains__, starts)), name.count("/")))
        names = order[:RANKED_FILES]
    hits = rank(request, [_opening(root / name) for name in names], names)
    return {names[hit.row]: hit for hit in leading(hits, most)}


def telling(root: Path, names: list[str], request: str, needed: float) -> dict[str, Match]:
    """The best files, each as its name and best line, if those two hold words of the request worth `needed`.

    Any long text holds some of a request's words. Together in one line, they mean something.
    """
    found = ranked(root, names, request, CANDIDATES)
    rows = [(name, line) for name in found for line in ["", *_opening(root / name).splitlines()]]
    shown: dict[str, Match] = {}
    for hit in leading(rank(request, [line[:MATCHED_LINE] for _, line in rows], [name for name, _ in rows]), 200, 0.7):
        name, line = rows[hit.row]
        if len(shown) < MATCHES and (worth := sum(map(weight, hit.words))) >= needed:
            shown.setdefault(name, Match(": ".join(filter(None, [name, clip(line.strip(), SHOWN_LINE)])), worth))
    return shown


def _opening(path: Path) -> str:
    with suppress(OSError), path.open("rb") as file:
        data = file.read(READ_BYTES)
        return "" if b"\0" in data else data.decode(errors="ignore")
    return ""


def outline(names: list[str], room: int, wanted: list[str]) -> list[str]:
    """All the names if they fit. Else the fullest folders are only counted, but for the wanted files in them."""
    folders: defaultdict[str, list[str]] = defaultdict(list)
    for name in names:
        folders[name.rpartition("/")[0]].append(name)
    if sum(map(len, folders)) + 14 * len(folders) > room // 2:
        tops = Counter(name.partition("/")[0] for name in names if "/" in name)
        entries = [f"{top}/ ({count} files)" for top, count in tops.most_common(room // 50)] + folders[""][: room // 40]
        return list(dict.fromkeys([*sorted(entries), *wanted]))
    room -= sum(map(len, folders)) + 14 * len(folders)
    entries = []
    for folder, files in sorted(folders.items(), key=lambda item: (bool(item[0]), len(item[1]))):
        size = sum(len(name) - len(folder) + 1 for name in files)
        if size <= room:
            entries, room = entries + files, room - size + 14
        else:
            entries += [*files[:1], f"{folder}/ ({len(files)} files)".lstrip("/")]
    return list(dict.fromkeys([*sorted(entries), *wanted]))
