"""The tool that turns a finished job into a skill."""

import asyncio
from typing import Annotated

from pydantic import Field

from daat_locus.core.errors import Conflict
from daat_locus.core.tool import Arguments, Effect, Example, Occasion, Review, ToolResult, said, tool
from daat_locus.skills import recipes
from daat_locus.skills.library import SkillLibrary


class NewSkill(Arguments):
    name: Annotated[str, Field(min_length=1, max_length=64)]


def _text(args: NewSkill, occasion: Occasion) -> tuple[str, str]:
    request, steps = occasion.earlier_job
    if not steps:
        raise Conflict("This conversation has no finished job to save.", "Do the job first.")
    name = "-".join(args.name.lstrip("$").split())
    return name, recipes.written(name, request, steps)


async def _review(args: NewSkill, occasion: Occasion, skills: SkillLibrary) -> Review:
    name, text = _text(args, occasion)
    skills.check_new(name)
    return Review(text)


@tool(
    Effect.KEEPS,
    Effect.OUTSIDE,
    group="skills",
    review=_review,
    examples=[
        Example(
            None,
            "",
            "I'll want that again, keep it as a skill called honey total",
            ['save_skill("honey-total")', "Saved the skill honey-total.", "Done."],
        )
    ],
)
async def save_skill(args: NewSkill, occasion: Occasion, skills: SkillLibrary) -> ToolResult:
    """Save the last finished job, with its program, as a skill."""
    name, text = _text(args, occasion)
    await asyncio.to_thread(skills.write, name, text, None)
    return said(f"Saved the skill `{name}`. Write `${name}` to run it again.")
