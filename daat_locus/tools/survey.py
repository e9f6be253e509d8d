"""Grounds a request in the workspace: which files it names or resembles, and what is in them."""

import asyncio
import mimetypes
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from posixpath import basename, splitext

from daat_locus.core.errors import Problem
from daat_locus.core.plan import Column, FileView, Survey
from daat_locus.core.words import FILLER, URL, clip, quotations, relevance, stem, stems, terms, urls
from daat_locus.sandbox.workspace import Workspace
from daat_locus.tools.child import in_child
from daat_locus.tools.text_files import decode, split_lines, with_plain_line_ends

FILE_NAME = re.compile(r"[\w~./-]*[\w-]\.[A-Za-z][A-Za-z0-9]{0,6}|\.[a-z]{3,}(?:rc|ignore)|\.env")
TABLES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".xlsx", ".xls", ".ods")
# Limits that keep a survey quick in a huge workspace. Tools themselves see everything.
SURVEYED_FILES = 100_000
SEARCHED_FILES = 1000
SEARCHED_BYTES = 8 << 20
FOCUS = 3
OTHERS = 60
SHOWN_LINES = 4


async def survey(workspace: Workspace, request: str, recent: Sequence[str] = (), previous: str = "") -> Survey:
    """A follow-up may mean the paths and the words of the turn before without naming them."""
    found = await asyncio.to_thread(_survey, workspace, request[:4000], recent, previous[:1000])
    for view in found.focus:
        if view.path.lower().endswith(TABLES):
            with suppress(Problem):
                table = await in_child(workspace, "table", str(workspace.file(view.path)), None)
                view.columns = [_column(Column(**column), request) for column in table["columns"][:60]]
    return found


def _column(column: Column, request: str) -> Column:
    """Keep the values that the request mentions, spelled as the table spells them, or else the first."""
    wanted = stems(request)
    mentioned = [value for value in column.examples if not column.numeric and stems(value) and stems(value) <= wanted]
    column.mentioned = bool(mentioned)
    column.examples = mentioned[:4] or [clip(value, 40) for value in column.examples[:1]]
    return column


def _survey(workspace: Workspace, request: str, recent: Sequence[str], previous: str) -> Survey:
    files = sorted(islice(workspace.walk(workspace.root), SURVEYED_FILES), key=lambda name: name.count("/"))
    words = list(dict.fromkeys(term.removeprefix("./") for term in terms(URL.sub("", request))))
    named, missing = _named_files(workspace, request, words, files)
    loose = [word for word in words if word not in missing and word not in named and word.casefold() not in FILLER]
    folders = _named_folders(workspace, loose, files)
    # The path functions would take most of the time in a large workspace.
    names = [name.rpartition("/")[2].casefold() for name in files]
    titles = [name.rpartition(".")[0] or name for name in names]
    patterns, kinds = _patterns(loose, folders, files, dict(zip(names, titles, strict=True)))
    recent = [name for name in recent if name in files]
    focus = named or _resembling(workspace, " ".join(loose), files, titles, recent)
    resembles = bool(focus) and not named
    focus = focus or (files if len(files) == 1 else [])
    return Survey(
        resembles=resembles,
        named=named,
        missing=missing,
        folders=folders,
        patterns=patterns,
        kinds=kinds,
        focus=[_view(workspace, name, request, previous) for name in focus[: max(FOCUS, min(len(named), 8))]],
        others=[name for name in files[: OTHERS + len(focus)] if name not in focus][:OTHERS],
        file_count=len(files),
        urls=urls(request)[:10],
    )


def _named_files(workspace: Workspace, request: str, words: list[str], files: list[str]) -> tuple[list[str], list[str]]:
    folded = request.casefold()
    named = [name for name in files if " " in name and basename(name).casefold() in folded]
    missing = []
    for word in words:
        if any(word.casefold() in name.casefold().split(" ") for name in map(basename, named)):
            continue
        with suppress(Problem, OSError):
            if workspace.readable(word).is_file():
                named.append(word)
                continue
        if FILE_NAME.fullmatch(word):
            ending = "/" + word.casefold()
            matches = [name for name in files if f"/{name}".casefold().endswith(ending)]
            named += matches[:FOCUS]
            if not matches and (mimetypes.guess_type(word)[0] or len(splitext(word)[0]) > 1):
                missing.append(word)
    return list(dict.fromkeys(named)), missing


