"""Fills in the arguments that had to wait for a result."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from daat_locus.agent import plan_prompt
from daat_locus.agent.conversation import Conversation
from daat_locus.agent.notation import notation_for
from daat_locus.agent.offers import Offer, one_of, open_offers
from daat_locus.core.errors import Unavailable
from daat_locus.core.events import StepFilled
from daat_locus.core.model import Message, Model, Request, complete
from daat_locus.core.plan import Step
from daat_locus.core.tool import Tool
from daat_locus.core.turn import Call

OWN_TOKENS = 400
MOST_COLUMNS = 6
HEADING = r'[^",:\\\x00-\x1f0-9]{1,30}'
CELL = r'[^",\\\x00-\x1f]{1,60}'


async def fill(model: Model, tools: Mapping[str, Tool], conversation: Conversation, call: Call) -> StepFilled:
    async def ask(results: Sequence[str]) -> Step:
        messages = plan_prompt.messages(conversation, tools, notation, small)
        messages.append(Message("user", plan_prompt.fill_question(results, call.step, notation)))
        request = Request(messages, stop_loops=True, owner=conversation.id)
        if small:  # it may ramble for minutes
            request = replace(request, temperature=0, max_tokens=model.count_tokens("".join(results)) + OWN_TOKENS)
        text, finished = await complete(model, notation.constrain(request, [offer], [], 1))
        if finished.reason != "stop":
            raise Unavailable(f"The model did not finish writing the arguments of {call.step.tool}.", "Ask for less.")
        return notation.read(text)[0]

    notation, small = notation_for(model), model.profile.small
    attempt = conversation.turn.attempts[-1]
    gathered = plan_prompt.gathered(attempt, call)
    read = [step.args["path"] for step, _ in attempt.results if step.tool == "read_file"]
    documents = [name for name in dict.fromkeys(read) if re.fullmatch(CELL, name) and not name.lower().endswith(".csv")]
    offer = _offer(tools[call.step.tool], call.step, documents if small and len(documents) == len(gathered) else [])
    if small and offer.tool.group == "notes" and "text" in offer.arguments and len(gathered) > 1:
        # Shown several sources at once, a small model writes about the first alone.
        parts = [await ask([result]) for result in gathered]
        text = "\n\n".join(dict.fromkeys(part.args["text"].strip() for part in parts))
        return StepFilled(index=call.index, step=Step(tool=call.step.tool, args=parts[0].args | {"text": text}))
    return StepFilled(index=call.index, step=await ask(gathered))


def _offer(tool: Tool, step: Step, documents: Sequence[str]) -> Offer:
    schemas = open_offers([tool])[0].arguments
    fixed = {name: {"enum": [value]} for name, value in step.args.items() if value is not None}
    arguments = {name: schemas[name] | fixed.get(name, {}) for name in step.args}
    if len(documents) > 1 and step.tool == "write_file" and step.args["path"].lower().endswith(".csv"):
        arguments["text"] |= {"pattern": _table_pattern(documents)}
    return Offer(tool, arguments)


def _table_pattern(documents: Sequence[str]) -> str:
    """A header, then one row for each document. Left free, a small model copies the texts."""
    tables = (
        rf"file(,{HEADING}){{{width}}}" + "".join(rf"\n{one_of([name])}(,{CELL}){{{width}}}" for name in documents)
        for width in range(1, MOST_COLUMNS)
    )
    return f"^({'|'.join(tables)})$"
