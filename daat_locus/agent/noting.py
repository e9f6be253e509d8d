"""Keeps the facts that a person tells. Left alone, a small model says that it has, or overwrites another."""

import json
import re

from daat_locus.agent import intent, judge, sources
from daat_locus.agent.conversation import Conversation
from daat_locus.agent.prompting import example_pairs, render, with_examples
from daat_locus.core.events import IntentChosen, PlanMade
from daat_locus.core.model import Message, Model, Request, complete
from daat_locus.core.plan import FINAL_ANSWER, Step
from daat_locus.core.text import inert_markdown, inline
from daat_locus.core.tool import Tool
from daat_locus.notes.notebook import PROFILE
from daat_locus.search.index import UNSPACED, is_telling, rank, words

PROMPTS = ("noting", "amending")
FACTS = 'start: FACT ("\\n" FACT)~0..5\nFACT: /(Note|Me): [^\\n]{3,400}/'
ARROW = " -> "
FEWEST_WORDS, LONGEST = 3, 1500
LIKELY, CORRECTS, MAY_CORRECT = 0.5, 0.75, 0.5
MAY_BE_OF_SELF = 0.1
COMPARED, MOST_PIECES = 3, 40


def prefix(name: str) -> list[Message]:
    return with_examples(render(name), example_pairs(name))


def _tool(conversation: Conversation) -> Tool | None:
    return next((tool for tool in conversation.own_tools if tool.group == "notes" and tool.holding("kept_text")), None)


async def chance_of_a_fact(model: Model, conversation: Conversation, chosen: IntentChosen) -> float:
    turn = conversation.turn
    if chosen.is_for_later or intent.is_surely(chosen, "calculate", "fix", "run", "create", "organize"):
        return 0
    is_private = not (conversation.shared or conversation.quoting or turn.queued.scheduled or turn.parts)
    fits = len(words(turn.text)) >= FEWEST_WORDS and len(turn.text) <= LONGEST
    if not (model.profile.is_guided and is_private and fits and _tool(conversation)):
        return 0
    return await judge.chance_of_yes(model, conversation, "fact", turn.text)


def quotation(conversation: Conversation) -> str:
    """The notes that answer the request. Shown one, a small model still often says that it cannot know."""
    turn, survey = conversation.turn, conversation.turn.intents[-1].survey
    if turn.attempts or survey.named or survey.likely or survey.schedules or turn.intents[-1].skills:
        return ""
    quoted = "\n\n".join(f"> {inert_markdown(line)}" for line in survey.answers)
    return quoted and f"From your notes:\n\n{quoted}"


def is_due(conversation: Conversation) -> bool:
    turn = conversation.turn
    chosen = turn.intents[-1]
    is_other_work = chosen.survey.named or chosen.skills
    return chosen.tells_a_fact >= LIKELY and not (turn.attempts or turn.asides or is_other_work)


async def plan(model: Model, conversation: Conversation) -> PlanMade | None:
    """It is the whole job if nothing else was asked for, and else an aside."""
    turn, tool = conversation.turn, _tool(conversation)
    chosen, survey = turn.intents[-1], turn.intents[-1].survey
    is_question = bool(re.search("[?？]", turn.text))
    near = [] if survey.likely else [line for line in survey.notes if "\n" not in line]
    old, chance = await _outdated(model, conversation, turn.text, near)
    # What reads as a job on files is one, unless it corrects a note.
    is_job = survey.likely and intent.chance(chosen, *intent.CHANGING, "outside") >= LIKELY
    if not tool or (chance < CORRECTS and is_job):
        return None
    facts = await _facts(model, conversation)
    # Cut up, "the old one broke and the new one is 12" says nothing.
    is_fragment = any(sum(map(is_telling, words(fact))) < 2 for note, fact in facts if not note)
    if len(facts) > 1 and not is_question and is_fragment:
        facts = [*(each for each in facts if each[0] == PROFILE), ("", " ".join(turn.text.split()))]
    steps, remarks = [], []
    for note, fact in facts:
        if len(facts) > 1:
            related = [near[hit.row] for hit in rank(fact, near) if hit.share > 0.3]
            old, chance = await _outdated(model, conversation, fact, related)
        said = fact if len(facts) > 1 else turn.text
        if chance >= CORRECTS and (amended := await _amended(model, conversation, old, said)):
            steps.append(Step(tool=tool.name, args={"text": amended, "replaces": old}))
            near.remove(old)
            continue
        steps.append(Step(tool=tool.name, args={"text": fact} | ({"note": note} if note else {})))
        if chance >= MAY_CORRECT and old.casefold() != fact.casefold():
            remarks.append(f"I also have {inline(old)}. Is that out of date? If so, tell me to forget it.")
    is_correction = any("replaces" in step.args for step in steps)
    is_all = not is_question and (is_correction or bool(remarks) or chosen.intent == "keep")
    if not steps or (not is_all and intent.is_surely(chosen, *intent.CHANGING, "calculate")):
        return None
    ending = [Step(tool=FINAL_ANSWER)] * is_all
    return PlanMade(steps=steps + ending, from_request=True, is_aside=not is_all, remark="\n\n".join(remarks))


