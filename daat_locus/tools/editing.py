"""Tools that write and edit text files."""

import asyncio
import csv
import difflib
import re
from contextlib import suppress

from daat_locus.core import lists
from daat_locus.core.errors import Invalid
from daat_locus.core.names import DELIMITED
from daat_locus.core.text import clip
from daat_locus.core.tool import Arguments, Composed, Effect, Example, Name, Occasion, Passage, ToolResult, tool
from daat_locus.readers.tables import writing
from daat_locus.readers.text import split_lines, with_plain_line_ends
from daat_locus.rehearsal.workspace import Workspace
from daat_locus.tools.previews import preview
from daat_locus.tools.text_files import rewrite

SHOWN_LINES = 5
COMPARED_LINES = 5000
PROSE = (".md", ".txt", ".org")
LARGEST_PARSED = 4 << 20


def _whole_lines(text: str) -> str:
    text = with_plain_line_ends(text)
    return text if not text or text.endswith("\n") else text + "\n"


def _guarded(name: str, old: str, new: str, occasion: Occasion) -> str:
    return writing.without_new_formulas(old, new, occasion.request) if name.lower().endswith(DELIMITED) else new


class Write(Arguments):
    path: Name
    text: Composed


@tool(
    Effect.WRITES_WORKSPACE,
    examples=[
        Example(
            "create",
            "boat/: mooring.txt, engine-log.md",
            "short note to the yard asking them to move my boat to a dry shed by 3 nov, save it with the boat stuff",
            [
                "Thought: The note names the yard, shed C and 3 November. It goes in a new file in boat/.\n"
                'write("boat/note-to-yard.txt", """Dear Harker\'s yard,\n\nMy boat is in shed C. Could you '
                'please move it to a dry shed by 3 November?\n\nThank you.""")',
                "Created `boat/note-to-yard.txt`.",
                "Done.",
            ],
            shown="boat/mooring.txt:\nSummer: buoy 12\nWinter: shed C, Harker's yard",
        ),
        Example(
            "create",
            "stall/: prices.csv, sign.txt",
            "fais une version de l'affiche en majuscules et sans le prix, fair.txt",
            [
                "Thought: The new file stall/fair.txt gets each line in capitals, without the price line. The "
                'original stays.\nwrite("stall/fair.txt", """LOCAL HONEY\nCASH ONLY""")',
                "Created `stall/fair.txt`.",
                "Done.",
            ],
            shown="stall/sign.txt:\nLocal honey\n6 a jar\nCash only",
        ),
        Example(
            "edit",
            "",
            "reescribe la lista de controles en pasado, ya los hice",
            [
                'Thought: Each line is reworded, so I write the whole file again.\nwrite("boat/checks.md", '
                '"""# Before launch\n- Greased the winch\n- Tested the pump\n- Coiled the lines""")',
                "Changed `boat/checks.md` (3 lines added, 3 removed).",
                "Done.",
            ],
            shown="boat/checks.md:\n# Before launch\n- Grease the winch\n- Test the pump\n- Coil the lines",
        ),
    ],
)
async def write(args: Write, workspace: Workspace, occasion: Occasion) -> ToolResult:
    """Create a text file, or replace the whole text of one that you have read."""
    path = workspace.paths.writable(args.path)
    name = workspace.paths.name(path)
    is_own = (change := workspace.draft.changes.get(name)) and not change.before
    if workspace.kind(path) == "file" and not (name in occasion.seen_whole or is_own):
        shown = await preview(workspace, args.path, occasion)
        refusal = f"Not written: {name} already exists, and you had not read all of it.\n{shown.text}"
        return ToolResult(refusal, ok=False, sources=[name], is_whole=shown.is_whole)
    before = await asyncio.to_thread(workspace.draft.state, name)
    await asyncio.to_thread(
        rewrite, workspace, args.path, lambda old: _guarded(name, old, _whole_lines(args.text.lstrip("\n")), occasion)
    )
    is_same = await asyncio.to_thread(workspace.draft.state, name) == before
    return ToolResult(f"{name} already had exactly that text." * is_same)


