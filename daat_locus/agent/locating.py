"""Has a small model name the files that a request needs, so that it makes its first move with them in view."""

import json
from collections.abc import Sequence
from dataclasses import replace

from daat_locus.agent.context import by_folder
from daat_locus.agent.conversation import Conversation
from daat_locus.agent.prompting import example_file, render, with_examples
from daat_locus.core.model import Message, Model, Request, complete
from daat_locus.core.text import clip, without_middle
from daat_locus.search.files import folders_of, is_counted

NONE = "none"
MOST, SURE_OF_MORE = 3, 0.35


def prefix() -> list[Message]:
    pairs = [
        (render("located", **{"matches": [], "earlier": ""} | row), row["reply"]) for row in example_file("locate")
    ]
    return with_examples(render("locate"), pairs)


async def locate(
    model: Model, conversation: Conversation, listing: Sequence[str], matches: Sequence[str], most: int
) -> list[str]:
    """A folder's name ends in a slash."""
    earlier = "".join(
        f"{clip(turn.text, 200)} ({', '.join(turn.touched[:MOST]) or NONE})" for turn in conversation.turns[-2:-1]
    )
    request = without_middle(conversation.turn.text, 600)
    case = render("located", files=by_folder(listing), matches=matches, earlier=earlier, request=request)
    names = [name for name in [*listing, *folders_of(listing)] if not is_counted(name) and not name.endswith(".git/")]
    names, chosen = [name for name in names if "\n" not in name], list[str]()
    asked = Request([*prefix(), Message("user", case)], may_think=False, undated=True, owner=conversation.id)
    while len(chosen) < most and (left := [name for name in names if name not in chosen]):
        start = _literal("\n".join(chosen))
        rule = f'{start} ("\\n" name)?' if chosen else f'"{NONE}" | name'
        grammar = f"start: {rule}\nname: {' | '.join(map(_literal, left))}"
        written, finished = await complete(model, replace(asked, grammar=grammar))
        # Once it has begun a list, a small model goes on with whatever file comes next.
        if (name := written.rpartition("\n")[2]) not in left or (chosen and finished.confidence < SURE_OF_MORE):
            break
        chosen.append(name)
    return chosen


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
