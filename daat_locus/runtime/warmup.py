"""Loads the models of every role, and reads each stable prompt into the cache."""

import logging
from contextlib import suppress

from daat_locus.agent import answer, intent, judge, plan_prompt, rephraser
from daat_locus.agent.notation import Calls
from daat_locus.core.errors import ContextOverflow
from daat_locus.core.model import Message, Request, Role, complete
from daat_locus.runtime.rig import Rig

log = logging.getLogger(__name__)


async def warm_up(rig: Rig) -> None:
    models = {role: await rig.models.get(key) for role, key in rig.models.roles.items()}
    index = rig.skills.index(rig.settings.daemon.workspace.expanduser(), small=True)
    prefixes: list[tuple[Role, list[Message]]] = [
        ("intent", intent.prefix()),
        ("executor", answer.prefix(rig.persona(), index, small=True)),
        ("judge", judge.prefix()),
        *(
            ("planner", plan_prompt.small_prefix(name, Calls()))
            for name in plan_prompt.BRANCHES
            if name != "mcp" or rig.settings.mcp
        ),
        ("rephraser", rephraser.prefix()),
    ]
    for number, (role, messages) in enumerate(prefixes):
        model = models[role]
        if model.profile.local and model.profile.small:
            state = rig.models.states[model.profile.key]
            state.report("Reading the prompts into the cache", number / len(prefixes))
            with suppress(ContextOverflow):  # a turn will say so
                await complete(model, Request(messages, max_tokens=0, background=True))
    for key in rig.models.roles.values():
        rig.models.states[key].detail, rig.models.states[key].progress = "", None
