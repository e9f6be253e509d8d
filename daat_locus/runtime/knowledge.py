"""What the daemon knows of the person, apart from the log: the persona, the notes, the index and the skills."""

from collections.abc import Mapping
from pathlib import Path

from daat_locus.agent.conversation import Conversation
from daat_locus.config.home import Home
from daat_locus.core.events import IntentChosen
from daat_locus.core.tool import Tool
from daat_locus.core.turn import Turn
from daat_locus.indexing.indexer import Indexer
from daat_locus.notes.notebook import Notebook
from daat_locus.rehearsal.workspace import Workspace
from daat_locus.runtime.looking import Look
from daat_locus.skills.library import SkillLibrary
from daat_locus.store.log import Session


class Knowledge:
    def __init__(self, home: Home, notes: Notebook, index: Indexer) -> None:
        self.home, self.notes, self.index, self.skills = home, notes, index, SkillLibrary(home)

    def conversation(
        self, session: Session, summary: str, turns: list[Turn], tools: Mapping[str, Tool], small: bool
    ) -> Conversation:
        index = self.skills.index(Path(session.workspace), small)
        return Conversation(session.id, self.home.read_persona(), index, summary, turns, tools, session.shared)

    async def look(
        self, workspace: Workspace, conversation: Conversation, chosen: IntentChosen, small: bool
    ) -> IntentChosen:
        chosen.survey = await Look(workspace, self.index, conversation, chosen, small).survey()
        chosen.skills = self.skills.for_request(workspace.root, conversation.turn.text, small)
        return chosen
