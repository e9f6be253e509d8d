"""What the daemon knows of the person, apart from the log: the persona, the notes, the index and the skills."""

from collections.abc import Mapping
from pathlib import Path

from daat_locus.agent.conversation import Conversation
from daat_locus.config.home import Home
from daat_locus.core.events import IntentChosen
from daat_locus.core.model import Model, Profile
from daat_locus.core.tool import Tool
from daat_locus.core.turn import Turn
from daat_locus.indexing.indexer import Indexer
from daat_locus.notes.notebook import Notebook
from daat_locus.providers.models import Models
from daat_locus.rehearsal.workspace import Workspace
from daat_locus.runtime.looking import Look
from daat_locus.runtime.recall import Recall
from daat_locus.runtime.recollection import Recollection
from daat_locus.schedules.book import Schedules
from daat_locus.skills.library import SkillLibrary
from daat_locus.store.log import Session

PROFILE_ROOM = {True: 400, False: 2000}  # by whether the model is small


class Knowledge:
    def __init__(self, home: Home, notes: Notebook, index: Indexer, schedules: Schedules, models: Models) -> None:
        self.home, self.notes, self.index, self.skills = home, notes, index, SkillLibrary(home)
        self.recollection = Recollection(notes, models)
        self._schedules, self._recall = schedules, Recall(notes, index, self.recollection)

    def conversation(
        self, session: Session, summary: str, turns: list[Turn], tools: Mapping[str, Tool], model: Profile
    ) -> Conversation:
        # A guided model never opens a skill by itself, and is given the one that matches.
        index = "" if model.is_guided else self.skills.index(Path(session.workspace), model.small)
        profile = [] if session.shared else self.notes.profile(PROFILE_ROOM[model.small])
        persona = self.home.read_persona()
        return Conversation(session.id, persona, index, summary, turns, tools, session.shared, profile)

    async def look(
        self, workspace: Workspace, conversation: Conversation, chosen: IntentChosen, model: Model
    ) -> IntentChosen:
        look, text = Look(workspace, self.index, conversation, chosen, model), conversation.turn.text
        chosen.survey = await look.survey(self._recall, self._schedules)
        chosen.skills = self.skills.for_request(workspace.root, text, model.profile.small)
        if replay := self.skills.saved_steps(workspace.root, text):
            chosen.replay, chosen.intent, chosen.odds, chosen.is_for_later = replay, "run", {"run": 1}, False
        return chosen
