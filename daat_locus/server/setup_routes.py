"""REST for what a person sets up: settings, providers, models, the persona and skills."""

import asyncio
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from daat_locus.config import editing, loading
from daat_locus.config.home import write_atomically
from daat_locus.core.errors import Conflict, Invalid
from daat_locus.runtime.configuring import Configuring
from daat_locus.runtime.knowledge import Knowledge
from daat_locus.runtime.pulls import Pulls, PullView
from daat_locus.runtime.sessions import DEFAULT_WORKSPACE, Sessions
from daat_locus.runtime.status import Status
from daat_locus.skills.recipes import frontmatter
from daat_locus.skills.skill import LARGEST, Skill

Name = Annotated[str, Field(pattern=r"^\w[\w .:-]{0,63}$")]
Spec = Annotated[str, Field(min_length=1, max_length=150)]
Revision = Annotated[str, Field(pattern=r"^[A-Za-z0-9_./-]{1,40}$")]
Was = Annotated[str | None, Field(description="The text that was edited. If it has changed since, nothing is written.")]


class Persona(BaseModel, extra="forbid"):
    text: Annotated[str, Field(max_length=20_000)]


class PersonaChange(Persona):
    was: Was = None


class Pull(BaseModel, extra="forbid"):
    spec: Spec
    revision: Revision = "main"


class SettingChange(BaseModel, extra="forbid"):
    key: str
    value: str = Field(description="TOML, or plain text. Empty restores the default.")


class SettingList(BaseModel):
    settings: list[editing.SettingView]
    notices: list[str]


class NewProvider(BaseModel, extra="forbid"):
    name: Name
    type: Literal["openai", "openai-compatible", "github-copilot", "openai-codex-oauth"]
    base_url: str = ""
    api_key: str = ""


class NewModel(BaseModel, extra="forbid"):
    key: Name
    provider: str
    model_id: Annotated[str, Field(min_length=1, max_length=1000)]
    revision: Revision = "main"
    main: bool = False


class NewSkill(BaseModel, extra="forbid"):
    name: Name
    description: Annotated[str, Field(min_length=1, max_length=1024)]
    text: Annotated[str, Field(max_length=LARGEST // 4)]


class SkillText(BaseModel, extra="forbid"):
    text: Annotated[str, Field(max_length=LARGEST // 4)]
    was: Was = None


def refuse_if_changed(was: str | None, now: str) -> None:
    if was is not None and was.replace("\r\n", "\n").strip() != now.strip():
        raise Conflict("It was changed elsewhere while you edited it.", "Nothing was saved.")


def router(
    configuring: Configuring, knowledge: Knowledge, sessions: Sessions, status: Status, pulls: Pulls
) -> APIRouter:
    routes, home, skills = APIRouter(prefix="/api"), knowledge.home, knowledge.skills

    def skill_named(name: str) -> Skill:
        return skills.find(sessions.paths(DEFAULT_WORKSPACE).root, name)

    @routes.get("/settings")
    async def read_settings() -> SettingList:
        return SettingList(settings=editing.describe(loading.load(home)), notices=status.config_notices)

    @routes.patch("/settings")
    async def change_setting(body: SettingChange) -> SettingList:
        if editing.MASK in body.value:
            raise Invalid("That is the mask, not the secret.", "Type the new value, or a reference such as $NAME.")
        key = editing.split_key(body.key)
        await configuring.change({key: editing.typed(key, body.value.strip())})
        return await read_settings()

    @routes.post("/providers", status_code=204)
    async def add_provider(body: NewProvider) -> None:
        """One that needs a login is added after it. The Models page shows where to log in."""
        await configuring.add_provider(body.name, body.type, body.api_key.strip(), body.base_url.strip())

    @routes.post("/providers/{name}/test")
    async def test_provider(name: str) -> dict[str, list[str]]:
        return {"models": await configuring.try_provider(name)}

    @routes.delete("/providers/{name}", status_code=204)
    async def remove_provider(name: str) -> None:
        await configuring.remove("providers", name)

    @routes.post("/configured-models", status_code=204)
    async def add_model(body: NewModel) -> None:
        await configuring.add_model(body.key, body.provider, body.model_id.strip(), body.revision, body.main)

    @routes.post("/configured-models/{key}/test")
    async def test_model(key: str) -> dict[str, str]:
        return {"reply": await configuring.try_model(key)}

    @routes.delete("/configured-models/{key}", status_code=204)
    async def remove_model(key: str) -> None:
        await configuring.remove("models", key)

    @routes.get("/models")
    async def list_model_files() -> dict[str, list[Any]]:
        return {"installed": pulls.installed(), "pulls": pulls.all()}

    @routes.post("/models")
    async def pull_model(body: Pull) -> PullView:
        return pulls.start(body.spec.strip(), body.revision)

    @routes.delete("/models", status_code=204)
    async def remove_model_file(pull: Annotated[Pull, Query()]) -> None:
        pulls.remove(pull.spec, pull.revision)

    @routes.delete("/pulls", status_code=204)
    async def cancel_pull(spec: Annotated[Spec, Query()]) -> None:
        await pulls.cancel(spec)

    @routes.get("/persona")
    async def read_persona() -> Persona:
        return Persona.model_construct(text=home.read_persona())

    @routes.put("/persona", status_code=204)
    async def write_persona(body: PersonaChange) -> None:
        # No other request runs between the check and the write.
        refuse_if_changed(body.was, home.read_persona())
        write_atomically(home.persona.resolve(), body.text.encode())

    @routes.post("/skills", status_code=204)
    async def add_skill(body: NewSkill) -> None:
        text = f"{frontmatter(body.name, body.description)}\n\n{body.text.strip()}\n"
        await asyncio.to_thread(skills.write, body.name, text, None)

    @routes.get("/skills")
    async def read_skill(name: str) -> SkillText:
        """By its name or its path."""
        return SkillText.model_construct(text=skill_named(name).source())

    @routes.put("/skills", status_code=204)
    async def write_skill(name: str, body: SkillText) -> None:
        skill = skill_named(name)
        refuse_if_changed(body.was, skill.source())
        skills.write(skill.name, body.text, skill)

    return routes
