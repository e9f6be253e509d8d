"""What the agent knows when it works on a turn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from daat_locus.core.tool import Tool
from daat_locus.core.turn import Turn

# Someone else's text is shown for this many turns, and nothing is changed unasked while it is.
QUOTED_TURNS = 3


@dataclass(frozen=True)
class Conversation:
    id: str
    persona: str
    skills_index: str
    summary: str
    turns: list[Turn]
    """Those since the last compaction. The last is the one in progress."""
    tools: Mapping[str, Tool]
    shared: bool = False
    profile: Sequence[str] = ()
    """What the notes say of who the person is."""

    @property
    def turn(self) -> Turn:
        return self.turns[-1]

    @property
    def quoting(self) -> list[str]:
        """The ids of the turns whose quoted text the model is shown."""
        return [turn.id for turn in self.turns[-QUOTED_TURNS:] if turn.queued.quoted]

    @property
    def own_tools(self) -> list[Tool]:
        return [tool for tool in self.tools.values() if tool.group != "mcp"]

    @property
    def offered_tools(self) -> list[Tool]:
        """All of our own, and the MCP tools that match this request or the one before."""
        matched = {name for turn in self.turns[-2:] for chosen in turn.intents for name in chosen.survey.tools}
        return [tool for tool in self.tools.values() if tool.group != "mcp" or tool.name in matched]
