"""File names: those that a request gives or resembles, and an outline of many."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from daat_locus.search.index import weight, words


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


def mentioned_in(text: str, path: str, names: list[str]) -> list[str]:
    """The files beside that one, and of its type, whose name without the ending stands in its text."""
    own = Path(path)
    return spoken_of(text, [n for n in names if (Path(n).parent, Path(n).suffix) == (own.parent, own.suffix)], [path])


def spoken_of(text: str, names: list[str], known: list[str]) -> list[str]:
    """Those whose name without the ending stands in the text, and is not that of a known file."""
    taken = {Path(name).stem for name in known}
    return [name for name in names if (stem := Path(name).stem) not in taken and _stands_in(stem, text.casefold())]


def common_pattern(names: Sequence[str]) -> str:
    """A pattern that fits them all, and takes no part of a figure or a word as fixed."""
    shared = "".join(same[0] for same in takewhile(lambda same: len(set(same)) == 1, zip(*names, strict=False)))
    start = re.sub(r"(?:\d[\d_.-]*|[^\W_]+)$", "", shared)
    return f"{start}*{Path(names[0]).suffix}"


def _stands_in(name: str, text: str) -> bool:
    return bool(re.search(rf"(?<![a-z0-9_.-]){re.escape(name.casefold())}(?![a-z0-9_])", text))


def by_name(names: list[str], request: str) -> list[str]:
    """Those that hold most of the request's words first, then those nearest the top."""
    starts = {word[:5] for word in words(request)[:40] if weight(word) > 0.3}
    return sorted(names, key=lambda name: (-sum(map(name.casefold().__contains__, starts)), name.count("/")))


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


def is_counted(entry: str) -> bool:
    """Whether an entry of an outline stands for a folder's files."""
    return bool(re.search(r"(?:^|/ ?)\(\d+ files\)$", entry.lstrip()))


def folders_of(entries: Sequence[str]) -> list[str]:
    folders = (entry.removesuffix("/").rpartition("/")[0] for entry in entries)
    return [f"{folder}/" for folder in dict.fromkeys(folders) if folder]


def around(entries: Sequence[str], chosen: Sequence[str]) -> list[str]:
    """Those in the same folders as the chosen ones, and the other folders by name."""
    near = {name.rpartition("/")[0] for name in chosen}
    beside = [entry for entry in entries if entry.removesuffix("/").rpartition("/")[0] in near]
    return beside + [folder for folder in folders_of(entries) if folder[:-1] not in near]
