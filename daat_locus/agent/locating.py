"""Has a small model name the files that a request needs, so that it makes its first move with them in view."""

from dataclasses import replace

from daat_locus.agent.context import by_folder
from daat_locus.agent.conversation import Conversation
from daat_locus.agent.prompting import example_file, one_of, render, with_examples
from daat_locus.core.events import IntentChosen
from daat_locus.core.model import Message, Model, Request, complete
from daat_locus.core.names import TABLES
from daat_locus.core.plan import Survey
from daat_locus.core.text import clip, without_middle
from daat_locus.search.files import folders_of, is_counted

NONE = "none"
MOST, SURE_OF_MORE = 3, 0.5
# Below this, a conversation is taken to go on about the file that it was about.
SURE_OF_NEW = 0.3


def prefix() -> list[Message]:
    pairs = [
        (render("located", **{"matches": [], "earlier": ""} | row), row["reply"]) for row in example_file("locate")
    ]
    return with_examples(render("locate"), pairs)


async def locate(model: Model, conversation: Conversation, chosen: IntentChosen, found: Survey) -> list[str]:
    """A folder's name ends in a slash. For a text that is to be written, a folder would only say where it goes."""
    earlier = "".join(
        f"{clip(turn.text, 200)} ({', '.join(turn.touched[:MOST]) or NONE})" for turn in conversation.turns[-2:-1]
    )
    request = without_middle(conversation.turn.text, 600)
    case = render("located", files=by_folder(found.listing), matches=found.matches, earlier=earlier, request=request)
    folders = [] if chosen.intent in ("edit", "create", "fix") else folders_of(found.listing)
    files = [name for name in found.listing if not (is_counted(name) or name.endswith("/") or "\n" in name)]
    asked = Request([*prefix(), Message("user", case)], may_think=False, undated=True, owner=conversation.id)
    choices = [*files, *(name for name in folders if "\n" not in name)]
    first, picked = await complete(model, replace(asked, grammar=f"start: {one_of([NONE, *choices])}"))
    names = [first] * (first in choices)
    recent = [name for turn in conversation.turns[-2:-1] for name in turn.touched[:1] if name in files]
    is_at_a_loss = picked.confidence < SURE_OF_NEW or (not names and chosen.intent == "find")
    if recent and first not in (*recent, *found.likely) and is_at_a_loss:
        return [*recent, *names]
    while 0 < len(names) < MOST and chosen.intent in ("find", "calculate") and first in files:
        # A table is queried, and only other tables can join it.
        left = [name for name in files if name not in names and (_is_table(name) or not _is_table(first))]
        if not left:
            break
        grammar = f'start: {one_of(["\n".join(names)])} ("\\n" ({one_of(left)}))?'
        written, finished = await complete(model, replace(asked, grammar=grammar))
        # Once it has begun a list, a small model goes on with whatever file comes next.
        if (name := written.rpartition("\n")[2]) not in left or finished.confidence < SURE_OF_MORE:
            break
        if _stem(name) in map(_stem, names):  # in another format, a document says the same
            break
        names.append(name)
    return names


def _stem(name: str) -> str:
    return name.rpartition(".")[0] or name


def _is_table(name: str) -> bool:
    return name.lower().endswith(TABLES)
