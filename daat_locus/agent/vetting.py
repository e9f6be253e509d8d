"""Goes over a move's arguments, by what each holds, before it is recorded."""

from daat_locus.agent import judge, sources, timing
from daat_locus.agent.conversation import Conversation
from daat_locus.core.events import PlanMade
from daat_locus.core.model import Model
from daat_locus.core.plan import FINAL_ANSWER, Step
from daat_locus.core.text import clip
from daat_locus.search.index import rank

SAME_THING = 0.7


async def vet(model: Model, conversation: Conversation, plan: PlanMade) -> str:
    """Changes the plan in place. Returns a question if that is to end the turn."""
    for step in [step for step in plan.steps if step.tool in conversation.tools]:
        tool = conversation.tools[step.tool]
        if model.profile.is_guided and tool.holding("composed"):
            step.args[tool.required[0]] = _placed(str(step.args[tool.required[0]]), conversation)
        outdated = [str(step.args[name]) for name in tool.holding("outdated") if step.args.get(name)]
        for text in outdated:
            if not await _is_meant(model, conversation, text):
                plan.question = "I am not sure that this is the one that you mean."
        for name in tool.holding("time"):
            rest = " ".join(str(value) for key, value in step.args.items() if key != name)
            reading = await timing.read(model, conversation, rest, bool(outdated), str(step.args.get(name) or ""))
            if not reading.phrase:
                plan.steps = [Step(tool=FINAL_ANSWER)]
                return reading.question
            step.args[name], plan.question = reading.phrase, plan.question or reading.question
            plan.is_timed = True
            if model.profile.small and not plan.question:
                plan.question = timing.UNSURE  # it wrote that time amid other work
    return ""


def _placed(path: str, conversation: Conversation) -> str:
    """A small model may take a folder from its examples. One that nobody has seen or named is left out."""
    top = path.partition("/")[0]
    is_known = top.casefold() in sources.known_text(conversation).casefold()
    return path if is_known or top == path or not top.isalpha() else path.rpartition("/")[2]


async def _is_meant(model: Model, conversation: Conversation, text: str) -> bool:
    """Asked to remove what does not exist, a model takes the nearest thing that does."""
    if any(hit.share > 0.99 for hit in rank(text, [conversation.turn.text])):
        return True
    case = f"Request: {judge.request_in_context(conversation)}\nItem: {clip(text, 300)}"
    return await judge.chance_of_yes(model, conversation, "item", case) >= SAME_THING
