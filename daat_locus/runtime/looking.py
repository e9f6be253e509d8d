"""Gathers what may bear on a request: files, notes, skills and MCP tools."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress

from daat_locus.agent import intent
from daat_locus.agent.conversation import Conversation
from daat_locus.core.errors import Problem
from daat_locus.core.events import IntentChosen
from daat_locus.core.plan import Preview, Survey
from daat_locus.core.tool import Tool
from daat_locus.core.turn import Turn
from daat_locus.notes.notebook import Notebook
from daat_locus.rehearsal.workspace import Workspace
from daat_locus.search import files
from daat_locus.search.index import leading, rank, weight
from daat_locus.tools.previews import preview

READ_REQUEST = 2000
NOTE_LINES, LONGEST_NOTE_LINE, NOTE_SHARE = 3, 600, 0.3
TELLING_MATCH, STRONG_MATCH = 0.6, 1.8
ELSEWHERE = ("chat", "calculate", "keep", "web", "outside")
MOST_NAMED = 20
# Each by whether the model is small.
OFFERED_TOOLS = {True: 3, False: 8}
LISTING_ROOM = {True: 1200, False: 4000}
PREVIEWS = {True: 2, False: 3}


async def survey(
    workspace: Workspace, notes: Notebook, conversation: Conversation, chosen: IntentChosen, small: bool
) -> Survey:
    if not workspace.root.is_dir():
        raise Problem(f"The workspace {workspace.root} no longer exists.", "Restore it, or start a new conversation.")
    text = conversation.turn.text[:READ_REQUEST]
    # Reading is most of a turn's time, so a request that is surely about no file is shown only a strong match.
    is_elsewhere = intent.is_surely(chosen, *ELSEWHERE)
    is_follow_up = any(turn.seen for turn in conversation.turns[-2:-1])
    needed = STRONG_MATCH if is_follow_up or (chosen.intent in ELSEWHERE and chosen.intent != "keep") else TELLING_MATCH
    found = await asyncio.to_thread(_files, workspace, text, conversation.turns[-2:-1], needed, small)
    found.listing = found.listing if found.named or found.matches or not is_elsewhere else []
    if not intent.is_surely(chosen, "organize", "delete"):
        for name in found.named[: PREVIEWS[small]]:
            with suppress(Problem, OSError):
                found.previews.append(Preview(path=name, text=await preview(workspace, name, text)))
    if not conversation.shared:
        lines = await asyncio.to_thread(notes.search, text, NOTE_LINES, NOTE_SHARE)
        found.notes = [line.text[:LONGEST_NOTE_LINE] for line in lines]
    found.tools = _matching_tools(conversation.tools.values(), text)[: OFFERED_TOOLS[small]]
    return found


def _files(workspace: Workspace, text: str, earlier: list[Turn], needed: float, small: bool) -> Survey:
    names = list(workspace.walk(workspace.root))
    named = files.named_in(text, names)[:MOST_NAMED]
    matching = {} if named else files.telling(workspace.root, names, text, needed)
    recent = [name for turn in earlier for name in sorted(turn.seen)[:MOST_NAMED] if name in names]
    listing = files.outline(names, LISTING_ROOM[small], [*named, *recent, *matching])
    folders = {"", *(name.rpartition("/")[0] for name in listing)}
    listing += [
        f"{folder}/.git/".lstrip("/") for folder in sorted(folders) if (workspace.root / folder / ".git").exists()
    ]
    likely = [name for name, match in matching.items() if match.worth >= STRONG_MATCH]
    return Survey(listing=listing, named=named, matches=[match.text for match in matching.values()], likely=likely)


def _matching_tools(tools: Iterable[Tool], text: str) -> list[str]:
    outside = [tool for tool in tools if tool.group == "mcp"]
    hits = rank(text, [tool.description for tool in outside], [tool.name for tool in outside]) if outside else []
    return [
        outside[hit.row].name for hit in leading(hits, len(hits), 0.5) if sum(map(weight, hit.words)) >= TELLING_MATCH
    ]
