"""Gathers what bears on a request: files, notes and MCP tools."""

import asyncio
from collections.abc import Iterable
from pathlib import Path

from daat_locus.agent.conversation import Conversation
from daat_locus.core.errors import Problem
from daat_locus.core.plan import Survey
from daat_locus.core.times import repetition
from daat_locus.core.tool import Tool
from daat_locus.core.turn import Turn
from daat_locus.core.words import QUOTED, relevance, stems
from daat_locus.runtime.rig import Rig
from daat_locus.sandbox.workspace import Workspace
from daat_locus.tools.survey import survey

NOTE_LINES = 3
LONGEST_NOTE_LINE = 600
NOTE_SHARE = 0.3
OFFERED_TOOLS = {True: 3, False: 8}  # by whether the model is small


async def ground(rig: Rig, root: Path, conversation: Conversation, small: bool) -> Survey:
    if not root.is_dir():
        raise Problem(f"The workspace {root} no longer exists.", "Restore it, or start a new conversation.")
    earlier, text = conversation.turns[:-1], conversation.turn.text
    found = await survey(
        Workspace(root, rig.gate.sandbox), text, _recent_paths(earlier), earlier[-1].text if earlier else ""
    )
    if not conversation.turn.queued.scheduled:
        phrase = repetition(QUOTED.sub("", text[:2000]), conversation.turn.asked_at)
        is_file_text = any(stems(phrase) <= stems(line) for view in found.focus for line in view.lines)
        found.repeats = "" if is_file_text else phrase
    if not conversation.shared:
        lines = await asyncio.to_thread(rig.notes.search, text[:2000], NOTE_LINES, NOTE_SHARE)
        found.notes = [line.text[:LONGEST_NOTE_LINE] for line in lines]
    found.tools = _matching_tools(rig.gate.tools.values(), text[:2000])[: OFFERED_TOOLS[small]]
    return found


def _matching_tools(tools: Iterable[Tool], text: str) -> list[str]:
    summaries = {tool.name: f"{tool.name} {tool.description}" for tool in tools if tool.group == "mcp"}
    scores = dict(zip(summaries, relevance(text, list(summaries.values())), strict=True))
    wanted = stems(text)
    close = [name for name in scores if wanted & stems(name) or len(wanted & stems(summaries[name])) > 1]
    return sorted(close, key=lambda name: -scores[name])


def _recent_paths(earlier: list[Turn]) -> list[str]:
    """The files that the last turn wrote, read or found."""
    if not earlier or not earlier[-1].attempts or not earlier[-1].ended:
        return []
    turn, attempt = earlier[-1], earlier[-1].attempts[-1]
    written = [change.path for change in turn.changes if change.after]
    used = [str(value) for call in attempt.calls for name, value in call.step.args.items() if name in ("path", "files")]
    found = [
        word.strip(".,:()`") for _, result in attempt.results for word in result.summary.partition("\n")[0].split()
    ]
    return list(dict.fromkeys([*written, *used, *found]))[:40]