class Append(Arguments):
    path: Name
    text: str


@tool(
    Effect.WRITES_WORKSPACE,
    examples=[
        Example(
            ("edit", "add"),
            "",
            "there's a new mark, the wreck, at bearing 210",
            [
                "Thought: It is new, so it goes at the end, in the form of the others.\n"
                'append("boat/marks.ini", """[wreck]\nbearing = 210""")',
                "Changed `boat/marks.ini` (2 lines added, 0 removed).",
                "Done.",
            ],
            shown="boat/marks.ini:\n[spit]\nbearing = 95\n[tower]\nbearing = 140",
        ),
        Example(
            ("edit", "create", "add"),
            "",
            "i've got chard and beet seeds now too",
            [
                'Thought: Two new items go at the end of the list.\nappend("allotment/seeds.txt", """* chard\n'
                '* beet""")',
                "Changed `allotment/seeds.txt` (2 lines added, 0 removed).",
                "Done.",
            ],
            shown="allotment/seeds.txt:\n* leek\n* pea",
        ),
    ],
)
async def append(args: Append, workspace: Workspace, occasion: Occasion) -> ToolResult:
    """Add lines to the end of a file, in the style of its other lines."""

    def extended(old: str) -> str:
        # A block follows an empty line where the file sets its blocks apart in that way.
        gap = "\n" * ("\n" in args.text.strip() and "\n\n" in old.strip() and not old.endswith("\n\n"))
        added, is_prose = _whole_lines(args.text.lstrip("\n")), args.path.lower().endswith(PROSE)
        if args.path.lower().endswith(DELIMITED) and old.strip() and len(old) < LARGEST_PARSED:
            try:
                with suppress(ValueError, csv.Error):  # it is no regular table
                    return writing.with_rows_added(old, added, args.path, occasion.request)
            except SyntaxError as error:
                raise Invalid(str(error)) from None
        added = lists.continued(old, added) if is_prose else gap + added
        return _whole_lines(old) + _guarded(args.path, "", added, occasion)

    def add() -> None:
        if not workspace.kind(workspace.paths.writable(args.path)) and workspace.namesakes(args.path):
            raise workspace.missing(args.path)
        rewrite(workspace, args.path, extended)

    await asyncio.to_thread(add)
    return ToolResult()


class Edit(Arguments):
    path: Name
    old: Passage
    new: str
    all: bool = False


