"""What the index holds of each file, note and conversation. Every function blocks on the disk."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from daat_locus.core.errors import Problem
from daat_locus.core.names import SHEETS, under
from daat_locus.core.text import clip
from daat_locus.core.turn import Turn
from daat_locus.notes.notebook import Notebook
from daat_locus.readers import documents
from daat_locus.readers.document import Document
from daat_locus.readers.text import decoded, with_plain_line_ends
from daat_locus.search.splitting import passages
from daat_locus.search.store import Entry

PROSE = (".txt", ".md", ".rst", ".org", ".tex", ".adoc", *documents.SUFFIXES)
# Of a log, a table or a program, the start says what it is about. The tools go through the rest.
READ_BYTES = {True: 4 << 20, False: 64 << 10}
MOST_PASSAGES, EMBEDDED_OF_DATA = 20_000, 4
UNFINISHED = " without OCR"


def stamp_of(path: Path) -> str:
    try:
        status = os.stat(path)
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def is_document(name: str) -> bool:
    """Archives are opened only when they are asked about."""
    return name.lower().endswith(documents.SUFFIXES) and not name.lower().endswith(documents.ARCHIVES)


def of_document(name: str, stamp: str, document: Document) -> Entry:
    title = " ".join(re.split(r"[\W_]+", name)).strip()
    has_places = len(document.parts) > 1
    found = ((place * has_places, text) for place, part in document.parts for text in passages(part))
    is_prose = name.lower().endswith(PROSE) and not name.lower().endswith(SHEETS)
    return Entry(
        name,
        stamp + UNFINISHED * document.has_scans_left,
        list(islice(found, MOST_PASSAGES)) or [("", "")],
        title,
        "; ".join(document.omitted),
        MOST_PASSAGES if is_prose else EMBEDDED_OF_DATA,
    )


def of_text_file(root: Path, name: str, stamp: str) -> Entry:
    """One that is not text is found by its name alone."""
    text, most = "", READ_BYTES[name.lower().endswith(PROSE)]
    with suppress(OSError, Problem), under(root, name).open("rb") as file:
        data = file.read(most)
        whole_lines = (
            data
            if len(data) < most
            else data[: (data.rfind(b"\n\0") + 2 if b"\n\0" in data else data.rfind(b"\n") + 1)]
        )
        text = with_plain_line_ends(decoded(whole_lines, name)[0])
    return of_document(name, stamp, Document([("", text)]))


def of_note(notebook: Notebook, title: str, stamp: str) -> Entry:
    lines: Iterable[str] = []
    with suppress(OSError, Problem):
        lines = notebook.lines(title)
    return Entry(title, stamp, [("", line) for line in lines])


def of_turn(session: str, turn: Turn) -> Entry:
    """Only talk is kept. What a job found or changed is in the files, and may be out of date."""
    is_talk = turn.ended and turn.ended.status == "done" and not (turn.calls or turn.settled or turn.queued.scheduled)
    is_talk = is_talk and not any(chosen.survey.previews or chosen.survey.notes for chosen in turn.intents)
    said = f"The user said: {clip(turn.text, 300)} You replied: {clip(turn.ended.answer, 200)}" if turn.ended else ""
    return Entry(f"{session} {turn.id}", "", [(f"{turn.asked_at:%-d %B %Y}", " ".join(said.split()))] * bool(is_talk))
