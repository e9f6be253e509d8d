"""What turns run on. A change of settings makes a new one, and a running turn keeps its own."""

from dataclasses import dataclass

from daat_locus.config.home import Home
from daat_locus.config.settings import Settings
from daat_locus.notes.notebook import Notebook
from daat_locus.providers.models import Models
from daat_locus.runtime.gate import Gate
from daat_locus.skills.library import SkillLibrary


@dataclass(frozen=True)
class Rig:
    home: Home
    settings: Settings
    models: Models
    gate: Gate
    skills: SkillLibrary
    notes: Notebook

    def persona(self) -> str:
        return self.home.persona.read_text("utf-8-sig", "replace").strip() if self.home.persona.exists() else ""
