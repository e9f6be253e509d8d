"""Has a small model write a text or an answer from files, in a prompt without tools.

Among calls and examples, it only copies the source, or answers from a part of it.
"""

import re

from daat_locus.agent import context
from daat_locus.agent.conversation import Conversation
from daat_locus.agent.prompting import render
from daat_locus.core.model import Message, Model, Request, complete
from daat_locus.core.plan import Step

FENCED = re.compile(r"\s*```\w*\n(.*?)\n?```\s*", re.DOTALL)


PROMPTS = ("compose", "answer")


def prefix(persona: str, name: str = "compose") -> list[Message]:
    return [Message("system", render(name, persona=persona))]


def request(conversation: Conversation, path: str = "", prompt: str = "compose") -> Request:
    *earlier, _ = context.talk(conversation, prefix(conversation.persona, prompt))
    shown, text = context.hints(conversation), conversation.turn.text
    asked = Message("user", render("composed", shown=shown, request=text, path=path))
    return Request([*earlier, asked], stop_loops=True, undated=True, owner=conversation.id)


async def fill(model: Model, conversation: Conversation, step: Step) -> bool:
    """Writes the text that the step left open. Returns whether that came to an end."""
    tool = conversation.tools[step.tool]
    for name in [name for name in tool.holding("composed") if not step.args[name]]:
        text, finished = await complete(model, request(conversation, str(step.args[tool.required[0]])))
        step.args[name] = fenced[1] if (fenced := FENCED.fullmatch(text)) else text.strip()
        if finished.reason != "stop" or not step.args[name]:
            return False
    return True
