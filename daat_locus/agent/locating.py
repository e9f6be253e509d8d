"""Has a small model name the files that a request needs, so that it makes its first move with them in view."""

import json
from collections.abc import Sequence

from daat_locus.agent.context import by_folder
from daat_locus.agent.conversation import Conversation
from daat_locus.agent.prompting import example_file, render, with_examples
from daat_locus.core.model import Message, Model, Request, complete
from daat_locus.core.text import clip, without_middle
from daat_locus.search.files import folders_of, is_counted

NONE = "none"
MOST = 3


def prefix() -> list[Message]:
    pairs = [
        (render("located", **{"matches": [], "earlier": ""} | row), row["reply"]) for row in example_file("locate")
    ]
    return with_examples(render("locate"), pairs)


async def locate(model: Model, conversation: Conversation, listing: Sequence[str], matches: Sequence[str]) -> list[str]:
    """A folder's name ends in a slash."""
    earlier = "".join(
        f"{clip(turn.text, 200)} ({', '.join(turn.touched[:MOST]) or NONE})" for turn in conversation.turns[-2:-1]
    )
    request = without_middle(conversation.turn.text, 600)
    case = render("located", files=by_folder(listing), matches=matches, earlier=earlier, request=request)
    names = [name for name in [*listing, *folders_of(listing)] if not is_counted(name) and not name.endswith(".git/")]
    choices = " | ".join(json.dumps(name, ensure_ascii=False) for name in names if "\n" not in name)
    grammar = f'start: "{NONE}" | name ("\\n" name)~0..{MOST - 1}\nname: {choices}'
    asked = Request(
        [*prefix(), Message("user", case)], grammar=grammar, may_think=False, undated=True, owner=conversation.id
    )
    written, _ = await complete(model, asked)
    return [name for name in dict.fromkeys(written.split("\n")) if name in names]