@tool(
    Effect.WRITES_WORKSPACE,
    examples=[
        Example(
            ("edit", "fix"),
            "",
            "the glaze in firing.md should be 12 hours now",
            [
                'Thought: Only the glaze line changes.\nedit("kiln/firing.md", "1220 C, 11 hours", "1220 C, 12 hours")',
                "Changed `kiln/firing.md` (1 line added, 1 removed).",
                "Done.",
            ],
            shown="kiln/firing.md:\nBisque: 1000 C, 11 hours\nGlaze: 1220 C, 11 hours",
        ),
        Example(
            ("edit", "delete"),
            "",
            "i've used up the kale and the radish seeds",
            [
                'Thought: The kale and radish lines go.\nedit("allotment/seeds.txt", "* kale, 1 packet", "")\n'
                'edit("allotment/seeds.txt", "* radish", "")',
                "Changed `allotment/seeds.txt` (0 lines added, 2 removed).",
                "Done.",
            ],
            shown="allotment/seeds.txt:\n* kale, 1 packet\n* leek\n* radish\n* pea",
        ),
        Example(
            ("edit", "add"),
            "",
            "the pump's done",
            [
                'Thought: The box of that line gets a mark.\nedit("boat/jobs.md", "[ ] test the pump", "[x] '
                'test the pump")',
                "Changed `boat/jobs.md` (1 line added, 1 removed).",
                "Done.",
            ],
            shown="boat/jobs.md:\n- [x] grease the winch\n- [ ] test the pump\n- [ ] buy flares",
        ),
        Example(
            "edit",
            "",
            "the numbers on the sign should be in words",
            [
                'Thought: These change: 2, 12. All else stays.\nedit("stall/sign.txt", "2", "two")\n'
                'edit("stall/sign.txt", "12", "twelve")',
                "Changed `stall/sign.txt` (1 line added, 1 removed).",
                "Done.",
            ],
            shown="stall/sign.txt:\nHoney from our 2 hives, sold here for 12 years. Cash only.",
        ),
        Example(
            "edit",
            "",
            "Ugo takes over all of Pat's turns",
            [
                'Thought: One name changes wherever it stands.\nedit("choir/rota.md", "Pat", "Ugo", all=true)',
                "Changed `choir/rota.md` (2 lines added, 2 removed).",
                "Done.",
            ],
            shown="choir/rota.md:\n5 March: chairs (Pat)\n12 March: tea urn (Bodil)\n19 March: keys (Pat)",
        ),
    ],
)
async def edit(args: Edit, workspace: Workspace, occasion: Occasion) -> ToolResult:
    """Replace exact text that stands once in a file, or with all, everywhere. An empty new text removes it."""
    await asyncio.to_thread(workspace.content, args.path)
    await asyncio.to_thread(
        rewrite, workspace, args.path, lambda old: _guarded(args.path, old, _replaced(old, args), occasion)
    )
    return ToolResult()


def _replaced(text: str, args: Edit) -> str:
    old, new = with_plain_line_ends(args.old), with_plain_line_ends(args.new)
    # "30" is not a part of "300", nor "cat" of "catalogue".
    starts, ends = (bool(re.match(r"[A-Za-z0-9]", character)) for character in (old[0], old[-1]))
    alone = r"(?<![A-Za-z0-9])" * starts + re.escape(old) + r"(?![A-Za-z0-9])" * ends
    places = [found.span() for found in re.finditer(alone if not args.all or old.isdigit() else re.escape(old), text)]
    if args.all and (whole := [found.span() for found in re.finditer(alone, text)]):
        places = whole
    places = places or ([] if old.isdigit() else [found.span() for found in re.finditer(re.escape(old), text)])
    lines = list(re.finditer(rf"^{lists.MARKER}({re.escape(old)})[ \t]*(\n|\Z)", text, re.MULTILINE))
    if len(lines) == 1 and not args.all:
        places, line = [lines[0].span(1)], lines[0][0].removesuffix("\n")
        if new and "\n" not in new and lines[0].start(1) > lines[0].start() and lists.ITEM.fullmatch(line):
            return text[: lines[0].start()] + lists.reworded(line, new) + text[lines[0].start() + len(line) :]
    if not places:
        close = difflib.get_close_matches(old, split_lines(text)[:COMPARED_LINES], SHOWN_LINES, 0.3)
        hint = (
            "\n".join(["The closest lines are:", *(clip(line, 300) for line in close)]) if close else "Read it first."
        )
        raise Invalid(f'{args.path} does not contain "{clip(old, 80)}".', hint)
    if len(places) > 1 and not args.all:
        holders = (text[text.rfind("\n", 0, start) + 1 :].partition("\n")[0] for start, _ in places[:SHOWN_LINES])
        shown = "\n".join(clip(line, 300) for line in holders)
        raise Invalid(f"That text is in {args.path} {len(places)} times. Give more of the line, or all=true.\n{shown}")
    whole_lines = {} if new else {line.span(1): line.span() for line in lines}
    parts, position = [], 0
    for place in places:
        start, end = whole_lines.get(place, place)
        parts += [text[position:start], new]
        position = end
    return "".join(parts) + text[position:]