async def _facts(model: Model, conversation: Conversation) -> list[tuple[str, str]]:
    """Each with the note that it belongs in. One with a figure or mostly words that were not said is dropped."""
    said = conversation.turn.text
    lines = (await _write(model, conversation, "noting", said, FACTS)).split("\n")
    facts = [
        (PROFILE * (kind == "Me" or await _is_for_profile(model, conversation, fact)), fact)
        for kind, _, fact in (line.partition(": ") for line in lines)
    ]
    return [
        (note, fact)
        for note, fact in dict.fromkeys(facts)
        if not sources.unfounded(fact, sources.figures(said)) and any(hit.share > 0.25 for hit in rank(fact, [said]))
    ] or [("", " ".join(said.split()))] * (conversation.turn.intents[-1].intent == "keep")


async def _is_for_profile(model: Model, conversation: Conversation, fact: str) -> bool:
    """Asked to write "Me", a small model seldom does. A line too many in the profile costs little."""
    return await judge.chance_of_yes(model, conversation, "self", fact) >= MAY_BE_OF_SELF


async def _outdated(model: Model, conversation: Conversation, said: str, near: list[str]) -> tuple[str, float]:
    """The line that is likeliest to be corrected by what was said, and that chance."""
    chances = {"": 0.0}
    for line in near[:COMPARED]:
        chances[line] = await judge.chance_of_yes(model, conversation, "correction", f"Note: {line}\nNow: {said}")
        if chances[line] > 0.9:
            break
    return max(chances.items(), key=lambda pair: pair[1])


async def _amended(model: Model, conversation: Conversation, line: str, said: str) -> str:
    """The model names a part of the line and what takes its place, so the rest cannot be lost. Empty if it might."""
    pieces = [piece.span() for piece in re.finditer(rf"{UNSPACED.pattern}|[^\s,;()\u3000-\u9fff]+", line)]
    if len(pieces) > MOST_PIECES:
        return ""
    parts = {line[start:end] for number, (start, _) in enumerate(pieces) for _, end in pieces[number:]}
    choices = " | ".join(json.dumps(part + ARROW, ensure_ascii=False) for part in sorted(parts))
    written = await _write(
        model, conversation, "amending", f"Note: {line}\nNow: {said}", f"start: ({choices}) /[^\\n>]{{1,200}}/"
    )
    old, _, new = written.partition(ARROW)
    loses_a_value = len(sources.FIGURE.findall(old)) > max(len(sources.FIGURE.findall(new)), 1)
    amended = line.replace(old, new.strip())
    is_true = not sources.unfounded(new, sources.figures(f"{said} {old}")) and amended != line
    return amended if new and is_true and line.count(old) == 1 and not loses_a_value else ""


async def _write(model: Model, conversation: Conversation, prompt: str, text: str, grammar: str) -> str:
    messages = [*prefix(prompt), Message("user", text)]
    request = Request(messages, grammar=grammar, max_tokens=400, may_think=False, undated=True, owner=conversation.id)
    written, finished = await complete(model, request)
    return written.strip() * (finished.reason == "stop")