def _named_folders(workspace: Workspace, words: list[str], files: list[str]) -> list[str]:
    wanted = {word.rstrip("/").casefold() for word in words}
    folders = {name.rpartition("/")[0] for name in files}
    found = {folder for folder in folders if folder and basename(folder).casefold() in wanted}
    found |= {word.rstrip("/") for word in words if word.strip("/.~") and os.path.isdir(workspace.root / word)}
    return sorted(found)[:FOCUS]


def _patterns(
    words: list[str], folders: list[str], files: list[str], titles: dict[str, str]
) -> tuple[list[str], list[str]]:
    typed = [word for word in words if "*" in word and len(word) > 1]
    wanted = {stem(word.strip("*.")) for word in words} - {stem(basename(folder)) for folder in folders}
    globs = [f"*{word}" for word in words if re.fullmatch(r"\.\w+", word)]
    for suffix in sorted({name[len(title) :] for name, title in titles.items()} - {""}):
        family = re.split(r"[/.+-]", mimetypes.guess_type("x" + suffix)[0] or "")
        # Nearly everything is "text/...", so only plain text answers to that word.
        if wanted & {stem(kind) for kind in [suffix[1:], *family] if kind != "text" or "plain" in family}:
            globs.append(f"*{suffix}")
    kinds = list(globs)
    for word in words[:40]:
        part = word.casefold() if word.isdigit() or not word.isalpha() else stem(word)
        if len(part) > 2 and "*" not in part and word not in folders:
            matches = [name for name, title in titles.items() if part in title]
            if len(matches) > 1:
                globs.append(f"{part}*" if all(name.startswith(part) for name in matches) else f"*{part}*")

    def placed(globs: list[str]) -> list[str]:
        return [f"{folder}/{glob}" for folder in folders for glob in globs if _has_match(folder, glob, files)]

    return list(dict.fromkeys([*typed, *placed(globs), *globs]))[:12], placed(kinds) or ([] if folders else kinds)


def _has_match(folder: str, glob: str, files: list[str]) -> bool:
    return any(name.startswith(f"{folder}/") and glob.strip("*") in basename(name).casefold() for name in files)


def _resembling(
    workspace: Workspace, request: str, files: list[str], titles: list[str], recent: list[str]
) -> list[str]:
    by_name = relevance(request, titles)
    likely = sorted(range(len(files)), key=lambda index: -by_name[index])[:SEARCHED_FILES]
    texts, room = [], SEARCHED_BYTES
    for index in likely:
        text = ""
        with suppress(Problem, OSError):
            if (size := (workspace.root / files[index]).stat().st_size) <= room:
                room -= size
                text = decode(workspace.root / files[index])
        texts.append(text)
    scores = {files[i]: 2 * by_name[i] + score for i, score in zip(likely, relevance(request, texts), strict=True)}
    best = max(scores.values(), default=0)
    ranked = sorted((name for name in scores if scores[name] > best * 0.7), key=lambda name: -scores[name])
    if recent and not any(by_name):
        return [*recent, *(name for name in ranked if name not in recent)]
    return ranked or recent


def _view(workspace: Workspace, name: str, request: str, previous: str) -> FileView:
    view = FileView(path=name, size=0)
    with suppress(Problem, OSError):
        path = workspace.file(name)
        view.size = path.stat().st_size
        if view.size <= SEARCHED_BYTES:
            lines = [line for line in split_lines(with_plain_line_ends(decode(path))) if line.strip()]
            scores = relevance(request, lines, ignored=name)
            if quoted := quotations(request):  # they may be parts of words, or words too common to score
                scores = [
                    score + any(text in line for text in quoted) for score, line in zip(scores, lines, strict=True)
                ]
            if previous and not any(scores):
                scores = relevance(previous, lines, ignored=name)
            best = sorted(range(len(lines)), key=lambda index: -scores[index])[:SHOWN_LINES]
            chosen = [index for index in best if scores[index]] or best[:2]
            view.matches = any(scores)
            view.lines = [clip(lines[index], 160) for index in sorted(chosen)]
    return view
